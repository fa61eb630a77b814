"""The state machine of one message. It touches no mailbox, database or clock, and never fails.

`step` alone decides what a message is labelled and whether it moves. The rest of the package observes and obeys.
"""

import math
from collections.abc import Sequence

from spamfilterd.learning.labels import Judgement, Label, inferred_label
from spamfilterd.mailboxes.interface import Flags, Marks, Role
from spamfilterd.store.copies import Side
from spamfilterd.store.deliveries import UNLABELLED, Stage, State
from spamfilterd.store.events import Action
from spamfilterd.store.journal import Kind
from spamfilterd.sync.age import NEW_FOR, Clock, may_junk
from spamfilterd.sync.crossings import Crossing, explain_copies, side_of
from spamfilterd.sync.observations import (
    Appeared,
    Looked,
    MoveEnded,
    MoveInterrupted,
    Observation,
    Rescored,
    Scored,
    Sighting,
    Transition,
    UndoAsked,
)
from spamfilterd.sync.recovery import move_ended, move_interrupted

NEVER_IN_JUNK = (Stage.NEW, Stage.FILED, Stage.AGED, Stage.KEPT)
MOVING = (Stage.JUNKING, Stage.RETURNING)


def step(state: State, observation: Observation, clock: Clock) -> Transition:
    """The next state, with the label that the message has earned and the move to make."""
    match observation:
        case Appeared() if state.stage is Stage.UNSEEN:
            return _first_seen(state, observation, clock)
        case Appeared():
            return _seen_again(state, observation.sighting)
        case Looked() if state.stage not in MOVING:
            return _looked(state, observation, clock)
        case Scored() if state.stage in NEVER_IN_JUNK:
            return _scored(state, observation, clock)
        case Rescored() if state.stage is Stage.JUNKED and _should_return(observation):
            return Transition(state._replace(stage=Stage.RETURNING), move=Kind.RETURN)
        case UndoAsked() if state.stage in (Stage.JUNKED, Stage.UNSURE):
            returning = Transition(state._replace(stage=Stage.RETURNING), move=Kind.UNDO)
            return _labelled(returning, Label.RESCUED if observation.as_ham else None)
        case MoveEnded() if state.stage in MOVING:
            return move_ended(state, observation, clock)
        case MoveInterrupted() if state.stage in MOVING:
            return move_interrupted(state, observation, clock)
    return Transition(state)


def _first_seen(state: State, appeared: Appeared, clock: Clock) -> Transition:
    sighting, tag = appeared.sighting, appeared.tag
    discarded = sighting.flags & (Flags.DELETED | Flags.DRAFT)
    if sighting.flags & Flags.SEEN:
        state = state._replace(read_at=state.arrived)
    if tag:
        state = state._replace(judgement=Judgement(tag.margin, suspected=True))

    if sighting.role is Role.JUNK and tag:
        return Transition(state._replace(stage=Stage.JUNKED))
    if sighting.role is Role.JUNK:
        # An installation's own verdict is worth learning only once the user has had time to disagree.
        ours = Label.LEFT_IN_JUNK if appeared.history else None
        label = ours if sighting.copy.marks else Label.FOUND_IN_JUNK
        return _labelled(Transition(state._replace(stage=Stage.FOUND)), None if discarded else label)
    if sighting.role is Role.SENT:
        return _labelled(Transition(state._replace(stage=Stage.KEPT)), None if discarded else Label.SENT)

    if sighting.role is Role.UNSURE:
        stage = Stage.UNSURE
    elif sighting.copy.marks:
        stage = Stage.CLAIMED
    elif tag and not appeared.straight:
        stage = Stage.TAGGED
    elif not appeared.history or (sighting.watched and not sighting.flags and clock.age(state.arrived) <= NEW_FOR):
        return Transition(state._replace(stage=Stage.NEW))
    else:
        stage = _resting_stage(state, sighting)
    state = state._replace(stage=stage, judgement=state.judgement or appeared.judgement)
    return _labelled(Transition(state), _label_outside_junk(state, sighting, math.inf))


def _seen_again(state: State, sighting: Sighting) -> Transition:
    """What a further copy tells at once. Whether it was dragged is left for `Looked`."""
    if state.stage in NEVER_IN_JUNK and sighting.copy.marks:
        return Transition(state._replace(stage=Stage.CLAIMED))
    if state.stage is Stage.FILED and sighting.watched:
        return Transition(state._replace(stage=Stage.NEW))
    return Transition(state)


def _scored(state: State, scored: Scored, clock: Clock) -> Transition:
    sighting, kind = scored.sighting, scored.kind
    state = _noting_read(state, [sighting], clock)._replace(judgement=state.judgement or scored.judgement)
    # With a copy in Junk or Unsure already, the user may be half way through a drag.
    alone = not any(copy.side != Side.OUTSIDE and copy.gone_at is None for copy in scored.copies)
    movable = sighting.watched and alone and may_junk(state, sighting.flags, kind or Kind.JUNK, clock)
    if movable and kind is None:
        return Transition(state)
    set_aside = scored.verdict == "unsure" and scored.has_unsure_folder and kind is Kind.JUNK
    if movable and (scored.verdict == "spam" or set_aside):
        if scored.spared:
            reason = "it was taken out of Junk before"
            return Transition(state._replace(stage=Stage.SPARED), notice=Action.KEPT, reason=reason)
        if scored.claim_lost:
            reason = "another installation or program got to it first"
            return Transition(state._replace(stage=Stage.CLAIMED), notice=Action.KEPT, reason=reason)
        judgement = state.judgement if kind is Kind.FOLLOW else scored.judgement
        return Transition(
            state._replace(stage=Stage.JUNKING, judgement=judgement), move=Kind.UNSURE if set_aside else kind
        )
    if kind is Kind.FOLLOW:
        return Transition(state)
    state = state._replace(stage=Stage.KEPT if movable else _resting_stage(state, sighting))
    notice = Action.NOT_SCORED if scored.verdict is None else Action.KEPT if movable else None
    return _labelled(Transition(state, notice=notice), _label_outside_junk(state, sighting, _waited(state, clock)))


def _resting_stage(state: State, sighting: Sighting) -> Stage:
    """The stage of mail that is not ours to move now."""
    if sighting.flags or state.read_at is not None or sighting.trashed:
        return Stage.KEPT
    return Stage.AGED if sighting.watched else Stage.FILED


def _should_return(rescored: Rescored) -> bool:
    # A follower went only because of a drag, so less is asked for its return.
    return rescored.cause_reversed or rescored.verdict == "ham" or (rescored.followed and rescored.verdict == "unsure")


def _looked(state: State, looked: Looked, clock: Clock) -> Transition:
    crossing, copies = explain_copies(state, looked, clock.now)
    if crossing:
        cross = {Side.JUNK: _entered_junk, Side.UNSURE: _entered_unsure}.get(Side(crossing.arrival.side), _came_out)
        return cross(state, crossing, looked)._replace(copies=copies)

    present = [each for each in looked.sightings if each.present]
    outside = [each for each in present if each.role is not Role.JUNK]
    label = None
    if side_of(state.stage) is not Side.JUNK:
        state = _noting_read(state, outside, clock)
        if state.stage in NEVER_IN_JUNK and state.judgement is None:
            if state.strength == UNLABELLED and state.read_at is not None:
                state = state._replace(stage=Stage.NEW)
        elif state.stage is Stage.AGED and state.read_at is not None:
            state = state._replace(stage=Stage.KEPT)
        labels = (_label_outside_junk(state, each, _waited(state, clock), looked.filed_in_junk) for each in outside)
        label = max(filter(None, labels), key=lambda each: each.strength, default=None)
    elif state.stage is Stage.JUNKED and any(each.held and each.role is Role.JUNK for each in present):
        waited = clock.now - state.seen_at
        label = inferred_label(in_junk=True, read=False, trashed=False, waited=waited, judgement=state.judgement)
    transition = _labelled(Transition(state, copies=copies), label)
    if transition.label is Label.PRESUMED_RESCUED:
        return transition._replace(notice=Action.RESCUED, reason="presumed: it was tagged as spam, and is not in Junk")
    return transition


def _entered_junk(state: State, crossing: Crossing, looked: Looked) -> Transition:
    # No installation junks a message that was marked already, so then the mark does not tell of one.
    marked_before = crossing.origin_marks & Marks.MOVED and state.stage is not Stage.CLAIMED
    by_installation = crossing.arrival.marks & Marks.MOVED and not marked_before
    if looked.folder_moved or looked.role_changed:
        return Transition(state._replace(stage=Stage.FOUND))
    if by_installation:
        return _withdrawn(state._replace(stage=Stage.FOUND))
    if crossing.traced:
        dragged = Transition(state._replace(stage=Stage.DRAGGED), notice=Action.DRAGGED_TO_JUNK)
        return _labelled(dragged, Label.MOVED_TO_JUNK)
    return _labelled(_withdrawn(state._replace(stage=Stage.FOUND)), Label.FOUND_IN_JUNK)


def _entered_unsure(state: State, crossing: Crossing, looked: Looked) -> Transition:
    """Whoever put it there has not made up their mind."""
    return _withdrawn(state._replace(stage=Stage.UNSURE))


def _came_out(state: State, crossing: Crossing, looked: Looked) -> Transition:
    if looked.role_changed:
        return _withdrawn(state._replace(stage=Stage.SPARED))
    if looked.folder_moved:
        return Transition(state._replace(stage=Stage.SPARED))
    # The mark comes before the move, so on mail that we only found in Junk it may be of a return that was under way.
    marked_before = crossing.origin_marks & Marks.RETURNED and state.stage is not Stage.FOUND
    by_installation = crossing.arrival.marks & Marks.RETURNED and not marked_before
    if crossing.traced and not by_installation:
        rescued = state._replace(stage=Stage.RESCUED)
        if any(origin.side == Side.JUNK for origin in crossing.origins):
            return _labelled(Transition(rescued, notice=Action.RESCUED), Label.RESCUED)
        return _labelled(Transition(rescued, notice=Action.TAKEN_FROM_UNSURE), Label.TOLD_HAM)
    return _withdrawn(state._replace(stage=Stage.SPARED))


def _label_outside_junk(state: State, sighting: Sighting, waited: float, filed_in_junk: bool = False) -> Label | None:
    flags = sighting.flags
    if flags & Flags.DRAFT:
        return None
    if flags & (Flags.ANSWERED | Flags.FLAGGED):
        return Label.ANSWERED
    read = bool(flags & Flags.SEEN)
    if state.stage is Stage.TAGGED:
        return Label.PRESUMED_RESCUED if filed_in_junk and read and not sighting.trashed else None
    # Only history that was read and kept goes unscored.
    unscored = state.judgement is None and (waited < math.inf or sighting.trashed or not read)
    if state.stage not in NEVER_IN_JUNK or unscored:
        return None
    return inferred_label(in_junk=False, read=read, trashed=sighting.trashed, waited=waited, judgement=state.judgement)


def _noting_read(state: State, sightings: Sequence[Sighting], clock: Clock) -> State:
    newly_read = state.read_at is None and any(each.flags & Flags.SEEN for each in sightings)
    return state._replace(read_at=clock.now) if newly_read else state


def _waited(state: State, clock: Clock) -> float:
    return clock.now - (state.seen_at if state.read_at is None else state.read_at)


def _labelled(transition: Transition, label: Label | None) -> Transition:
    """Adds the label if it says more than those that the message has earned."""
    state = transition.state
    if label is None or (label.strength <= state.strength and not label.certain):
        return transition
    return transition._replace(state=state._replace(strength=label.strength), label=label)


def _withdrawn(state: State) -> Transition:
    return Transition(state._replace(strength=UNLABELLED), withdraw=True) if state.strength == 0 else Transition(state)
