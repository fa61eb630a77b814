"""Gives a delivery the label that it has earned, and finds those earned by flags and by the passing of days."""

from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import event_for
from spamfilterd.learning.labels import Judgement, Label, inferred_label
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.message.parse import own_words, parse
from spamfilterd.message.record import Message
from spamfilterd.store.events import Action
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.sightings import Delivery
from spamfilterd.sync.visit import DAY, Visit, chunks

SETTLING_TIME = 3 * DAY


def award(visit: Visit, delivery: Delivery, label: Label, message: Message, folder: int) -> bool:
    """Saves the delivery too. False if the label was no news."""
    store = visit.store
    delivery.strength = max(delivery.strength, label.strength)
    if label.correction:
        delivery.aftermath, delivery.tagged = True, False
        (store.sightings.stop_sparing if label.spam else store.sightings.spare)(delivery.identity)
        action = Action.DRAGGED_TO_JUNK if label.spam else Action.RESCUED
        event = visit.locate(event_for(action, Mail(b"", message, delivery.identity), None, visit.now()), folder)
        store.events.add(event)
        visit.announce(event)
    store.sightings.save(delivery)
    if label is Label.SENT:
        message = own_words(message)
        if not message.text.strip():
            return False
    learnt = store.examples.add(StoredExample.of(delivery.identity, label, delivery.arrived, message))
    visit.tally["learnt spam" if label.spam else "learnt ham"] += learnt
    return learnt


def earned_by_flags(visit: Visit, delivery: Delivery, flags: Flags, *, settled: bool = False) -> Label | None:
    """`settled` waives the wait, for mail that was there before we came."""
    if flags & Flags.DELETED:
        return None
    if not delivery.in_junk:
        if delivery.tagged and flags & Flags.SEEN:
            told = visit.store.examples.label(delivery.identity)
            return None if told is Label.TOLD_SPAM else Label.RESCUED
        if flags & (Flags.ANSWERED | Flags.FLAGGED):
            return Label.ANSWERED
    since = delivery.seen_at if delivery.in_junk else delivery.read_at
    if since is None or (not settled and visit.now() - since < SETTLING_TIME):
        return None
    read = bool(flags & Flags.SEEN)
    margin = delivery.margin
    judgement = Judgement(margin or 0.0, delivery.suspected and (margin is None or margin >= -1))
    return inferred_label(in_junk=delivery.in_junk, read=read, trashed=False, waited=SETTLING_TIME, judgement=judgement)


def judge(visit: Visit, deliveries: list[Delivery], mails: list[Mail]) -> list[Decision]:
    """Scores them, and notes on each whether the user's own model took it for spam."""
    with visit.filter.learner() as learner:
        decisions = visit.filter.judge(mails)
        for delivery, decision in zip(deliveries, decisions, strict=True):
            delivery.suspected = learner.is_personal and decision.verdict != "ham"
    return decisions


def settle(visit: Visit, count: int) -> None:
    """Looks again at the flags of the latest `count` messages that may yet earn a label."""
    sightings = visit.store.sightings
    for chunk in chunks(sightings.unsettled(visit.name, count)):
        visit.check_stop()
        flags_of, due = visit.present(chunk), []
        for place, flags in flags_of.items():
            delivery = sightings.delivery(place.delivery)
            if (place.folder in visit.junk_ids) != delivery.in_junk:
                continue
            if flags & Flags.SEEN and delivery.read_at is None:
                delivery.read_at = visit.now()
                with visit.store.transaction(durable=False):
                    sightings.save(delivery)
            label = earned_by_flags(visit, delivery, flags)
            if label and label.strength > delivery.strength:
                due.append(place)
        seen = visit.fetch(due)
        if unscored := [one for one in seen if one.delivery.margin is None and not one.delivery.suspected]:
            judge(visit, [one.delivery for one in unscored], [Mail.read(one.fetched.raw) for one in unscored])
        for place, delivery, fetched in seen:
            with visit.store.transaction(durable=False):
                label = earned_by_flags(visit, delivery, flags_of[place])
                if label and label.strength > sightings.delivery(delivery.id).strength:
                    award(visit, delivery, label, parse(fetched.raw), place.folder)
                elif not label:
                    sightings.save(delivery)
