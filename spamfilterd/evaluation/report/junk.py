"""What is worth a second look in Junk, as the last sync saw it. It fails only as the store does."""

from collections.abc import Iterator
from typing import NamedTuple

from spamfilterd.evaluation.trial import Trial
from spamfilterd.store.deliveries import Delivery, Stage
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY

RECENT_DAYS = 7
FOUND_DAYS = 30  # after which most providers purge Junk
_LATEST = 2000  # deliveries looked at, for each account and stage


class Junked(NamedTuple):
    event: Event
    can_undo: bool  # not if a recipe filed it by our tag


class Found(NamedTuple):
    """Someone else put it in Junk, and the replay would have kept it."""

    score: float
    arrived: float
    account: str
    subject: str
    sender: str


class Junk(NamedTuple):
    recent: list[Junked]  # least spam-like first, and last what went only by the user's own rule
    earlier: list[Junked]  # newest first
    found: list[Found]  # least spam-like first


def worth_a_look(store: Store, trial: Trial, now: float) -> Junk:
    ours = sorted(_junked(store, trial), key=lambda each: (each.event.at, each.event.id), reverse=True)
    recent = [each for each in ours if now - each.event.at <= RECENT_DAYS * DAY]
    found = sorted(_found(store, trial, now - FOUND_DAYS * DAY))
    return Junk(sorted(recent, key=_certainty), ours[len(recent) :], found)


def _certainty(junked: Junked) -> tuple[bool, float]:
    score, cut = junked.event.score or 0.0, junked.event.cut or 0.0
    return score < cut, score


def _junked(store: Store, trial: Trial) -> Iterator[Junked]:
    moves = {move.delivery: move for move in reversed(store.journal.standing())}
    for delivery in _in_junk(store, trial, Stage.JUNKED):
        if move := moves.get(delivery.id):
            event = store.events.numbered(move.event)
        else:
            tagged = (each for each in reversed(store.events.about(delivery.identity)) if each.action == Action.TAGGED)
            event = next(tagged, None)
        if event:
            yield Junked(event._replace(account=delivery.account), move is not None)


def _found(store: Store, trial: Trial, since: float) -> Iterator[Found]:
    """By the replay's scores, which were given before the message was learnt as spam."""
    rows = {identity: row for row, identity in enumerate(trial.dataset.identities or [])}
    for delivery in _in_junk(store, trial, Stage.FOUND):
        row, arrived = rows.get(delivery.identity), delivery.state.arrived
        if row is not None and arrived >= since and trial.scores[row] < trial.cuts[row]:
            message = trial.dataset.items[row].message
            yield Found(float(trial.scores[row]), arrived, delivery.account, message.subject, message.sender)


def _in_junk(store: Store, trial: Trial, stage: Stage) -> Iterator[Delivery]:
    """Leaves out what has been trashed or purged since, and accounts that are no longer in the config."""
    for account in trial.settings.accounts:
        folders = {number for (_, is_junk), number in store.folders.of(account).items() if is_junk}
        for number in store.deliveries.in_stage(account, stage)[-_LATEST:]:
            if any(copy.folder in folders and copy.gone_at is None for copy in store.copies.of(number)):
                yield store.deliveries.numbered(number)
