"""Matches the config's accounts with the stored ones by their mailbox, so that a name is only a label.

Stored data is keyed by name, and is renamed only while the locks of both names are held.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from spamfilterd.config import Account
from spamfilterd.home import Home
from spamfilterd.locks import locked
from spamfilterd.store.accounts import Registration
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY

REMOVED_AFTER = 30 * DAY  # out of the config


def location_of(account: Account) -> str:
    return account.maildir or f"{account.user}@{account.host}"


def _is_maildir(location: str) -> bool:
    return os.path.isabs(location) or "@" not in location


def _canonical(location: str) -> str:
    return os.path.realpath(location) if _is_maildir(location) else location.lower()


def stored_names(stored: Mapping[str, Registration], accounts: Mapping[str, Account]) -> dict[str, str]:
    """The name under which each account's data is stored, for those that have any."""
    free = {name: _canonical(row.location) for name, row in stored.items()}
    wanted = {name: _canonical(location_of(account)) for name, account in accounts.items()}
    names = {}
    # Two accounts may share a mailbox, so those that have kept their names choose first.
    for name in sorted(wanted, key=lambda name: free.get(name) != wanted[name]):
        if same := [old for old, location in free.items() if location == wanted[name]]:
            names[name] = name if name in same else same[0]
            del free[names[name]]
    moved = (name for name in wanted if name not in names and name in free and _has_moved(free[name], wanted[name]))
    return names | {name: name for name in moved}


def _has_moved(old: str, new: str) -> bool:
    """Whether one Maildir has gone and the other is there, as on a new machine."""
    return _is_maildir(old) and not os.path.isdir(old) and os.path.isdir(new)


@contextmanager
def accounts_locked(home: Home, names: Iterable[str]) -> Iterator[None]:
    """No other process syncs or renames these accounts meanwhile."""
    with ExitStack() as stack:
        for name in sorted(set(names)):
            digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
            stack.enter_context(locked(home, f"account-{digest[:16]}"))
        yield


def register(home: Home, store: Store, name: str, accounts: Mapping[str, Account]) -> int:
    """Puts the mailbox's data under `name`, and returns its serial. Another mailbox's data is set aside."""
    location = location_of(accounts[name])
    while True:
        stored = store.accounts.all()
        old = stored_names(stored, accounts).get(name)
        if old == name and _canonical(stored[name].location) == _canonical(location):
            return stored[name].serial
        with accounts_locked(home, [name, old or name]), store.transaction():
            if store.accounts.all() != stored:
                continue
            if old == name:
                store.accounts.relocate(name, location)
                continue
            if name in stored:
                aside = f"{name} ({stored[name].location})"
                while aside in stored or aside in accounts:
                    aside += "'"
                store.accounts.rename(name, aside)
            if old is None:
                store.accounts.add(name, location)
            else:
                store.accounts.rename(old, name)
                store.accounts.set_missing_since(name, None)


def drop_removed(store: Store, accounts: Mapping[str, Account], now: float) -> list[str]:
    """Deletes the data of the accounts that were first missed from the config a month ago. Returns their names."""
    dropped = []
    store.db.overwrite_what_is_deleted()
    with store.transaction(durable=False):
        stored = store.accounts.all()
        configured = set(stored_names(stored, accounts).values())
        for name, row in stored.items():
            since = None if name in configured else min(row.missing_since or now, now)
            if since != row.missing_since:
                store.accounts.set_missing_since(name, since)
            elif since is not None and now - since >= REMOVED_AFTER:
                store.accounts.drop(name)
                dropped.append(name)
    return dropped
