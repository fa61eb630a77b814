"""Fetches known messages from wherever they now lie, and moves or marks nothing. Failures are MailboxError."""

from collections.abc import Collection
from contextlib import closing

from spamfilterd.config import Account
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options
from spamfilterd.sync.registry import stored_names


def find_messages(filter: Filter, identities: Collection[bytes]) -> dict[bytes, bytes]:
    """The start of each that is in some account, as much as the filter reads.

    If one is not where it was last seen, its account is first brought up to date, as by `retrain`.
    """
    found: dict[bytes, bytes] = {}
    accounts = filter.settings.accounts
    with Store(filter.home) as store:
        names = stored_names(store.accounts.all(), accounts)
        for name, stored in names.items():
            found |= _fetch(store, stored, accounts[name], set(identities) - found.keys())
        for name in names:
            stored = stored_names(store.accounts.all(), accounts)[name]  # a sync may have renamed it
            # What `classify` has tagged may have been delivered to any account.
            missing = {
                each
                for each in set(identities) - found.keys()
                if stored in (store.deliveries.accounts_of(each) or [stored])
            }
            if missing and store.accounts.health(stored).learnt_at is not None:
                with AccountSync(name, accounts[name], filter, Options(moves=False)) as sync:
                    sync.reconcile()
                found |= _fetch(store, name, accounts[name], missing)
    return found


def _fetch(store: Store, name: str, account: Account, identities: set[bytes]) -> dict[bytes, bytes]:
    places = [(each, *place) for each in identities for place in store.copies.places(name, each)]
    if not places:
        return {}
    found: dict[bytes, bytes] = {}
    with closing(open_mailbox(account, read_only=True, ledger=store.db)) as mailbox:
        folders = {folder.name for folder in mailbox.folders()}
        for wanted, folder, key in places:
            for fetched in mailbox.fetch(folder, [key]) if wanted not in found and folder in folders else ():
                if identity(fetched.raw) == wanted:
                    found[wanted] = fetched.raw
    return found
