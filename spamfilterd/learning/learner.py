"""The model that scores and learns: the user's own experts, blended with the starter, then calibrated.

Pure and deterministic, with NumPy alone. Only loading fails, with ModelError or NewerFormatError.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from spamfilterd.home import bundled
from spamfilterd.learning.blend import PERSONAL, Blend, Tally, blend
from spamfilterd.learning.labels import NEAR_THE_CUT, Example, Judgement, Label
from spamfilterd.learning.leniency import leniency
from spamfilterd.learning.modelfile import read_model, write_model
from spamfilterd.learning.padding import padding_scores
from spamfilterd.learning.starter import Starter
from spamfilterd.message.features import BATCH, BUCKETS, Features, featurise
from spamfilterd.message.features_views import MEMORY, VIEW_WEIGHTS, VIEWS
from spamfilterd.message.record import Message
from spamfilterd.model.arrayfile import StrPath
from spamfilterd.model.calibration import Calibration, Evidence
from spamfilterd.model.linear import Floats, Linear, segment_sums
from spamfilterd.model.logistic import step_size

# What content, sender, transport and memory count for in the score, with headers and without.
EXPERT_SHARES = (0.56, 0.24, 0.4, 1.0)
BODY_SHARES = (0.9, 0.0, 0.0, 1.0)
STRENGTH = 300.0  # scikit-learn's C
# Log-odds by which one label can move each expert. Drags are held tighter, because some are slips of the hand.
LARGEST_STEPS = (10.0, 6.0, 6.0, 0.0)
LARGEST_DRAG_STEPS = (6.0, 3.0, 3.0, 0.0)
SCARCE = 100  # examples of a class, below which one more may move the experts much further

FIRST_SCALE = 3.0  # of every feature, before the first fit

USUAL_COST = 50.0
CLEARANCE = 2.5  # log-odds past the cut at which a certain label holds its message
COPY_ALLOWANCE = 0.45  # of a push, lost on a near copy

VIEW_EXPERTS = np.array([view.expert for view in VIEWS])


class Cuts(NamedTuple):
    """In log-odds: a score at or above `spam` is spam, one below `ham` is ham."""

    ham: float
    spam: float

    def verdict(self, score: float) -> str:
        return "spam" if score >= self.spam else "ham" if score < self.ham else "unsure"


def starter_path() -> str:
    return bundled("models/starter.model")


class Learner:
    def __init__(self, own: Linear, *, use_headers: bool, starter: str | None) -> None:
        self.own = own
        self.use_headers = use_headers
        self.starter = Starter.load(starter) if starter else None
        self.tally = Tally()
        self.fitted = 0  # examples in the last full fit
        self.evidence = Evidence.empty()
        self.calibration = Calibration()
        self.notes: dict[str, int] = {}
        self._tuned_cuts: dict[float, float] = {}
        self._view_shares = np.take(EXPERT_SHARES, VIEW_EXPERTS) if use_headers else np.take(BODY_SHARES, VIEW_EXPERTS)

    @classmethod
    def fresh(cls, *, use_headers: bool, starter: str | None) -> Self:
        own = Linear.scaled(np.full(BUCKETS, FIRST_SCALE, np.float32), VIEW_WEIGHTS)
        return cls(own, use_headers=use_headers, starter=starter)

    @property
    def counts(self) -> tuple[int, int]:
        """Own ham and spam learnt."""
        return self.tally.received_ham + self.tally.sent, self.tally.spam

    @property
    def is_personal(self) -> bool:
        return self.tally.trust >= PERSONAL

    @property
    def blend(self) -> Blend:
        return blend(self.tally, self.starter is not None)

    @property
    def own_shares(self) -> Floats:
        """What each view of the user's own model counts for, before calibration."""
        shares: Floats = self.blend.own * self._view_shares
        return shares

    def scores(self, messages: Sequence[Message]) -> Floats:
        """Calibrated log-odds of spam."""
        raw = np.empty(len(messages))
        for start in range(0, len(messages), BATCH):
            batch = messages[start : start + BATCH]
            features = featurise(batch, self.use_headers)
            raw[start : start + BATCH] = self._raw_scores(batch, features)
        return self.calibrated(raw)

    def _raw_scores(self, messages: Sequence[Message], features: Features) -> Floats:
        shares = self.own_shares
        by_view = self.own.view_scores(*features) * shares
        raw: Floats = by_view.sum(axis=1) + padding_scores(self.own, shares, messages, by_view)
        if self.starter and (share := self.blend.starter):
            raw += share * (self.starter.scores(features) - [leniency(each, self.use_headers) for each in messages])
        return raw

    def calibrated(self, raw: Floats) -> Floats:
        return self.calibration.slope * raw + self.calibration.intercept

    def cuts(self, false_positive_cost: float, threshold: float | None = None) -> Cuts:
        """`threshold` is a fixed probability that overrides the tuned cut."""
        if threshold is not None:
            spam = math.log(threshold / (1 - threshold))
        else:
            if false_positive_cost not in self._tuned_cuts:
                self._tuned_cuts[false_positive_cost] = self.evidence.cut(self.calibration, false_positive_cost)
            spam = self._tuned_cuts[false_positive_cost] + self.blend.caution
        if not self.starter and not self.tally.spam:  # nothing is known of spam, however low the cut is set
            spam = max(spam, 0.0)
        return Cuts(min(spam, 0.0), spam)

    def judgement(self, message: Message, score: float, cuts: Cuts) -> Judgement:
        """Suspicion counts only near the cut: wanted mail that looks a little like spam is the most worth learning."""
        margin = score - cuts.spam
        return Judgement(margin, suspected=self.is_personal and score >= cuts.ham and margin >= -NEAR_THE_CUT)

    def learn(self, example: Example, *, seen_before: bool = False) -> None:
        """`seen_before`: the message has been learnt already, so its score is no evidence."""
        label = example.label
        features = featurise([example.message], self.use_headers)
        if not seen_before:
            self.weigh(float(self._raw_scores([example.message], features)[0]), label)
        self.tally = self.tally.plus(label)
        self._step(features, label)
        if label.certain:
            self.insist(example, features)

    def weigh(self, raw_score: float, label: Label) -> None:
        """Takes as evidence a score that was given without knowing the label."""
        if label not in (Label.LEFT_IN_JUNK, Label.SENT):
            self.evidence.add(raw_score, label.spam, label.correction)
            self._tuned_cuts.clear()

    def shortfall(self, score: float, spam: bool) -> float:
        """How far a score is from clearly giving this verdict."""
        cuts = self.cuts(USUAL_COST)
        return CLEARANCE + (cuts.spam - score if spam else score - cuts.ham)

    def insist(self, example: Example, features: Features) -> None:
        """Moves a message well past the cut by its rarest content, which near copies share and other mail does not."""
        raw = self._raw_scores([example.message], features)
        shortfall = self.shortfall(float(self.calibrated(raw)[0]), example.label.spam)
        if shortfall <= 0:
            return
        values = self.own.values(*features)
        remembered = (VIEW_EXPERTS == MEMORY).repeat(features.sizes[0])
        # Runs that other messages have count for less, so a sender's boilerplate is left alone. One changed
        # word spoils much of a short text's runs, so there the other views take part.
        rarity = np.exp(np.sqrt(self.own.table.imag[features.buckets[remembered]]) / 2)
        direction = values / (2 + len(rarity))
        direction[remembered] = values[remembered] * rarity / rarity.mean() if len(rarity) else 0
        effects = values * self.own_shares.repeat(features.sizes[0]) * self.calibration.slope
        if gain := direction @ effects:
            steps = direction * (shortfall if example.label.spam else -shortfall) / (1 - COPY_ALLOWANCE) / gain
            self.own.add(features.buckets, steps)
            # The opposite in the next bucket, so that chance collisions cancel out.
            self.own.add(features.buckets[remembered] ^ 1, -steps[remembered])

    def _step(self, features: Features, label: Label) -> None:
        """One step of logistic regression for each expert."""
        sign = 1 if label.spam else -1
        values = self.own.values(*features)
        margins = np.bincount(VIEW_EXPERTS, sign * self.own.view_scores(*features)[0]).tolist()
        lengths = np.bincount(VIEW_EXPERTS, segment_sums(values * values, features.sizes)[0]).tolist()
        scarcity = 1 + SCARCE / self.counts[label.spam]
        limits = LARGEST_DRAG_STEPS if label.correction else [scarcity * step for step in LARGEST_STEPS]
        steps = [
            min(step_size(margin, length, STRENGTH), largest / length) if length else 0.0
            for margin, length, largest in zip(margins, lengths, limits, strict=True)
        ]
        self.own.add(features.buckets, sign * values * np.take(steps, VIEW_EXPERTS).repeat(features.sizes[0]))

    def save(self, path: StrPath, notes: dict[str, int]) -> None:
        """Atomically, and private to the user. `notes` are the caller's, and come back on loading."""
        header = {
            "use_headers": self.use_headers,
            "tally": self.tally,
            "fitted": self.fitted,
            "calibration": self.calibration,
            "notes": notes,
        }
        write_model(path, header, {"table": self.own.table, "evidence": self.evidence.counts})

    @classmethod
    def load(cls, path: StrPath, *, starter: str | None) -> Self:
        header, arrays = read_model(path)
        learner = cls(Linear(arrays["table"], VIEW_WEIGHTS), use_headers=header["use_headers"], starter=starter)
        learner.tally = Tally(*header["tally"])
        learner.fitted = header["fitted"]
        learner.evidence = Evidence(arrays["evidence"])
        learner.calibration = Calibration(*header["calibration"])
        learner.notes = header["notes"]
        return learner
