"""Judges the new mail in the watched folders, and sends the spam to Junk."""

import logging
import sqlite3
from collections.abc import Sequence

from spamfilterd.errors import UserError
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import event_for
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.message.parse import parse
from spamfilterd.store.events import Action
from spamfilterd.store.journal import Kind
from spamfilterd.store.sightings import Place, Task
from spamfilterd.sync import moving
from spamfilterd.sync.labelling import judge
from spamfilterd.sync.scanning import read
from spamfilterd.sync.sighting import Scan
from spamfilterd.sync.visit import Seen, Visit, by_folder, chunks

log = logging.getLogger(__name__)


def judge_arrivals(visit: Visit, kind: Kind = Kind.JUNK) -> None:
    for chunk in chunks(visit.store.sightings.with_task(visit.name, Task.JUDGE)):
        _judge(visit, chunk, kind)


def judge_backlog(visit: Visit) -> None:
    """Also takes the unread mail that was left for its age."""
    sightings = visit.store.sightings
    judge_arrivals(visit, Kind.BACKLOG)
    for chunk in chunks(
        [place for place in sightings.with_task(visit.name, Task.AGED) if place.folder in visit.watched]
    ):
        _judge(visit, [place for place in chunk if place.delivery], Kind.BACKLOG)
        for folder, never_read in by_folder(place for place in chunk if not place.delivery).items():
            read(visit, Scan(folder, first_run=False, history=True, new_folder=False, live=False), list(never_read))
        judge_arrivals(visit, Kind.BACKLOG)
        visit.release()


def _judge(visit: Visit, places: Sequence[Place], kind: Kind) -> None:
    visit.check_stop()
    sightings = visit.store.sightings
    tasks, eligible, taken = {}, [], set()
    for place, flags in visit.present(places).items():
        delivery = sightings.delivery(place.delivery)
        open_to_us = place.folder in visit.watched and not delivery.ever_junk and delivery.id not in taken
        if open_to_us and moving.may_junk(visit, delivery, flags, kind):
            eligible.append(place)
            taken.add(delivery.id)
        else:
            tasks[place] = Task.AGED if open_to_us and flags == Flags(0) and delivery.read_at is None else Task.NONE

    seen = visit.fetch(eligible)
    mails = [Mail(one.fetched.raw, parse(one.fetched.raw), one.delivery.identity) for one in seen]
    decisions = _decide(visit, seen, mails)
    spam = any(decision and decision.verdict == "spam" for decision in decisions)
    junk = moving.junk_target(visit) if spam else ""
    with visit.store.transaction(durable=spam):
        for place, task in (tasks | {one.place: Task.NONE for one in seen}).items():
            sightings.set_task(place, task)
        plans = [_settle_or_plan(visit, *each, kind) for each in zip(seen, mails, decisions, strict=True)]
        moves = moving.begin(visit, [plan for plan in plans if plan], junk)
    moving.carry_out(visit, moves)


def _decide(visit: Visit, seen: list[Seen], mails: list[Mail]) -> Sequence[Decision | None]:
    """None for a message that breaks the scoring, so that it holds up no other."""
    try:
        return judge(visit, [one.delivery for one in seen], mails) if seen else []
    except (UserError, OSError, sqlite3.Error):
        raise
    except Exception:
        if len(seen) == 1:
            log.exception("%s: a message could not be scored, and stays where it is", visit.name)
            return [None]
        return [_decide(visit, [one], [mail])[0] for one, mail in zip(seen, mails, strict=True)]


def _settle_or_plan(visit: Visit, seen: Seen, mail: Mail, decision: Decision | None, kind: Kind) -> moving.Plan | None:
    delivery = seen.delivery
    event = event_for(Action.KEPT if decision else Action.NOT_SCORED, mail, decision, visit.now())
    if decision:
        delivery.margin = decision.score - decision.cut
    if decision and decision.verdict == "spam":
        if not moving.was_taken_out_of_junk(visit, delivery):
            return moving.Plan(seen, kind, event)
        event = event._replace(rule="it was taken out of Junk before")
    event = visit.locate(event, seen.place.folder)
    visit.store.sightings.save(delivery)
    visit.store.events.add(event)
    visit.announce(event)
    return None
