"""After a correction, looks again at recent decisions: spam's like follows it to Junk, a rescue's like comes back."""

from collections.abc import Iterator, Sequence

from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import event_for
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.store.events import Action, Event
from spamfilterd.store.journal import Kind, Move
from spamfilterd.store.sightings import CROSSINGS, Place
from spamfilterd.sync import moving
from spamfilterd.sync.labelling import judge
from spamfilterd.sync.visit import Seen, Visit, chunks

MOST_FOLLOWERS = 20
RECONSIDERED = 500  # the latest messages on each side


def reconsider(visit: Visit) -> None:
    sightings = visit.store.sightings
    corrected = sightings.with_aftermath(visit.name)
    if not corrected:
        return
    rescued = {delivery.id for delivery in corrected if not delivery.in_junk}
    dragged = [delivery.id for delivery in corrected if delivery.in_junk]
    followers = _followers(visit, dragged[-1]) if dragged else []
    plans = followers + (_returns(visit, rescued) if rescued else [])
    junk = moving.junk_target(visit) if followers else ""
    with visit.store.transaction():
        moves = moving.begin(visit, plans, junk)
        for number in rescued.union(dragged):
            delivery = sightings.delivery(number)
            delivery.aftermath = False
            sightings.save(delivery)
    moving.carry_out(visit, moves)


def _rejudged(visit: Visit, places: Sequence[Place]) -> Iterator[tuple[Seen, Decision, Event]]:
    for chunk in chunks(places):
        visit.check_stop()
        seen = visit.fetch(chunk, afresh=True)
        mails = [Mail.read(one.fetched.raw) for one in seen]
        for one, mail, decision in zip(seen, mails, judge(visit, [one.delivery for one in seen], mails), strict=True):
            yield one, decision, event_for(Action.MOVING, mail, decision, visit.now())


def _followers(visit: Visit, cause: int | None) -> list[moving.Plan]:
    kept = visit.store.sightings.kept_since(visit.name, visit.now() - moving.NEW_FOR, RECONSIDERED)
    unread = [place for place, flags in visit.present(kept).items() if not flags and place.folder in visit.watched]
    plans = {
        seen.delivery.id: moving.Plan(seen, Kind.FOLLOW, event, cause=cause)
        for seen, decision, event in _rejudged(visit, unread)
        if decision.verdict == "spam"
        and moving.may_junk(visit, seen.delivery, seen.fetched.flags, Kind.FOLLOW)
        and not moving.was_taken_out_of_junk(visit, seen.delivery)
    }
    return sorted(plans.values(), key=lambda plan: -(plan.event.score or 0))[:MOST_FOLLOWERS]


def _returns(visit: Visit, rescued: set[int | None]) -> list[moving.Plan]:
    standing = visit.store.journal.standing(visit.name)
    moves = [move for rank, move in enumerate(standing) if rank < RECONSIDERED or move.cause in rescued]
    found = still_in_junk(visit, moves)
    plans = []
    for seen, decision, event in _rejudged(visit, list(found)):
        move = found[seen.place]
        # A follower went only because of a drag, so less is asked for its return.
        doubted = move.kind == Kind.FOLLOW and decision.verdict == "unsure"
        if move.cause in rescued or doubted or decision.verdict == "ham":
            plans.append(moving.Plan(seen, Kind.RETURN, event, target=way_back(visit, move)))
    return plans


def still_in_junk(visit: Visit, moves: Sequence[Move]) -> dict[Place, Move]:
    """Where each moved message lies now, unless the user has deleted it or has just copied it out of Junk."""
    move_of = {move.delivery: move for move in moves}
    places = [place for delivery in move_of for place in visit.store.sightings.places_of(delivery)]
    there = [place for place, flags in visit.present(places).items() if not flags & Flags.DELETED]
    leaving = {place.delivery for place in there if place.task in CROSSINGS}
    one_each = {one.delivery: one for one in there if one.folder in visit.junk_ids and one.delivery not in leaving}
    return {place: move_of[delivery] for delivery, place in one_each.items() if delivery}


def way_back(visit: Visit, move: Move) -> str:
    source = visit.folder_id(move.source)
    return move.source if source and source not in visit.junk_ids else "INBOX"
