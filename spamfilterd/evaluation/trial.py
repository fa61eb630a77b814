"""Runs one evaluation: the split, the replay and the figures. A split that cannot be made raises UserError."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
lazy from sklearn.model_selection import train_test_split  # slow to import, and mail is not split at random

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.evaluation.dataset import Dataset, Watch
from spamfilterd.evaluation.evidence import Evidence, EvidenceCollector
from spamfilterd.evaluation.metrics import Bools, Figures, Floats, Judged, measure
from spamfilterd.evaluation.replay import Replay, replay
from spamfilterd.learning.learner import Learner
from spamfilterd.training.trainer import starter_for
lazy from spamfilterd.evaluation.baselines import baselines

Rows = NDArray[np.intp]


class Plan(NamedTuple):
    feedback: str = "full"
    learn_first: int | None = None
    history: int = 0
    seed: int = 0
    test_size: float = 0.3
    stratify: bool = True
    compare: bool = False


class Contender(msgspec.Struct):
    name: str
    figures: Figures
    without_repeats: Figures | None


class Comparison(msgspec.Struct):
    train: int
    test: int
    contenders: list[Contender]


class Summary(msgspec.Struct):
    source: str
    kind: str
    settings: dict[str, Any]
    notes: list[str]
    figures: Figures
    rest: Figures | None = None  # after --learn-first or --history
    without_repeats: Figures | None = None
    comparison: Comparison | None = None

    def as_record(self) -> dict[str, Any]:
        """With the main figures at the top level."""
        record: dict[str, Any] = msgspec.to_builtins(self)
        return {"source": self.source, "kind": self.kind, **record.pop("figures"), **record}


class Trial(NamedTuple):
    dataset: Dataset
    settings: Settings
    summary: Summary
    rows: Rows  # the judged rows of the dataset, in its order
    scores: Floats  # these three have an entry for every row of the dataset
    cuts: Floats
    verdicts: NDArray[np.str_]
    evidence: dict[int, Evidence]  # by row, if it was asked for
    learner: Learner  # as the replay left it


def run_trial(
    dataset: Dataset, settings: Settings, plan: Plan, watch: Watch = iter, *, with_evidence: bool = False
) -> Trial:
    """`watch` is handed the items of each replay, to show progress."""
    run = _Run(dataset, settings, plan, watch)
    everything = np.arange(len(dataset.items))
    train, test = run.random_split() if dataset.kind == "csv" else (everything, everything[:0])
    rows = test if dataset.kind == "csv" else everything[run.is_truth]
    collector = EvidenceCollector(dataset.items, rows.tolist())
    played = run.play(train, test, collector.add if with_evidence else None)
    judged = run.judged(played, rows)
    summary = Summary(dataset.name, dataset.kind, run.described(), list(dataset.notes), run.measure(judged))
    if dataset.kind == "csv":
        summary.without_repeats = run.measure(judged.only(run.is_new(train, test)))
    elif (start := plan.history if plan.learn_first is None else plan.learn_first) > 0:
        summary.rest = run.measure(judged.only(rows >= start))
    if plan.compare:
        if dataset.kind != "csv":
            train, test = run.chronological_split()
            # With --learn-first, the replay above has already stopped learning at the split.
            judged = run.judged(run.play(train, test) if plan.learn_first is None else played, test)
        summary.comparison = run.compare(train, test, judged)
    verdicts = np.array(played.verdicts, np.str_)
    return Trial(
        dataset, settings, summary, rows, played.scores, played.spam_cuts, verdicts, collector.by_row, played.learner
    )


class _Run:
    def __init__(self, dataset: Dataset, settings: Settings, plan: Plan, watch: Watch) -> None:
        self.dataset, self.settings, self.plan, self.watch = dataset, settings, plan, watch
        self.spam = np.array([item.spam for item in dataset.items], bool)
        self.is_truth = np.array(dataset.is_truth, bool)

    def described(self) -> dict[str, Any]:
        names = ("false_positive_cost", "threshold", "use_headers", "starter")
        return {name: getattr(self.settings, name) for name in names} | self.plan._asdict()

    def random_split(self) -> tuple[Rows, Rows]:
        """The training rows stay shuffled: a file sorted by label is no order of arrival."""
        plan = self.plan
        try:
            train, test = train_test_split(
                np.arange(len(self.spam)),
                test_size=plan.test_size,
                random_state=plan.seed,
                stratify=self.spam if plan.stratify else None,
            )
        except ValueError as error:
            advice = "try --no-stratify" if plan.stratify and len(self.spam) > 1 else "add rows"
            raise UserError(
                f"{self.dataset.name} has too few rows ({(~self.spam).sum()} ham, {self.spam.sum()} spam) to set "
                f"{plan.test_size:g} of them aside for testing; {advice}, or change --test-size"
            ) from error
        return train, np.sort(test)

    def chronological_split(self) -> tuple[Rows, Rows]:
        count, first = len(self.spam), self.plan.learn_first
        train, test = np.split(np.arange(count), [round(count * (1 - self.plan.test_size)) if first is None else first])
        if not self.is_truth[test].any():
            raise UserError("--compare has no messages left to test on; lower --learn-first, or raise --test-size")
        return train, test[self.is_truth[test]]

    def play(self, train: Rows, test: Rows, on_scored: Callable[[int, Learner, float], None] | None = None) -> Replay:
        """With its entries put back in the dataset's order. `on_scored` is given rows in place of positions."""
        items, plan, order = self.dataset.items, self.plan, np.concatenate([train, test]).tolist()
        played = replay(
            self.watch([items[row] for row in train] + [items[row]._replace(learn=False) for row in test]),
            self.settings,
            starter=starter_for(self.settings),
            feedback=plan.feedback,
            learn_first=plan.learn_first,
            history=plan.history,
            seed=plan.seed,
            on_scored=on_scored and (lambda position, learner, margin: on_scored(order[position], learner, margin)),
        )
        place = np.zeros(len(items), np.intp)
        place[order] = np.arange(len(played.scores))
        verdicts = [played.verdicts[position] for position in place]
        return played._replace(scores=played.scores[place], verdicts=verdicts, spam_cuts=played.spam_cuts[place])

    def judged(self, played: Replay, rows: Rows) -> Judged:
        verdicts = np.array(played.verdicts, np.str_)[rows]
        return Judged(self.spam[rows], played.scores[rows], verdicts == "spam", verdicts == "unsure")

    def measure(self, judged: Judged, *, log_odds: bool = True) -> Figures:
        return measure(judged, self.settings.false_positive_cost, log_odds=log_odds)

    def taught(self, train: Rows) -> Rows:
        return np.array([row for row in train[: self.plan.learn_first] if self.dataset.items[row].learn], np.intp)

    def texts(self, rows: Rows) -> list[str]:
        if texts := self.dataset.texts:
            return [texts[row] for row in rows]
        messages = (self.dataset.items[row].message for row in rows)
        return [f"{message.subject}\n{message.text}" for message in messages]

    def is_new(self, train: Rows, test: Rows) -> Bools:
        """Whether each test row's text is absent from the training rows, case and spacing aside."""
        seen, asked = ([" ".join(text.casefold().split()) for text in self.texts(rows)] for rows in (train, test))
        known = set(seen)
        return np.array([text not in known for text in asked], bool)

    def compare(self, train: Rows, test: Rows, ours: Judged) -> Comparison:
        train = self.taught(train)
        new = self.is_new(train, test) if self.dataset.kind == "csv" else None

        def contender(name: str, judged: Judged, log_odds: bool = True) -> Contender:
            unrepeated = None if new is None else self.measure(judged.only(new), log_odds=log_odds)
            return Contender(name, self.measure(judged, log_odds=log_odds), unrepeated)

        contenders = [contender("spamfilterd", ours)]
        for name, scores, log_odds in baselines(self.texts(train), self.spam[train], self.texts(test)):
            contenders.append(
                contender(name, Judged(ours.spam, scores, scores > 0, np.zeros_like(ours.spam)), log_odds)
            )
        return Comparison(len(train), len(test), contenders)
