"""Labels given outright, by `learn`, the socket's TELL or the Python API."""

from collections.abc import Sequence

from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.locks import daemon_pid
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.refitting import ask_for_fresh_fit, is_fresh_fit_asked
from spamfilterd.learning.labels import Label
from spamfilterd.message.headers import Headers
from spamfilterd.store.examples import Lesson
from spamfilterd.store.store import Store


def lesson_from(raw: bytes, spam: bool, now: float) -> Lesson:
    mail = Mail.read(raw)
    arrived = min(Headers(raw).received_at() or now, now)
    return Lesson.of(mail.identity, Label.TOLD_SPAM if spam else Label.TOLD_HAM, arrived, mail.message)


def teach(store: Store, lessons: Sequence[Lesson]) -> int:
    """How many of the labels were news."""
    with store.transaction():
        return sum(store.examples.add(lesson) for lesson in lessons)


def forget(store: Store, identities: Sequence[bytes]) -> int:
    """How many had a label."""
    with store.transaction():
        fitted_through = store.db.get("fitted_through")
        dropped = [found for identity in identities if (found := store.examples.forget(identity))]
        # A label that replaced another may stand for one that is in the fit.
        if fitted_through and any(seq <= fitted_through or replaces for seq, replaces in dropped):
            ask_for_fresh_fit(store)
    return len(dropped)


def put_in_effect(filter: Filter) -> None:
    """A stored label counts at once, unless it takes a fresh fit. Routine refits are left to a running daemon."""
    if is_fresh_fit_asked(filter.store) or daemon_pid(filter.home) is None:
        filter.refit_if_due()
