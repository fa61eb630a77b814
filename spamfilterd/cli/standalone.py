"""A piped `classify` when no daemon answers. It does not import click, and any error reaches the caller."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from spamfilterd.errors import ModelError, OutdatedModelError
from spamfilterd.filtering.failures import describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import note_tagged
from spamfilterd.filtering.verdict_text import check_line, tagged
from spamfilterd.home import Home
from spamfilterd.store.store import Store

NOTE_PATIENCE = 2.0  # seconds; Sieve allows a filter ten in all


def check(home: Home, raw: bytes) -> str:
    with Filter(home, sparse=True) as filter:
        return check_line(filter.judge([Mail.read(raw)])[0])


def tag(home: Home, raw: bytes) -> tuple[bytes, Callable[[], object]]:
    """What to write, and what to do once the mail is safely out."""
    with ExitStack() as on_failure:
        store = on_failure.enter_context(Store(home, patience=NOTE_PATIENCE))
        output, follow_up = _tag(on_failure.enter_context(Filter(home, sparse=True)), store, raw)
        opened = on_failure.pop_all()

    def afterwards() -> None:
        with opened:
            follow_up()

    return output, afterwards


def _tag(filter: Filter, store: Store, raw: bytes) -> tuple[bytes, Callable[[], object]]:
    mail = Mail.read(raw)
    try:
        (decision,) = filter.judge([mail], rebuild=False)
    except OutdatedModelError:
        (decision,) = filter.judge([mail])
    except ModelError as error:
        cause = describe(error, filter.home).partition("; ")[0]
        print(f"spamfilterd: {cause}; the message passed through unchanged; rebuilding the model", file=sys.stderr)
        return raw, filter.refit_if_due
    if not filter.settings.starter and not store.examples.latest():
        print("spamfilterd: there is no model yet; teach it with `spamfilterd learn` or `retrain`", file=sys.stderr)

    def note() -> None:
        note_tagged(store, mail, decision._replace(reasons=filter.reasons(mail.message)), time.time())

    return tagged(raw, decision), note
