"""The model that scores and learns: the starter, the user's own experts and their history with the sender, calibrated.

Pure and deterministic, with NumPy alone. Only loading fails, with ModelError or NewerFormatError.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from spamfilterd.features.extract import BATCH, BUCKETS, Features, Featuriser, batches, featurise
from spamfilterd.features.facts import Source
from spamfilterd.features.views import FACTS, FITTED, MEMORY_VIEW, SENDER, SPELLING, VIEW_EXPERTS, VIEW_WEIGHTS
from spamfilterd.home import bundled
from spamfilterd.learning import memory, tuning
from spamfilterd.learning.history import History, key_of
from spamfilterd.learning.labels import Example, Judgement, Label
from spamfilterd.learning.modelfile import read_model, write_model
from spamfilterd.learning.padding import padding_scores
from spamfilterd.learning.starter import load_starter
from spamfilterd.message.record import Message
from spamfilterd.model.arrayfile import StrPath
from spamfilterd.model.calibration import calibrate
from spamfilterd.model.linear import Floats, Linear
from spamfilterd.model.logistic import rows
from spamfilterd.model.sparse_table import SparseTable, Table

# The columns that the calibration weighs.
STARTER, EXPERTS, HISTORY, INTERCEPT = 0, slice(1, 1 + FITTED), -2, -1
COLUMNS = FITTED + 3
EXPERT_STARTS = VIEW_EXPERTS.searchsorted(np.arange(FITTED + 1))
_OF_THE_SOURCE = slice(EXPERTS.start + SENDER, INTERCEPT)  # the experts that read the header, and the history


class Cuts(NamedTuple):
    """In log-odds: a score at or above `spam` is spam, one below `ham` is ham."""

    ham: float
    spam: float

    def verdict(self, score: float) -> str:
        return "spam" if score >= self.spam else "ham" if score < self.ham else "unsure"


class Aim(NamedTuple):
    """The settings that place the cut, past which a certain label must hold its message."""

    false_positive_cost: float = 50.0
    threshold: float | None = None


class Room(NamedTuple):
    """How far the scores of wanted mail so far let the cut come down."""

    lowest_cut: float = 0.0
    most_lowered: float = 0.0


class Tally(NamedTuple):
    """Own examples. Sent mail is counted apart, as it says nothing of who writes to the user."""

    received_ham: int = 0
    sent: int = 0
    spam: int = 0

    def plus(self, label: Label) -> Self:
        sent = label is Label.SENT
        return type(self)(self.received_ham + (not sent and not label.spam), self.sent + sent, self.spam + label.spam)


class Reading(NamedTuple):
    """The terms of some messages' scores, a row for each."""

    inputs: Floats  # to the calibration
    view_weights: Floats  # what each view of the user's experts counts for
    padding: Floats
    unaided: Floats  # the score without what is remembered
    remembered: Floats  # before it is limited
    withheld: Floats  # what doubtful authentication results would take off the score
    priors: Floats  # the starter's scores, which such results do not lower either
    scores: Floats


def starter_path() -> str:
    return bundled("models/starter.model")


def own_model(table: Table | SparseTable) -> Linear:
    return Linear(table, VIEW_WEIGHTS, tuning.LENGTH_FLOOR)


class Learner:
    def __init__(self, own: Linear, *, use_headers: bool, starter: str | None, aim: Aim) -> None:
        self.own = own
        self.use_headers = use_headers
        self.starter = load_starter(starter) if starter else None
        self.aim = aim
        self.featuriser: Featuriser = featurise  # a replay puts its cache here
        self.tally = Tally()
        self.history = History()
        # A row for each label: the calibration's inputs before it was learnt, then 1 for spam.
        self.evidence = np.zeros((0, COLUMNS + 1), np.float16)
        self.weights = self._prior()
        self.room = Room()
        self.notes: dict[str, int] = {}
        # The last message that was assessed alone. In a replay its label comes next.
        self._assessed: tuple[Message, Features, Reading] | None = None

    @classmethod
    def fresh(cls, *, use_headers: bool, starter: str | None, aim: Aim = Aim()) -> Self:  # noqa: B008
        """Until the first fit, every feature has the IDF that a rare one will have then."""
        return cls(own_model(SparseTable.blank(BUCKETS, 2.0)), use_headers=use_headers, starter=starter, aim=aim)

    @property
    def counts(self) -> tuple[int, int]:
        """Own ham and spam learnt."""
        return self.tally.received_ham + self.tally.sent, self.tally.spam

    @property
    def is_personal(self) -> bool:
        return min(self.tally.received_ham, self.tally.spam) >= tuning.PERSONAL

    @property
    def caution(self) -> float:
        """Lowers scores, and raises the cut, while there is no starter and next to no wanted mail beside the spam."""
        scarcity = self.tally.spam / (self.tally.received_ham + tuning.HAM_CREDIT) ** 2
        return 0.0 if self.starter else math.log1p(scarcity) / 2

    def _prior(self) -> Floats:
        """The experts together count the same when fewer of them have anything to read."""
        experts = np.where(np.arange(FITTED) == FACTS, tuning.FACT_EXPERT_WEIGHT, tuning.EXPERT_WEIGHT)
        if not self.use_headers:
            experts *= experts.sum() / experts[: SPELLING + 1].sum()
        return np.array([1.0, *experts, -1.0, 0.0 if self.starter else tuning.INTERCEPT])

    def calibrate(self) -> None:
        precisions = np.repeat([tuning.SLOPE_PRECISION, tuning.OFFSET_PRECISION], [1 + FITTED, 2])
        inputs, spam = self.evidence[:, :-1].astype(np.float64), self.evidence[:, -1] > 0
        self.weights = calibrate(inputs, spam, self._prior(), precisions, tuning.LABEL_NOISE)
        # Tomorrow's spam scores lower than yesterday's, so clear room above all the wanted mail is worth using.
        if len(wanted := inputs[~spam] @ self.weights):
            self.room = Room(
                lowest_cut=float(np.quantile(wanted, 0.999, method="higher")) + tuning.CLEAR_GAP,
                most_lowered=tuning.CLEARANCE * math.sqrt(len(wanted) / tuning.EVIDENCE_KEPT),
            )

    def scores(self, messages: Sequence[Message]) -> Floats:
        """Calibrated log-odds of spam."""
        return np.concatenate([np.zeros(0), *(reading.scores for _, reading in self._readings(messages))])

    def _readings(self, messages: Sequence[Message]) -> Iterator[tuple[Features, Reading]]:
        for start in range(0, len(messages), BATCH):
            features = self.featuriser(batch := messages[start : start + BATCH], self.use_headers)
            yield features, self.read(batch, features)

    def starter_scores(self, features: Features) -> Floats:
        return self.starter.scores(features) if self.starter else np.zeros(len(features.sizes))

    def temper(self, inputs: Floats, sources: Sequence[Source]) -> Floats:
        """Leaves mail of a kind that the user has not shown to the starter, and returns what each expert counts for.

        It scales down, in place, the intercept and the scores of those experts that suspect such mail.
        """
        if self.starter:
            inputs[:, INTERCEPT] = [self.history.familiarity(source) for source in sources]
        trust = np.where(inputs[:, EXPERTS] > 0, inputs[:, INTERCEPT:], 1.0)
        inputs[:, EXPERTS] *= trust
        return trust

    def read(self, messages: Sequence[Message], features: Features, starter_scores: Floats | None = None) -> Reading:
        """Mail with doubtful authentication results is also read without them, and the higher score stands.

        A sender can write such results itself, so they must not help it through any fact, expert or memory.
        """
        reading = self._read_as_given(messages, features, starter_scores)
        if doubted := [row for row, message in enumerate(messages) if self._is_doubted(message)]:
            unchecked = [messages[row].unchecked() for row in doubted]
            floor = self._read_as_given(unchecked, featurise(unchecked, self.use_headers))
            reading.withheld[doubted] = np.maximum(floor.scores - reading.scores[doubted], 0)
            reading.priors[doubted] = np.maximum(floor.priors, reading.priors[doubted])
            reading.scores[doubted] += reading.withheld[doubted]
        return reading

    def _is_doubted(self, message: Message) -> bool:
        return self.use_headers and message.authentication.is_doubtful

    def _read_as_given(
        self, messages: Sequence[Message], features: Features, starter_scores: Floats | None = None
    ) -> Reading:
        inputs, trust, by_view = self._inputs(features, starter_scores)
        view_weights = np.zeros(by_view.shape)
        view_weights[:, :MEMORY_VIEW] = (trust * self.weights[EXPERTS])[:, VIEW_EXPERTS[:MEMORY_VIEW]]
        terms, (lowest, highest) = inputs * self.weights, self._held_scores()
        whole = terms.sum(axis=1) - self.caution
        # What is clearly spam as a whole needs no second look.
        suspicion = terms[:, _OF_THE_SOURCE].sum(axis=1) * (whole < highest)
        padding = padding_scores(self._plain_scores, messages, whole, suspicion)
        unaided, remembered = whole + padding, by_view[:, MEMORY_VIEW]
        if self.starter and self.history.unwanted:
            remembered = remembered + memory.mailing_scores(self.own, self.starter, self.history, features)
        # What is remembered holds a message past the cut, but never makes it blatant: the label may have been wrong.
        scores = np.clip(unaided + remembered, np.minimum(unaided, lowest), np.maximum(unaided, highest))
        withheld, priors = np.zeros(len(messages)), inputs[:, STARTER].copy()
        return Reading(inputs, view_weights, padding, unaided, remembered, withheld, priors, scores)

    def _inputs(self, features: Features, starter_scores: Floats | None = None) -> tuple[Floats, Floats, Floats]:
        """The calibration's inputs, what each expert counts for in them, and each view's own score."""
        by_view = self.own.view_scores(*features[:2])
        inputs = np.ones((len(by_view), COLUMNS))
        inputs[:, STARTER] = self.starter_scores(features) if starter_scores is None else starter_scores
        inputs[:, EXPERTS] = np.add.reduceat(by_view, EXPERT_STARTS, axis=1)[:, :FITTED]
        trust = self.temper(inputs, features.sources)
        inputs[:, HISTORY] = [self.history.acquaintance(source) for source in features.sources]
        return inputs, trust, by_view

    def _plain_scores(self, messages: Sequence[Message]) -> Floats:
        """Without padding or corrections."""
        inputs = np.concatenate([self._inputs(features)[0] for features in batches(messages, self.use_headers)])
        return (inputs * self.weights).sum(axis=1) - self.caution

    def cuts(self, false_positive_cost: float, threshold: float | None = None) -> Cuts:
        """`threshold` is a fixed probability that overrides the cut of least cost."""
        if threshold is None:
            spam = math.log(false_positive_cost) + self.caution
            spam = min(spam, max(self.room.lowest_cut, spam - self.room.most_lowered))
        else:
            spam = math.log(threshold / (1 - threshold))
        if not self.starter and not self.tally.spam:  # nothing is known of spam, however low the cut is set
            spam = max(spam, 0.0)
        return Cuts(min(spam, 0.0), spam)

    def assess(self, messages: Sequence[Message], cuts: Cuts) -> list[tuple[float, Judgement]]:
        """Each score, and what it says for a weak label.

        The starter's opinion counts beside the score, because the user's experts cannot drag it with them.
        """
        found = []
        for features, reading in self._readings(messages):
            self._assessed = (messages[0], features, reading) if len(messages) == 1 else None
            priors = reading.priors.tolist()
            for score, prior, source in zip(reading.scores.tolist(), priors, features.sources, strict=True):
                margin = score - cuts.spam
                suspected = margin >= -tuning.NEAR_THE_CUT or (score >= cuts.ham and prior >= 0)
                if margin >= 0:
                    vouched = self.starter is not None and prior >= cuts.spam
                else:
                    vouched = prior < tuning.VOUCHED and bool(source.account) and not self.history.is_unwanted(source)
                found.append((score, Judgement(margin, suspected, vouched)))
        return found

    def is_unsubscribing(self, label: Label, source: Source, starter_score: float) -> bool:
        """Whether this is honest mail that the user has tired of, which says nothing about other senders' mail."""
        return label.spam and bool(source.mailing) and starter_score < 0

    def learn(self, example: Example, *, seen_before: bool = False) -> None:
        """`seen_before`: the message has been learnt already, so its score is no evidence."""
        message, label = example
        assessed, self._assessed = self._assessed, None
        features, reading = assessed[1:] if assessed and assessed[0] is message else next(self._readings([message]))
        inputs, source, sign = reading.inputs, features.sources[0], 1 if label.spam else -1
        self.tally = self.tally.plus(label)
        if self.is_unsubscribing(label, source, inputs[0, STARTER]):
            self.history.unwanted.add(key_of(source.mailing))
            self.force_margin(example, features)
            return
        if not seen_before:
            self.record_scores(inputs, [label])
        if label is not Label.SENT:
            self.history.add(source, label.spam)
        if not label.strength and not seen_before and self.is_personal and sign * reading.scores[0] < -tuning.DOUBT:
            return  # the next fit, which sees the other labels too, says whether to believe it
        (row,) = rows(self.own, *features[:2], VIEW_EXPERTS, FITTED)
        row.step(self.own, sign, self.strength(label.spam))
        self.own.round(row.buckets)
        if self.needs_forcing(label, float(reading.scores[0])):
            self.force_margin(example, features)

    def strength(self, spam: bool) -> float:
        """Each class counts the same in all."""
        return tuning.STRENGTH * (sum(self.counts) + 2) / (2 * self.counts[spam] + 2)

    def record_scores(self, inputs: Floats, labels: Sequence[Label]) -> None:
        """Takes as evidence what was read from messages without knowing their labels."""
        pairs = zip(inputs.tolist(), labels, strict=True)
        if added := [[*row, label.spam] for row, label in pairs if label not in (Label.LEFT_IN_JUNK, Label.SENT)]:
            self.evidence = np.concatenate([self.evidence, np.array(added, np.float16)])[-tuning.EVIDENCE_KEPT :]

    def needs_forcing(self, label: Label, unlearnt_score: float) -> bool:
        """Whether the user has corrected a verdict, so that the message and its near copies must now get the other."""
        if label.correction or label is Label.PRESUMED_RESCUED:
            return True
        return label.certain and self.shortfall(unlearnt_score, label.spam) > tuning.CLEARANCE

    def _held_scores(self) -> tuple[float, float]:
        """Where a correction holds a wanted message, and a spam."""
        cuts = self.cuts(*self.aim)
        return cuts.ham - tuning.CLEARANCE, cuts.spam + tuning.CLEARANCE

    def shortfall(self, score: float, spam: bool) -> float:
        """How far a score is from clearly giving this verdict."""
        lowest, highest = self._held_scores()
        return highest - score if spam else score - lowest

    def force_margin(self, example: Example, features: Features) -> None:
        """Moves a message well past the cut, by features that its like share and other mail does not."""
        message, spam = example.message, example.label.spam
        if not spam and self._is_doubted(message):  # the higher of its two scores stands, so both must come down
            unchecked = message.unchecked()
            self.force_margin(Example(unchecked, example.label), featurise([unchecked], self.use_headers))
        reading = self._read_as_given([message], features)
        if (shortfall := self.shortfall(float(reading.unaided[0] + reading.remembered[0]), spam)) > 0:
            change = shortfall if spam else -shortfall
            by_mailing = self.history.is_unwanted(features.sources[0])
            if not (by_mailing and self.starter and memory.remember_mailing(self.own, self.starter, features, change)):
                memory.remember_text(self.own, features, reading.view_weights[0], change)

    def save(self, path: StrPath, notes: dict[str, int]) -> None:
        """Atomically, and private to the user. `notes` are the caller's, and come back on loading."""
        header = {
            "use_headers": self.use_headers,
            "aim": self.aim,
            "tally": self.tally,
            "kinds": self.history.kinds,
            "calibration": self.weights.tolist(),
            "room": self.room,
            "notes": notes,
        }
        arrays = self.own.sparse().arrays() | self.history.packed() | {"evidence": self.evidence}
        write_model(path, header, arrays)

    @classmethod
    def load(cls, path: StrPath, *, starter: str | None) -> Self:
        header, arrays = read_model(path)
        own = own_model(SparseTable(arrays))
        learner = cls(own, use_headers=header["use_headers"], starter=starter, aim=Aim(*header["aim"]))
        learner.tally = Tally(*header["tally"])
        learner.history = History.unpacked(arrays, header["kinds"])
        learner.evidence = arrays["evidence"].copy()
        learner.weights = np.array(header["calibration"])
        learner.room = Room(*header["room"])
        learner.notes = header["notes"]
        return learner
