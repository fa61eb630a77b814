"""One sync of an account, for the commands that do not stay running."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.store.store import Store
from spamfilterd.sync.account import AccountSync, register
from spamfilterd.sync.options import Options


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
    text = describe(error, filter.home)
    with suppress(*EXPECTED, KeyError), Store(filter.home) as store:
        register(store, name, filter.settings.accounts[name])
        store.accounts.failed(name, text, now)
    return text
