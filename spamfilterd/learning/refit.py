"""The full fit over the stored examples.

Importing this imports scikit-learn. It fails only if the starter's file is damaged.
"""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple

import numpy as np

from spamfilterd.learning.blend import Tally
from spamfilterd.learning.fitting import Mask, TrainingSet, fit
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import STRENGTH, Learner
from spamfilterd.learning.leniency import leniency
from spamfilterd.message.features import BATCH, Features, featurise
from spamfilterd.message.features_views import VIEWS
from spamfilterd.model.calibration import Evidence
from spamfilterd.model.linear import Floats

DOUBT = 1.0  # log-odds on the wrong side from which a weak label may be set aside
MOST_DOUBTED = 0.2  # of a class
MOST_INSISTED = 500


def refit(
    examples: Sequence[Example],
    *,
    use_headers: bool,
    starter: str | None,
    previous: Learner | None = None,
    jobs: int = 1,
) -> Learner:
    """Takes examples in arrival order. `previous` has already learnt them, and hands on its evidence."""
    learner = Learner.fresh(use_headers=use_headers, starter=starter)
    if not len(examples):
        return learner
    labels, senders, training, leniencies = _read(examples, use_headers, jobs)
    learner.tally, learner.fitted = reduce(Tally.plus, labels, Tally()), len(labels)
    from_starter = np.zeros(len(labels))
    if learner.starter and learner.blend.starter:
        from_starter = learner.blend.starter * (training.view_scores(learner.starter.linear).sum(axis=1) - leniencies)

    guide = _out_of_fold(training) if previous is None else training.view_scores(previous.own)
    raw = guide @ learner.own_shares + from_starter
    doubted = _doubted(raw, training.spam, _open_to_doubt(labels, senders), already_learnt=previous is not None)
    if previous is not None:
        learner.evidence = Evidence(previous.evidence.counts.copy())
    elif not doubted.any():  # or else errors and wrong labels cannot be told apart
        for score, label in zip(raw.tolist(), labels, strict=True):
            learner.weigh(score, label)
    learner.own = fit(training, ~doubted, guide)
    learner.calibration = learner.evidence.calibration()

    scores = learner.calibrated(training.view_scores(learner.own) @ learner.own_shares + from_starter).tolist()
    short = [n for n, label in enumerate(labels) if label.certain and learner.shortfall(scores[n], label.spam) > 0]
    # Corrections come last, so that they have the last word.
    for number in sorted(short, key=lambda n: labels[n].correction)[-MOST_INSISTED:]:
        example = examples[number]
        learner.insist(example, featurise([example.message], use_headers))
    return learner


class _Reading(NamedTuple):
    labels: list[Label]
    senders: list[str]
    training: TrainingSet
    leniencies: Floats


def _read(examples: Sequence[Example], use_headers: bool, jobs: int) -> _Reading:
    """Reads the examples once, in this thread, and keeps only their features."""
    labels: list[Label] = []
    senders: list[str] = []
    features: list[Features] = []
    leniencies = []
    with ThreadPoolExecutor(jobs) as pool:
        for start in range(0, len(examples), 16 * BATCH):
            messages, more = zip(*examples[start : start + 16 * BATCH], strict=True)
            labels += more
            senders += [message.sender for message in messages]
            leniencies.append([leniency(message, use_headers) for message in messages])
            parts = [messages[at : at + BATCH] for at in range(0, len(messages), BATCH)]
            features += pool.map(featurise, parts, [use_headers] * len(parts))
    spam = np.array([label.spam for label in labels])
    return _Reading(
        labels, senders, TrainingSet(features, spam, np.full(len(spam), STRENGTH)), np.concatenate(leniencies)
    )


def _out_of_fold(training: TrainingSet) -> Floats:
    """Each example's view scores from a fit of the other half. Halves alternate, so a regular sender is in both."""
    odd = np.where(training.spam, training.spam.cumsum(), (~training.spam).cumsum()) % 2 == 1
    # A random working set: the hardest examples would be the wrong labels.
    unguided = np.random.default_rng(0).standard_normal((len(odd), len(VIEWS)))
    from_odd, from_even = (training.view_scores(fit(training, half, unguided)) for half in (odd, ~odd))
    return np.where(odd[:, None], from_even, from_odd)


def _open_to_doubt(labels: list[Label], senders: list[str]) -> Mask:
    """Weak labels, but for kept mail from a regular sender who is seldom in Junk."""
    seen = Counter(zip(senders, (label.spam for label in labels), strict=True))
    regular = {sender for sender in senders if seen[sender, False] > 1 + 3 * seen[sender, True]}
    pairs = zip(labels, senders, strict=True)
    return np.array([label.strength == 0 and (label.spam or sender not in regular) for label, sender in pairs])


def _doubted(scores: Floats, spam: Mask, weak: Mask, already_learnt: bool) -> Mask:
    """The weak labels that are probably wrong, such as opened spam among the kept mail.

    Half of a class's wrong labels lie beyond the other class's median, so their number tells how many to doubt: none
    in a clean mailbox, whose most spam-like wanted mail is the most worth learning. A model that has already learnt
    the examples disagrees only with those that were doubted before.
    """
    doubted = np.zeros_like(spam)
    for rows, margins in ((spam, scores), (~spam, -scores)):
        if rows.all():
            break
        suspects = np.flatnonzero(rows & weak & (margins < -DOUBT))
        count = len(suspects) if already_learnt else 3 * np.sum(margins[suspects] < np.median(margins[~rows]))
        worst_first = suspects[np.argsort(margins[suspects], kind="stable")]
        doubted[worst_first[: min(count, int(MOST_DOUBTED * rows.sum()))]] = True
    return doubted
