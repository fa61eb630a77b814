"""Explains a message's fresh copies by the copies that have gone. Pure, and part of the state machine.

A fresh copy is first taken for one that left the same side (Junk, Unsure or outside), as in a renumbering or a move
between ordinary folders. Only what is then left over on two sides makes a crossing. A copy whose original stays is a
backup, a second delivery, or the first half of a drag by a client that deletes later.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilterd.mailboxes.interface import Marks, Role
from spamfilterd.store.copies import Copy, Side, Status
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


def side_of(stage: Stage) -> Side:
    if stage in (Stage.JUNKED, Stage.FOUND, Stage.DRAGGED):
        return Side.JUNK
    return Side.UNSURE if stage is Stage.UNSURE else Side.OUTSIDE


def explain_copies(state: State, looked: Looked, now: float) -> tuple[Crossing | None, list[Copy] | None]:
    """The crossing, if there was one, and the copies to store, if they change."""
    sightings, own_side = looked.sightings, side_of(state.stage)
    if not any(each.copy.fresh for each in sightings):
        return None, None
    earlier = [each for each in sightings if each.copy.status == Status.SETTLED]
    departed = [each.copy for each in earlier if not each.held]
    holding = [each.copy for each in earlier if each.held]
    arrivals = [each.copy for each in sightings if each.copy.fresh and each.held and each.role is not Role.TRASH]
    lost = [copy for side in Side for copy in _surplus(departed, arrivals, side)]

    crossing, waiting = None, []
    for side in sorted(Side, key=lambda side: side is own_side):
        if not (gained := _surplus(arrivals, departed, side)):
            continue
        if lost:
            traced = [copy for copy in gained if _is_traced(state, copy, lost, looked.last_pass, now)]
            crossing = Crossing((traced or gained)[0], lost, bool(traced))
            break
        if originals := [copy for copy in holding + arrivals if copy.side != side]:
            waiting += [copy for copy in gained if _may_be_half_dragged(state, copy, originals, looked.last_pass, now)]
        elif side is not own_side:
            crossing = Crossing(gained[0], (), traced=False)
            break

    came_from = min((copy.side for copy in departed), default=own_side)
    origins = list(crossing.origins) if crossing else []
    stored = [_explained(each, waiting, origins, came_from, now) for each in sightings if each.present]
    if not any(each.copy.fresh and each.held for each in sightings):
        stored += [each.copy for each in earlier if not each.present]  # they may yet explain a copy
    return crossing, stored


def _surplus(these: list[Copy], those: list[Copy], side: Side) -> list[Copy]:
    """These on that side, if there are more of them than of those."""
    on_side = [copy for copy in these if copy.side == side]
    return on_side if len(on_side) > sum(copy.side == side for copy in those) else []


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


def _explained(sighting: Sighting, waiting: list[Copy], origins: list[Copy], came_from: int, now: float) -> Copy:
    copy = sighting.copy
    if copy in waiting:
        return copy
    if sighting.held and copy.fresh:
        return copy._replace(status=Status.SETTLED, side=came_from if sighting.role is Role.TRASH else copy.side)
    if sighting.held:
        return copy._replace(status=Status.SETTLED)
    # An original that is only marked as deleted can come back with no new key, and reverse the drag.
    if copy in origins and sighting.role is not Role.TRASH:
        return copy._replace(status=Status.FRESH, seen_at=now)
    return copy if copy.fresh and now - copy.seen_at <= COPY_EXPIRES else copy._replace(status=Status.DISCARDED)
