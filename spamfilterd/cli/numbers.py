"""The numbers in `log`, which stand for their messages wherever a PATH does."""

import os

from spamfilterd.errors import UserError
from spamfilterd.store.events import Event
from spamfilterd.store.store import Store


def is_number(argument: str) -> bool:
    """A file of that name comes first."""
    return argument.isascii() and argument.isdecimal() and not os.path.lexists(argument)


def numbered_event(store: Store, number: str) -> Event:
    event = store.events.numbered(int(number)) if len(number) < 19 else None
    if event is None:
        raise UserError(f"there is no file {number}, and no such number in `spamfilterd log`")
    if not event.identity:
        raise UserError(f"number {number} in the log is a message that could not be read")
    return event
