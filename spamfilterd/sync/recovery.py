"""Settles the moves that the journal holds as begun and not done. Every folder has just been scanned.

A server without MOVE, or one that dies in the middle of it, can leave a message in both folders. One of the two is
removed only when both have just been read and found to be that message, and the other is not marked as deleted.
"""

from spamfilterd.mailboxes.interface import Flags, Role, numbering
from spamfilterd.store.journal import TO_JUNK, Move
from spamfilterd.store.sightings import Task
from spamfilterd.sync.moving import may_junk, record_abandoned, record_done
from spamfilterd.sync.visit import Seen, Visit


def recover(visit: Visit) -> list[Move]:
    """Returns the moves that never began and are still wanted."""
    return [move for move in visit.store.journal.pending(visit.name) if _needs_retry(visit, move)]


def _needs_retry(visit: Visit, move: Move) -> bool:
    """Otherwise it is settled here."""
    visit.check_stop()
    known = [place for place in visit.store.sightings.places_of(move.delivery) if not place.gone]
    copies = visit.fetch(visit.present(known), afresh=True)
    if len(copies) < len(known):
        return False  # something is unreadable or has moved since the scan, so the next pass decides
    original = _original(move, _within(visit, move.source, copies))
    later = [one for one in copies if one is not original and one.place.seen_at >= move.at]
    if original is None:
        _settle_without_original(visit, move, later)
    elif ours := _our_copy(visit, move, original, later):
        if original.fetched.flags & ~ours.fetched.flags and not _is_deleted(original):
            # The user has read or flagged the original since, which makes it the one to keep.
            _remove(visit, ours)
            _abandon(visit, move)
        else:
            _remove(visit, original)
            _finish(visit, move, later)
    elif visit.folder_id(move.target) and not later and _is_still_wanted(visit, move, original):
        return True
    else:
        _abandon(visit, move)
    return False


def _within(visit: Visit, folder: str, copies: list[Seen]) -> list[Seen]:
    return [one for one in copies if one.place.folder == visit.folder_id(folder)]


def _is_deleted(copy: Seen) -> bool:
    return bool(copy.fetched.flags & Flags.DELETED)


def _original(move: Move, in_source: list[Seen]) -> Seen | None:
    """After a renumbering, it is the one that we flagged as deleted, or either of two."""
    renumbered = [one for one in in_source if numbering(one.place.key) != numbering(move.key)]
    candidates = [*(one for one in in_source if one.place.key == move.key), *filter(_is_deleted, renumbered)]
    return next(iter(candidates + renumbered[:-1]), None)


def _our_copy(visit: Visit, move: Move, original: Seen, later: list[Seen]) -> Seen | None:
    """The copy that a half-done move made. The user may have dragged it on, and then its date tells it."""
    if not numbering(move.key):
        return None
    dragged_on = [
        one
        for one in later
        if not move.refused
        and one.fetched.arrived == original.fetched.arrived
        and visit.folders[one.place.folder].role is not Role.ARCHIVE_OF_ALL
    ]
    return next((one for one in _within(visit, move.target, later) + dragged_on if not _is_deleted(one)), None)


def _settle_without_original(visit: Visit, move: Move, later: list[Seen]) -> None:
    made = _within(visit, move.target, later)
    if any(numbering(one.place.key) != numbering(move.key) for one in _within(visit, move.source, later)):
        # The source was renumbered, so its copy is the original or the user's rescue. Either way it is the one to keep.
        for one in made[:1]:
            _remove(visit, one)
        _abandon(visit, move)
    elif not move.refused and (made or (visit.folder_id(move.source) and visit.folder_id(move.target))):
        _finish(visit, move, later)
    else:
        _abandon(visit, move)


def _is_still_wanted(visit: Visit, move: Move, original: Seen) -> bool:
    if move.kind not in TO_JUNK:
        return not _is_deleted(original)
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
