"""Explains a message's fresh copies by the copies that have gone. Pure, and part of the state machine.

A fresh copy is first taken for one that left the same side of Junk's border, as in a renumbering or a move between
ordinary folders. Only what is then left over on both sides makes a crossing. A copy whose original stays is a backup,
a second delivery, or the first half of a drag by a client that deletes later.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilterd.mailboxes.interface import Marks, Role
from spamfilterd.store.copies import Copy, Status
from spamfilterd.store.deliveries import Stage, State
from spamfilterd.sync.age import DAY
from spamfilterd.sync.observations import Looked, Sighting

COPY_EXPIRES = 3 * DAY  # an original that goes later than this was purged, not dragged


class Crossing(NamedTuple):
    arrival: Copy
    origins: Sequence[Copy]  # none if the other side was left too long ago
    traced: bool  # the arrival is the very copy that left, and not a second delivery

    @property
    def origin_marks(self) -> int:
        return max((origin.marks for origin in self.origins), default=0)


def explain_copies(
    state: State, in_junk: bool, looked: Looked, now: float
) -> tuple[Crossing | None, list[Copy] | None]:
    """The crossing, if there was one, and the copies to store, if they change. `in_junk` is the state's side."""
    sightings = looked.sightings
    if not any(each.copy.fresh for each in sightings):
        return None, None
    earlier = [each for each in sightings if each.copy.status == Status.SETTLED]
    departed = [each.copy for each in earlier if not each.held]
    holding = [each.copy for each in earlier if each.held]
    arrivals = [each.copy for each in sightings if each.copy.fresh and each.held and each.role is not Role.TRASH]

    crossing, waiting = None, []
    for side in (not in_junk, in_junk):
        gained = _surplus(arrivals, departed, side)
        if not gained:
            continue
        if origins := _surplus(departed, arrivals, not side):
            traced = [copy for copy in gained if _is_traced(state, copy, origins, looked.last_pass, now)]
            crossing = Crossing((traced or gained)[0], origins, bool(traced))
            break
        if originals := [copy for copy in holding + arrivals if copy.in_junk != side]:
            waiting += [copy for copy in gained if _may_be_half_dragged(state, copy, originals, looked.last_pass, now)]
        elif side != in_junk:
            crossing = Crossing(gained[0], (), traced=False)
            break

    # Trash is on neither side, so a copy there stays on the side that it came from.
    from_junk = all(copy.in_junk for copy in departed) if departed else in_junk
    origins = list(crossing.origins) if crossing else []
    stored = [_explained(each, waiting, origins, from_junk, now) for each in sightings if each.present]
    if not any(each.copy.fresh and each.held for each in sightings):
        stored += [each.copy for each in earlier if not each.present]  # they may yet explain a copy
    return crossing, stored


def _surplus(these: list[Copy], those: list[Copy], in_junk: bool) -> list[Copy]:
    """These on that side, if there are more of them than of those."""
    on_side = [copy for copy in these if copy.in_junk == in_junk]
    return on_side if len(on_side) > sum(copy.in_junk == in_junk for copy in those) else []


def _is_traced(state: State, arrival: Copy, origins: Sequence[Copy], last_pass: float, now: float) -> bool:
    """A move keeps the date or, in some clients, sets it back to the header's. A second delivery comes later."""
    if now - arrival.seen_at > COPY_EXPIRES:
        return False
    if state.stage is Stage.FOUND and state.seen_at > last_pass and any(origin.marks for origin in origins):
        return False  # both halves of another installation's move, which it has since taken back
    if arrival.synced or arrival.date is None:
        return True
    return any(origin.date is None or arrival.date <= origin.date for origin in origins)


def _may_be_half_dragged(state: State, arrival: Copy, originals: list[Copy], last_pass: float, now: float) -> bool:
    """Not if it may have come with the original, nor if it lacks the keyword that a copy would have carried."""
    lacks_mark = all(original.marks & ~arrival.marks & Marks.MOVED for original in originals)
    return state.seen_at <= last_pass and not lacks_mark and _is_traced(state, arrival, originals, last_pass, now)


def _explained(sighting: Sighting, waiting: list[Copy], origins: list[Copy], from_junk: bool, now: float) -> Copy:
    copy = sighting.copy
    if copy in waiting:
        return copy
    if sighting.held and copy.fresh:
        return copy._replace(status=Status.SETTLED, in_junk=from_junk if sighting.role is Role.TRASH else copy.in_junk)
    if sighting.held:
        return copy._replace(status=Status.SETTLED)
    # An original that is only marked as deleted can come back with no new key, and reverse the drag.
    if copy in origins and sighting.role is not Role.TRASH:
        return copy._replace(status=Status.FRESH, seen_at=now)
    return copy if copy.fresh and now - copy.seen_at <= COPY_EXPIRES else copy._replace(status=Status.DISCARDED)
