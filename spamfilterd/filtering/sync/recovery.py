"""Settles the moves that the journal holds as begun and not done. Every folder has just been scanned.

A server without MOVE, or one that dies in the middle of it, can leave a message in both folders. One of the two is
removed only when both have just been read and found to be that message.
"""

import logging

from spamfilterd.errors import MailboxError
from spamfilterd.filtering.sync.moving import carry_out, may_junk, record_abandoned, record_done
from spamfilterd.filtering.sync.visit import Seen, Visit
from spamfilterd.mailboxes.interface import Flags, numbering
from spamfilterd.store.journal import TO_JUNK, Move
from spamfilterd.store.sightings import Task

log = logging.getLogger(__name__)


def recover(visit: Visit) -> None:
    carry_out(visit, [move for move in visit.store.journal.pending(visit.name) if _needs_retry(visit, move)])


def _needs_retry(visit: Visit, move: Move) -> bool:
    visit.check_stop()
    source, target = visit.folder_id(move.source), visit.folder_id(move.target)
    there = list(visit.present(visit.store.sightings.places_of(move.delivery)))
    copies = visit.fetch(there, afresh=True)
    if len(copies) < len(there):
        return False  # something is unreadable or on the move, so the next pass decides
    original = next((one for one in copies if (one.place.folder, one.place.key) == (source, move.key)), None)
    later = [one for one in copies if one is not original and one.place.seen_at >= move.at]
    in_source = [one for one in later if one.place.folder == source]
    made = [one for one in later if one.place.folder == target]
    # A copy in the source is ours, dragged back, if it has the date of the original. Else it was delivered twice.
    dragged_back = [one for one in in_source if original and one.fetched.arrived == original.fetched.arrived]

    if original is None:
        renumbered = [one for one in in_source if numbering(one.place.key) != numbering(move.key)]
        if renumbered:
            _after_renumbering(visit, move, renumbered[0], made)
        elif made or (source and target):
            _finish(visit, move, later)
        else:
            record_abandoned(visit, move)
    elif (made or dragged_back) and numbering(move.key):
        _remove(visit, original)
        _finish(visit, move, later)
    elif target and not later and _is_still_wanted(visit, move, original):
        return True
    else:
        record_abandoned(visit, move)
    return False


def _after_renumbering(visit: Visit, move: Move, in_source: Seen, made: list[Seen]) -> None:
    """The copy in the source may be the original or the user's rescue, so unless we flagged it, it is the one kept."""
    if made and in_source.fetched.flags & Flags.DELETED:
        _remove(visit, in_source)
        _finish(visit, move, made)
        return
    if made:
        _remove(visit, made[0])
    with visit.store.transaction():
        for one in made:
            visit.store.sightings.drop_place(one.place)
        record_abandoned(visit, move)


def _is_still_wanted(visit: Visit, move: Move, original: Seen) -> bool:
    if move.kind not in TO_JUNK:
        return not original.fetched.flags & Flags.DELETED
    spared = visit.store.sightings.is_spared(original.delivery.identity)
    return not spared and may_junk(visit, original.delivery, original.fetched.flags, move.kind)


def _remove(visit: Visit, copy: Seen) -> None:
    place = copy.place
    try:
        visit.mailbox.finish_move(visit.folders[place.folder].name, place.key)
    except MailboxError as error:
        # Some servers refuse to expunge. Flagged as deleted is as far as such a move can go.
        if not visit.present([place]).get(place, Flags.DELETED) & Flags.DELETED:
            raise
        log.warning("%s: %s", visit.name, error)


def _finish(visit: Visit, move: Move, later: list[Seen]) -> None:
    """The move was made. Where the message has since come back across the border, the user dragged it."""
    with visit.store.transaction():
        record_done(visit, move, None)
        for one in later:
            if (one.place.folder in visit.junk_ids) != (move.kind in TO_JUNK):
                visit.store.sightings.set_task(one.place, Task.CROSSED)
