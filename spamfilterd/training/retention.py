"""Chooses the examples to evict when there are too many. Nothing here fails."""

from collections.abc import Sequence

from spamfilterd.store.examples import Entry

EXAMPLE_LIMIT = 50_000


def excess(entries: Sequence[Entry]) -> set[int]:
    """The places in the log to evict, given the entries in arrival order.

    Each class may fill half of the limit, and whatever the other leaves free. Within a class the weakest labels go
    first, and the oldest among equals.
    """
    if len(entries) <= EXAMPLE_LIMIT:
        return set()
    evicted: set[int] = set()
    for spam in (False, True):
        members = [entry for entry in entries if entry.label.spam == spam]
        room = max(EXAMPLE_LIMIT // 2, EXAMPLE_LIMIT - (len(entries) - len(members)))
        members.sort(key=lambda entry: (entry.label.strength, entry.label.correction))
        evicted.update(entry.seq for entry in members[: max(0, len(members) - room)])
    return evicted
