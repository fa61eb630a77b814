"""Turns a log of labels into a model. The daemon, `learn`, `retrain` and `evaluate` all train through this class.

It touches no file or clock. It fails only as its log does, or with ModelError if the starter's file is damaged.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from spamfilterd.config import Settings
from spamfilterd.features.extract import Featuriser, featurise
from spamfilterd.learning.labels import Example
from spamfilterd.learning.learner import Aim, Learner, starter_path
from spamfilterd.store.examples import Entry, Logged
from spamfilterd.training import retention, schedule, validation
lazy from spamfilterd.learning.refit import refit  # slow to import, and scoring does without it


class ExampleLog(Protocol):
    """Labels in the order given. Each has a number, `seq`, that is never reused."""

    def latest(self) -> int: ...
    def since(self, after: int) -> Iterator[Logged]: ...
    def entries(self) -> list[Entry]: ...
    def read(self, entries: Sequence[Entry]) -> Sequence[Example]: ...
    def evict(self, seqs: Collection[int]) -> None: ...


class Fit(NamedTuple):
    learner: Learner
    accepted: bool  # if not, `learner` is what to go on with instead


def starter_for(settings: Settings) -> str | None:
    return starter_path() if settings.starter else None


def aim_for(settings: Settings) -> Aim:
    return Aim(settings.false_positive_cost, settings.threshold)


class Trainer:
    """Keeps its place in a learner's `notes`, which are saved with it.

    `fit_through` and `through` are the last labels in the fit and in the learner, `replayed` counts the labels between
    them, and `fit_size` counts those in the fit.
    """

    def __init__(
        self,
        log: ExampleLog,
        settings: Settings,
        starter: str | None,
        jobs: int = 1,
        featuriser: Featuriser = featurise,
    ) -> None:
        self._featuriser = featuriser
        self._log, self._settings, self._starter, self._jobs = log, settings, starter, jobs

    def untrained(self) -> Learner:
        learner = Learner.fresh(
            use_headers=self._settings.use_headers, starter=self._starter, aim=aim_for(self._settings)
        )
        learner.featuriser = self._featuriser
        learner.notes = _notes(through=0, fit_size=0)
        return learner

    def catch_up(self, learner: Learner) -> int:
        """Teaches it the labels that it lacks, one by one, and returns their number."""
        notes, before = learner.notes, learner.notes["replayed"]
        for seq, example, replaces in self._log.since(notes["through"]):
            learner.learn(example, seen_before=replaces)
            notes["through"] = seq
            notes["replayed"] += 1
        return notes["replayed"] - before

    def is_fit_due(self, learner: Learner) -> bool:
        return schedule.is_fit_due(learner.notes.get("fit_size", 0), learner.notes["replayed"])

    def evict(self) -> None:
        self._log.evict(retention.excess(self._log.entries()))

    def fit(self, current: Learner | None, *, afresh: bool = False, forgetting: bool = False) -> Fit:
        """Fits every example, and validates the result. `current` is the model in effect, if it can be read.

        Without `afresh`, `current` has caught up and the fit builds on it. With `forgetting`, it holds a label that
        has been withdrawn, so it cannot stay even if the fit is refused.
        """
        entries = self._log.entries()
        fallback = current or self.untrained()
        groups = validation.hold_out(entries, fallback.notes["through"], partial(self._junks, fallback))
        held_out = {entry for group in groups for entry in group}
        learner = self._refit([entry for entry in entries if entry not in held_out], None if afresh else current)
        if accepted := validation.passes(groups, partial(self._junks, learner)):
            self._teach(learner, [entry for entry in entries if entry in held_out], seen_before=True)
        else:
            # The weak labels are the suspects, so only the others go on.
            trusted = [entry for entry in entries if entry.label.strength > 0]
            if forgetting or not fallback.notes["through"]:
                learner = self._refit(trusted, None)
            else:
                learner = fallback
                self._teach(learner, [entry for entry in trusted if entry.seq > learner.notes["through"]])
        learner.notes = _notes(self._log.latest(), len(entries))
        return Fit(learner, accepted)

    def _refit(self, entries: Sequence[Entry], previous: Learner | None) -> Learner:
        return refit(
            self._log.read(entries),
            use_headers=self._settings.use_headers,
            starter=self._starter,
            aim=aim_for(self._settings),
            previous=previous,
            jobs=self._jobs,
            featuriser=self._featuriser,
        )

    def _teach(self, learner: Learner, entries: Sequence[Entry], *, seen_before: bool = False) -> None:
        for example in self._log.read(entries):
            learner.learn(example, seen_before=seen_before)

    def _junks(self, learner: Learner, entries: Sequence[Entry]) -> list[bool]:
        cuts = learner.cuts(self._settings.false_positive_cost, self._settings.threshold)
        scores = learner.scores([example.message for example in self._log.read(entries)])
        return [cuts.verdict(score) == "spam" for score in scores.tolist()]


def _notes(through: int, fit_size: int) -> dict[str, int]:
    return {"fit_through": through, "fit_size": fit_size, "through": through, "replayed": 0}
