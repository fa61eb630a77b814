"""Settles the moves that the journal holds as begun and not done. Every folder has just been scanned.

A server without MOVE, or one that dies in the middle of it, can leave a message in both folders. One of the two is
removed only when both have just been read and found to be that message.
"""

from spamfilterd.filtering.sync.moving import carry_out, may_junk, record_abandoned, record_done
from spamfilterd.filtering.sync.visit import Seen, Visit
from spamfilterd.mailboxes.interface import Flags, numbering
from spamfilterd.store.journal import TO_JUNK, Move
from spamfilterd.store.sightings import Task


def recover(visit: Visit) -> None:
    carry_out(visit, [move for move in visit.store.journal.pending(visit.name) if _needs_retry(visit, move)])


def _needs_retry(visit: Visit, move: Move) -> bool:
    """Otherwise it is settled here."""
    visit.check_stop()
    source, target = visit.folder_id(move.source), visit.folder_id(move.target)
    known = [place for place in visit.store.sightings.places_of(move.delivery) if not place.gone]
    copies = visit.fetch(visit.present(known), afresh=True)
    if len(copies) < len(known):
        return False  # something is unreadable or has moved since the scan, so the next pass decides
    original = _original(move, [one for one in copies if one.place.folder == source])
    later = [one for one in copies if one is not original and one.place.seen_at >= move.at]
    made = [one for one in later if one.place.folder == target]
    in_source = [one for one in later if one.place.folder == source]

    if original is None:
        if in_source and numbering(in_source[0].place.key) != numbering(move.key):
            # It is the original or the user's rescue. Either way it is the copy to keep.
            for one in made[:1]:
                _remove(visit, one)
            _abandon(visit, move)
        elif made or (source and target):
            _finish(visit, move, later)
        else:
            _abandon(visit, move)
        return False

    # A second copy in the source is ours, dragged back, if it has the original's date. Else it was delivered twice.
    dragged_back = any(one.fetched.arrived == original.fetched.arrived for one in in_source)
    if (made or dragged_back) and numbering(move.key):
        _remove(visit, original)
        _finish(visit, move, later)
    elif target and not later and _is_still_wanted(visit, move, original):
        return True
    else:
        _abandon(visit, move)
    return False


def _original(move: Move, in_source: list[Seen]) -> Seen | None:
    """After a renumbering, it is the one that we flagged as deleted, or either of two."""
    renumbered = [one for one in in_source if numbering(one.place.key) != numbering(move.key)]
    candidates = [
        *(one for one in in_source if one.place.key == move.key),
        *(one for one in renumbered if one.fetched.flags & Flags.DELETED),
        *renumbered[:-1],
    ]
    return candidates[0] if candidates else None


def _is_still_wanted(visit: Visit, move: Move, original: Seen) -> bool:
    if move.kind not in TO_JUNK:
        return not original.fetched.flags & Flags.DELETED
    spared = visit.store.sightings.is_spared(original.delivery.identity)
    return not spared and may_junk(visit, original.delivery, original.fetched.flags, move.kind)


def _remove(visit: Visit, copy: Seen) -> None:
    visit.mailbox.finish_move(visit.folders[copy.place.folder].name, copy.place.key)
    visit.store.sightings.drop_place(copy.place)


def _abandon(visit: Visit, move: Move) -> None:
    with visit.store.transaction():
        record_abandoned(visit, move)


def _finish(visit: Visit, move: Move, later: list[Seen]) -> None:
    """The move was made. Where the message has since come back across the border, the user dragged it."""
    with visit.store.transaction():
        record_done(visit, move, None)
        for one in later:
            if (one.place.folder in visit.junk_ids) != (move.kind in TO_JUNK):
                visit.store.sightings.set_task(one.place, Task.CROSSED)
