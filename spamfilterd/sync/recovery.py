"""Says how a move of ours has ended, also after a crash. Pure, and part of the state machine.

A server without MOVE, or one that dies in the middle of it, can leave a message in both folders. One of the two is
removed only when both have just been read and found to be that message, and the other is not marked as deleted.
Only the installation that claimed a move has it in its journal, so no other removes the other half meanwhile.
"""

from collections.abc import Sequence

from spamfilterd.mailboxes.interface import Role, numbering
from spamfilterd.store.copies import Copy, Side, Status
from spamfilterd.store.deliveries import UNLABELLED, Stage, State
from spamfilterd.store.events import Action
from spamfilterd.store.journal import OUTWARD, Kind, Move
from spamfilterd.sync.age import Clock, may_junk
from spamfilterd.sync.observations import MoveEnded, MoveInterrupted, Sighting, Transition

NOTICES: dict[str, Action] = {
    Kind.JUNK: Action.JUNKED,
    Kind.BACKLOG: Action.JUNKED,
    Kind.FOLLOW: Action.FOLLOWED,
    Kind.UNSURE: Action.SET_ASIDE,
    Kind.RETURN: Action.RETURNED,
    Kind.UNDO: Action.UNDONE,
}


def move_ended(state: State, ended: MoveEnded, clock: Clock) -> Transition:
    if not ended.done:
        return _abandoned(state, ended.move, ended.copies)
    return _done(state, ended.move, ended.copies, ended.source, ended.target, ended.new_key, clock.now)


def move_interrupted(state: State, cut: MoveInterrupted, clock: Clock) -> Transition:
    """Finishes the move, gives it up, or asks for another try."""
    move, copies = cut.move, [each.copy for each in cut.sightings]
    present = [each for each in cut.sightings if each.present]
    original = _original(cut, present)
    later = [each for each in present if each is not original and each.copy.fresh]
    made = [each for each in later if each.copy.folder == cut.target]

    def done(remove: Copy | None = None) -> Transition:
        left = [copy for copy in copies if copy != remove or copy.key == move.key]
        return _done(state, move, left, cut.source, cut.target, None, clock.now)._replace(remove=remove)

    if original is None:
        back = [each for each in later if each.copy.folder == cut.source]
        if any(numbering(each.copy.key) != numbering(move.key) for each in back):
            # The source was renumbered, so its copy is the original or the user's rescue. Either is the one to keep.
            return _abandoned(state, move, copies)._replace(remove=made[0].copy if made else None)
        renamed = back and cut.source_rekeyed and not numbering(move.key)
        if move.refused or renamed or not (made or (cut.source and cut.target)):
            return _abandoned(state, move, copies)
        return done()
    if ours := _our_copy(move, original, made, later):
        if original.held and original.flags & ~ours.flags:
            # The user has read or flagged the original since, which makes it the one to keep.
            return _abandoned(state, move, copies)._replace(remove=ours.copy)
        return done(remove=original.copy)
    wanted = not cut.spared and may_junk(state, original.flags, move.kind, clock) if move.kind in OUTWARD else True
    if cut.target and wanted and original.held and not later:
        return Transition(state, move=Kind(move.kind))
    return _abandoned(state, move, copies)


def _original(cut: MoveInterrupted, present: list[Sighting]) -> Sighting | None:
    """After a renumbering, it is the one that we flagged as deleted, or either of two.

    One alone in the source could be the user's rescue of our copy, unless that copy has turned up in a third folder.
    """
    move, in_source = cut.move, [each for each in present if each.copy.folder == cut.source]
    renumbered = [each for each in in_source if numbering(each.copy.key) != numbering(move.key)]
    same_key = [each for each in in_source if each.copy.key == move.key]
    elsewhere = [each for each in present if each.copy.fresh and each.copy.folder not in (cut.source, cut.target)]
    copied = [each for each in renumbered if _our_copy(move, each, [], elsewhere)]
    return next(iter(same_key + [each for each in renumbered if not each.held] + renumbered[:-1] + copied), None)


def _our_copy(move: Move, original: Sighting, made: list[Sighting], later: list[Sighting]) -> Sighting | None:
    """The copy that a half-done move made. The user may have dragged it on, and then its date tells it."""
    if not numbering(move.key):
        return None
    dragged_on = [
        each
        for each in later
        if not move.refused and original.copy.date in (each.copy.date, None) and each.role is not Role.ARCHIVE_OF_ALL
    ]
    # A second delivery lacks the marks that a copy carries.
    return next((each for each in made + dragged_on if each.held and not original.copy.marks & ~each.copy.marks), None)


def _abandoned(state: State, move: Move, copies: Sequence[Copy]) -> Transition:
    stage = Stage.SPARED
    if move.kind not in OUTWARD:
        stage = Stage.UNSURE if any(copy.side == Side.UNSURE for copy in copies) else Stage.JUNKED
    return Transition(state._replace(stage=stage), notice=Action.KEPT)


def _done(
    state: State,
    move: Move,
    copies: Sequence[Copy],
    source: int | None,
    target: int | None,
    new_key: str | None,
    now: float,
) -> Transition:
    """If the new key is unknown, a copy that is gone stands for it, and explains the message wherever it turns up."""
    side = Side.UNSURE if move.kind == Kind.UNSURE else Side.JUNK if move.kind in OUTWARD else Side.OUTSIDE
    original = next((copy for copy in copies if (copy.folder, copy.key) == (source, move.key)), None)
    left = [copy for copy in copies if copy is not original and copy.gone_at is None]
    if target:
        known = original or Copy(target, "", move.delivery, Status.SETTLED, now)
        key, gone_at = (new_key, None) if new_key else (f"/move {move.id}", now)
        placed = known._replace(folder=target, key=key, status=Status.SETTLED, seen_at=now, gone_at=gone_at)
        left.append(placed._replace(side=side, synced=False))
    stage = {Side.JUNK: Stage.JUNKED, Side.UNSURE: Stage.UNSURE}.get(side)
    stage = stage or (Stage.RESCUED if state.strength == 2 else Stage.SPARED)
    weak = state.strength == 0  # such a label came from where it lay
    state = state._replace(stage=stage, strength=UNLABELLED if weak else state.strength)
    return Transition(state, withdraw=weak, copies=left, notice=NOTICES[move.kind])
