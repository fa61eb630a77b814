"""Scores recent decisions again after a correction: spam's like follows it to Junk, and a rescue's like comes back."""

from spamfilterd.mailboxes.interface import Role
from spamfilterd.store.deliveries import Stage
from spamfilterd.store.journal import Kind
from spamfilterd.store.store import Store
from spamfilterd.sync.age import NEW_FOR
from spamfilterd.sync.judging import Judge, best_outside_junk
from spamfilterd.sync.moving import Mover, Plan
from spamfilterd.sync.observations import Rescored, Sighting

MOST_FOLLOWERS = 20
RESCORED = 500  # the latest messages on each side


def rescore_recent(account: str, store: Store, judge: Judge, mover: Mover, now: float) -> None:
    corrected = store.deliveries.corrected(account)
    if not corrected:
        return
    dragged = [each.id for each in corrected if each.state.stage is Stage.DRAGGED]
    rescued = {each.id for each in corrected if each.state.stage is Stage.RESCUED}
    if rescued:
        mover.carry_out(_returns(account, store, judge, rescued))
    # Cleared in between: after a crash every return is still made, and there are never twice as many followers.
    with store.transaction():
        for each in corrected:
            store.deliveries.set_corrected(each.id, False)
    if dragged:
        mover.carry_out(_followers(judge, store.deliveries.unread_since(account, now - NEW_FOR, RESCORED), dragged[-1]))


def _followers(judge: Judge, unread: list[int], cause: int) -> list[Plan]:
    spam = [each for batch in judge.score(unread, _unread_and_watched) for each in batch if each.verdict == "spam"]
    spam.sort(key=lambda each: -each.judgement.margin)
    return [judge.plan(each, Kind.FOLLOW, cause) for each in spam[:MOST_FOLLOWERS]]


def _unread_and_watched(sightings: list[Sighting]) -> Sighting | None:
    best = best_outside_junk(sightings)
    return best if best and best.watched and not best.flags else None


def _returns(account: str, store: Store, judge: Judge, rescued: set[int]) -> list[Plan]:
    standing = enumerate(store.journal.standing(account))
    moves = {move.delivery: move for rank, move in standing if rank < RESCORED or move.cause in rescued}
    plans = []
    for each in (each for batch in judge.score(list(moves), still_where_we_put_it) for each in batch):
        move = moves[each.delivery.id]
        if each.verdict != "spam" or move.cause in rescued:
            rescored = Rescored(each.sighting, each.verdict, move.kind == Kind.FOLLOW, move.cause in rescued)
            plans.append(Plan(each.delivery, rescored, each.mail, each.decision, back_to=move.source))
    return plans


def still_where_we_put_it(sightings: list[Sighting]) -> Sighting | None:
    """The copy to bring back, unless the user has deleted it or has just copied it out."""
    if any(each.held and each.copy.fresh for each in sightings):
        return None
    return next((each for each in sightings if each.held and each.role in (Role.JUNK, Role.UNSURE)), None)
