"""Scores new mail, and hands the spam to the mover. Failures are MailboxError, or the model's or the database's."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spamfilterd.errors import UserError
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.learning.labels import Judgement
from spamfilterd.message.parse import parse
from spamfilterd.store.copies import Copy, Side
from spamfilterd.store.deliveries import Delivery, Stage
from spamfilterd.store.journal import Kind
from spamfilterd.store.store import Store
from spamfilterd.sync.age import MINUTE
from spamfilterd.sync.machine import NEVER_IN_JUNK
from spamfilterd.sync.moving import Mover, Plan
from spamfilterd.sync.observations import Scored, Sighting
from spamfilterd.sync.options import chunks
from spamfilterd.sync.reading import CopyReader

log = logging.getLogger(__name__)

UNSCORED = Judgement(0.0, suspected=True)


class Scoring(NamedTuple):
    delivery: Delivery
    sighting: Sighting
    copies: list[Copy]
    mail: Mail
    decision: Decision | None  # None if the message broke the scoring
    judgement: Judgement

    @property
    def verdict(self) -> str | None:
        return self.decision.verdict if self.decision else None


class Judge:
    def __init__(
        self,
        account: str,
        filter: Filter,
        store: Store,
        reader: CopyReader,
        mover: Mover,
        stopping: Callable[[], bool],
        has_unsure_folder: bool,
    ) -> None:
        self._has_unsure_folder = has_unsure_folder
        self._account, self._filter, self._store = account, filter, store
        self._reader, self._mover, self._stopping = reader, mover, stopping

    def judge(self, stage: Stage, kind: Kind | None) -> None:
        """Scores the mail in that stage. `kind` is the move that spam gets, or None to move nothing."""
        numbers = self._store.deliveries.in_stage(self._account, stage)
        if kind is None:
            numbers = [number for number in numbers if not self._store.deliveries.numbered(number).state.judgement]
        for scorings in self.score(numbers, best_outside_junk):
            self._mover.carry_out([self.plan(scoring, kind) for scoring in scorings])

    def score(
        self, numbers: Sequence[int], choose: Callable[[list[Sighting]], Sighting | None]
    ) -> Iterator[list[Scoring]]:
        """Batches of scores, each of the copy that `choose` picks."""
        for chunk in chunks(numbers, self._stopping):
            sightings = self._reader.look(chunk)
            chosen = {number: one for number, own in sightings.items() if (one := choose(own))}
            fetched = self._reader.fetch(one.copy for one in chosen.values())
            raws = {number: fetched[one.copy].raw for number, one in chosen.items() if one.copy in fetched}
            deliveries = [self._store.deliveries.numbered(number) for number in raws]
            mails = [Mail(raws[each.id], parse(raws[each.id]), each.identity) for each in deliveries]
            yield [
                Scoring(delivery, chosen[delivery.id], [each.copy for each in sightings[delivery.id]], mail, *verdicts)
                for delivery, mail, verdicts in zip(deliveries, mails, self._assess(mails), strict=True)
            ]

    def plan(self, scoring: Scoring, kind: Kind | None, cause: int | None = None) -> Plan:
        spared = scoring.verdict != "ham" and self._was_taken_out_of_junk(scoring.delivery)
        scored = Scored(scoring.sighting, scoring.copies, scoring.verdict, scoring.judgement, kind, spared)
        scored = scored._replace(has_unsure_folder=self._has_unsure_folder)
        decision = scoring.decision
        if decision and kind in (Kind.JUNK, Kind.FOLLOW):  # a backlog is too many messages to explain each
            decision = decision._replace(reasons=self._filter.reasons(scoring.mail.message))
        return Plan(scoring.delivery, scored, scoring.mail, decision, cause=cause)

    def _assess(self, mails: list[Mail]) -> Sequence[tuple[Decision | None, Judgement]]:
        """A message that breaks the scoring holds up no other."""
        try:
            return self._filter.assess(mails) if mails else []
        except UserError, OSError, sqlite3.Error:
            raise
        except Exception:
            if len(mails) == 1:
                log.exception("%s: a message could not be scored, and stays where it is", self._account)
                return [(None, UNSCORED)]
            return [self._assess([mail])[0] for mail in mails]

    def _was_taken_out_of_junk(self, delivery: Delivery) -> bool:
        """Or may have been: a message that lay in another account's Junk was probably dragged across."""
        deliveries = self._store.deliveries
        return deliveries.is_spared(delivery.identity) or any(
            other.state.stage not in NEVER_IN_JUNK and delivery.state.seen_at - other.state.seen_at > MINUTE / 2
            for other in deliveries.of(delivery.identity, delivery.route)
        )


def best_outside_junk(sightings: list[Sighting]) -> Sighting | None:
    """The copy that could be junked if any could: one that is shown in a watched folder."""
    outside = (each for each in sightings if each.present and each.copy.side == Side.OUTSIDE)
    return max(outside, key=lambda each: (each.watched, each.held), default=None)
