"""One sync of an account, for the commands that do not stay running."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options
from spamfilterd.sync.registry import register


class Result(NamedTuple):
    tally: Counter[str]  # by Action, and "learnt ham" and "learnt spam"
    left_for_age: int = 0
    error: str | None = None


def catch_up(filter: Filter, name: str, options: Options) -> Result:
    """A failure is returned, so that it stops no other account."""
    tally: Counter[str] = Counter()
    try:
        with AccountSync(name, filter.settings.accounts[name], filter, options) as sync:
            tally = sync.tally
            sync.reconcile()
            return Result(tally, sync.left_for_age)
    except EXPECTED as error:
        return Result(tally, error=note_failure(filter, name, error, options.clock()))


def note_failure(filter: Filter, name: str, error: BaseException, now: float) -> str:
    """Keeps it for `status`, if the database can be written."""
    text, accounts = describe(error, filter.home), filter.settings.accounts
    if name not in accounts:
        return text
    with suppress(*EXPECTED), Store(filter.home) as store:
        register(filter.home, store, name, accounts)
        store.accounts.failed(name, text, now)
    return text
