"""The full fit over the stored examples. Any number will do, of one class or none.

It fails only if the starter's file is damaged.
"""

import random
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from spamfilterd.features.extract import BATCH, BUCKETS, Features, Featuriser, featurise
from spamfilterd.features.views import FITTED, VIEW_EXPERTS
from spamfilterd.learning import tuning
from spamfilterd.learning.history import key_of
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import COLUMNS, EXPERTS, HISTORY, STARTER, Aim, Learner, Tally, own_model
from spamfilterd.model.linear import Floats, unweighted_table
from spamfilterd.model.logistic import Row, rows
from spamfilterd.model.sparse_table import Table

MOST_FORCED = 500  # messages that are moved past the cut after a fit, which bounds its time


def refit(
    examples: Sequence[Example],
    *,
    use_headers: bool,
    starter: str | None,
    aim: Aim = Aim(),  # noqa: B008
    previous: Learner | None = None,
    jobs: int = 1,
    featuriser: Featuriser = featurise,
) -> Learner:
    """Takes examples in arrival order. `previous` has already learnt them, and hands on its evidence."""
    learner = Learner.fresh(use_headers=use_headers, starter=starter, aim=aim)
    learner.featuriser = featuriser
    if not len(examples):
        return learner
    labels, senders, batches = _read(examples, learner, jobs)
    learner.tally = reduce(Tally.plus, labels, Tally())
    learner.own = own_model(_unweighted_table(batches, len(labels)))
    sources = [source for batch in batches for source in batch.sources]
    inputs = np.ones((len(labels), COLUMNS))
    inputs[:, STARTER] = np.concatenate([learner.starter_scores(batch) for batch in batches])

    fitted, unsubscribed = [], []
    for number, (label, source) in enumerate(zip(labels, sources, strict=True)):
        inputs[number, HISTORY] = learner.history.acquaintance(source)
        if learner.is_unsubscribing(label, source, inputs[number, STARTER]):
            learner.history.unwanted.add(key_of(source.mailing))
            unsubscribed.append(number)
            continue
        fitted.append(number)
        if label is not Label.SENT:
            learner.history.add(source, label.spam)

    all_rows = [row for batch in batches for row in rows(learner.own, *batch[:2], VIEW_EXPERTS, FITTED)]
    doubted = _fit_experts(learner, all_rows, labels, _open_to_doubt(labels, senders), fitted, inputs)
    learner.temper(inputs, sources)
    if previous is not None:
        learner.evidence = previous.evidence
    elif not doubted:  # or else errors and wrong labels cannot be told apart
        learner.record_scores(inputs[fitted], [labels[number] for number in fitted])
    learner.calibrate()
    _force_margins(learner, examples, labels, unsubscribed[-MOST_FORCED:], inputs)
    return learner


def _read(examples: Sequence[Example], learner: Learner, jobs: int) -> tuple[list[Label], list[str], list[Features]]:
    """Reads the examples once, in this thread, and keeps only their features."""
    labels: list[Label] = []
    senders: list[str] = []
    features: list[Features] = []
    with ThreadPoolExecutor(jobs) as pool:
        for start in range(0, len(examples), 16 * BATCH):
            messages, more = zip(*examples[start : start + 16 * BATCH], strict=True)
            labels += more
            senders += [message.sender for message in messages]
            parts = [messages[at : at + BATCH] for at in range(0, len(messages), BATCH)]
            features += (pool.map if jobs > 1 else map)(learner.featuriser, parts, [learner.use_headers] * len(parts))
    return labels, senders, features


def _open_to_doubt(labels: Sequence[Label], senders: Sequence[str]) -> list[bool]:
    """Weak labels, but for kept mail from a regular sender who is seldom in Junk."""
    seen = Counter(zip(senders, (label.spam for label in labels), strict=True))
    regular = {sender for sender in senders if seen[sender, False] > 2 * (1 + seen[sender, True])}
    pairs = zip(labels, senders, strict=True)
    return [label.strength == 0 and (label.spam or sender not in regular) for label, sender in pairs]


def _unweighted_table(batches: Sequence[Features], total: int) -> Table:
    containing = np.zeros(BUCKETS, np.int32)
    for batch in batches:
        np.add.at(containing, batch.buckets, np.int32(1))
    return unweighted_table(containing, total, tuning.IDF_FLOOR)


def _fit_experts(
    learner: Learner,
    all_rows: Sequence[Row],
    labels: Sequence[Label],
    doubtful: Sequence[bool],
    numbers: list[int],
    inputs: Floats,
) -> set[int]:
    """Fits these examples, and returns those that were set aside as probably wrong.

    It fills in the experts' columns of `inputs` with each example's scores less its own part in them.
    """
    own, order, chance = learner.own, list(numbers), random.Random(0)
    strengths, spam = (learner.strength(False), learner.strength(True)), np.array([label.spam for label in labels])
    doubted: set[int] = set()
    for remaining in reversed(range(tuning.PASSES)):
        chance.shuffle(order)
        if not remaining and learner.is_personal:
            doubted = _doubted(inputs @ learner.weights, spam, np.array(doubtful)).intersection(order)
            order.sort(key=lambda number: number not in doubted)  # out first, so that the others settle without them
        for number in order:
            is_spam = labels[number].spam
            strength = 0.0 if number in doubted else strengths[is_spam]
            inputs[number, EXPERTS] = all_rows[number].step(own, 1 if is_spam else -1, strength)
        order = [number for number in order if any(all_rows[number].duals)]
    own.round()
    return doubted


def _doubted(scores: Floats, spam: NDArray[np.bool_], doubtful: NDArray[np.bool_]) -> set[int]:
    """The weak labels that are probably wrong, such as opened spam among the kept mail.

    A third or more of a class's wrong labels lie beyond the other class's median, so their number tells how many to
    doubt: none in a clean mailbox, whose hardest examples are the most worth learning.
    """
    doubted: set[int] = set()
    for side, margins in ((spam, scores), (~spam, -scores)):
        suspects = np.flatnonzero(side & doubtful & (margins < -tuning.DOUBT))
        count = 3 * np.sum(margins[suspects] < np.median(margins[~side]))
        doubted.update(suspects[np.argsort(margins[suspects], kind="stable")][:count].tolist())
    return doubted


def _force_margins(
    learner: Learner,
    examples: Sequence[Example],
    labels: Sequence[Label],
    unsubscribed: Sequence[int],
    inputs: Floats,
) -> None:
    """Holds what the user said, where the fit alone does not. Corrections come last, to have the last word."""
    estimates = (inputs @ learner.weights - learner.caution).tolist()  # each without the example's own part
    short = [number for number, label in enumerate(labels) if learner.needs_forcing(label, estimates[number])]
    chosen = {*unsubscribed, *sorted(short, key=lambda number: labels[number].correction)[-MOST_FORCED:]}
    for number in sorted(chosen, key=lambda number: (labels[number].correction, number)):
        example = examples[number]
        learner.force_margin(example, featurise([example.message], learner.use_headers))
