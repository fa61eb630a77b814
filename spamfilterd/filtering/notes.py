"""Turns decisions into events."""

from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.message.display import printable
from spamfilterd.message.headers import Headers
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.store.tags import Tag

TOLD = {True: Action.TOLD_SPAM, False: Action.TOLD_HAM, None: Action.FORGOTTEN}  # by whether it was called spam
_TEXT_LIMIT = 200


def event_for(action: Action, mail: Mail, decision: Decision | None, now: float) -> Event:
    sender, subject = (printable(text[:_TEXT_LIMIT]) for text in (mail.message.sender, mail.message.subject))
    address = next(iter(Headers(mail.raw).addresses("from")), "")
    event = Event(now, action, mail.identity, sender, subject, address=address if len(address) <= _TEXT_LIMIT else "")
    if decision is None:
        return event
    return event._replace(
        verdict=decision.verdict, score=decision.score, cut=decision.cut, rule=decision.rule, reasons=decision.reasons
    )


def told_event(earlier: Event, action: Action, now: float) -> Event:
    """The user's word on the message of an earlier event."""
    return Event(now, action, earlier.identity, earlier.sender, earlier.subject, address=earlier.address)


def note_tagged(store: Store, mail: Mail, decision: Decision, now: float) -> None:
    """Logs the verdict, and lets a later sync know that a recipe filed the message by it."""
    with store.transaction(durable=False):
        record_note(store, event_for(Action.TAGGED, mail, decision, now))


def record_note(store: Store, event: Event) -> None:
    """Stores an event from `classify` or the socket, within the caller's transaction.

    A client that only checks, as Exim does, may tag the message itself.
    """
    store.events.add(event)
    if event.action in (Action.TAGGED, Action.CHECKED) and event.verdict == "spam":
        store.tags.add(event.identity, Tag(event.at, (event.score or 0.0) - (event.cut or 0.0)))
