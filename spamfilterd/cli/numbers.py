"""The numbers in `log`, which stand for their messages wherever a PATH does."""

import os
from collections.abc import Sequence

from spamfilterd.errors import UserError
from spamfilterd.filtering.filter import Filter
from spamfilterd.learning.labels import Label
from spamfilterd.store.events import Event
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training.teaching import labelled_example
lazy from spamfilterd.sync.lookup import find_messages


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


def split_numbers(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The numbers, and the paths."""
    numbers = [argument for argument in arguments if is_number(argument)]
    return numbers, [argument for argument in arguments if argument not in numbers]


def fetch(filter: Filter, events: Sequence[Event]) -> dict[bytes, bytes]:
    """The messages that are still in an account, by identity."""
    return find_messages(filter, {event.identity for event in events}) if events else {}


def gone_text(event: Event) -> str:
    return f"message {event.id} is in no folder that the filter reads; if you have it as a file, name that"


def labelled_examples(filter: Filter, events: Sequence[Event], label: Label, now: float) -> list[StoredExample]:
    """A message that has left the mailbox can still be labelled if it was learnt before."""
    raws, examples = fetch(filter, events), []
    for event in events:
        if event.identity in raws:
            examples.append(labelled_example(raws[event.identity], label, now))
        elif message := filter.store.examples.message(event.identity):
            examples.append(StoredExample.of(event.identity, label, event.at, message))
        else:
            raise UserError(gone_text(event))
    return examples
