"""The full fit over the stored examples, and the check that it has not gone wrong.

Importing this imports scikit-learn. It fails only if the starter's file is damaged.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

from spamfilterd.learning.blend import Tally
from spamfilterd.learning.fitting import TrainingSet, fit
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import STRENGTHS, Learner
from spamfilterd.learning.leniency import leniency
from spamfilterd.message.features import BATCH, Features, featurise
from spamfilterd.model.calibration import Evidence
from spamfilterd.model.linear import Floats

STAGES = (0.25, 0.6)  # shares of each class after which a forward pass stops to fit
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
    labels, training, starter_offsets = _read(examples, use_headers, jobs)
    learner.tally, learner.fitted = reduce(Tally.plus, labels, Tally()), len(labels)
    from_starter = np.zeros(len(labels))
    if learner.starter and learner.blend.starter:
        from_starter = learner.blend.starter * (
            training.view_scores(learner.starter.linear).sum(axis=1) - starter_offsets
        )
    if previous is None:
        guide = _forward_pass(learner, training, labels, from_starter)
    else:
        guide = training.view_scores(previous.own)
        learner.evidence = Evidence(previous.evidence.counts.copy())
    learner.own = fit(training, np.ones(len(labels), bool), guide)
    learner.calibration = learner.evidence.calibration()

    scores = learner.calibrated(training.view_scores(learner.own) @ learner.own_shares + from_starter).tolist()
    short = [n for n, label in enumerate(labels) if label.certain and learner.shortfall(scores[n], label.spam) > 0]
    # Corrections come last, so that they have the last word.
    for number in sorted(short, key=lambda n: labels[n].correction)[-MOST_INSISTED:]:
        example = examples[number]
        learner.insist(example, featurise([example.message], use_headers))
    return learner


def is_clearly_worse(
    candidate: Learner, current: Learner, corrections: Sequence[Example], false_positive_cost: float
) -> bool:
    """Whether the candidate gets several more of the user's corrections wrong, at a higher cost."""
    messages = [example.message for example in corrections]
    spam = np.array([example.label.spam for example in corrections], bool)
    new, old = (
        (learner.scores(messages) >= learner.cuts(false_positive_cost).spam) != spam for learner in (candidate, current)
    )
    costs = np.where(spam, 1.0, false_positive_cost)
    return bool(new.sum() - old.sum() >= max(3, len(spam) / 20) and costs @ new > costs @ old)


def _read(examples: Sequence[Example], use_headers: bool, jobs: int) -> tuple[list[Label], TrainingSet, Floats]:
    """Reads the examples once, in this thread, and keeps only their features."""
    labels: list[Label] = []
    batches: list[Features] = []
    starter_offsets = []
    with ThreadPoolExecutor(jobs) as pool:
        for start in range(0, len(examples), 16 * BATCH):
            messages, more = zip(*examples[start : start + 16 * BATCH], strict=True)
            labels += more
            starter_offsets.append([leniency(message, use_headers) for message in messages])
            parts = [messages[at : at + BATCH] for at in range(0, len(messages), BATCH)]
            batches += pool.map(featurise, parts, [use_headers] * len(parts))
    spam = np.array([label.spam for label in labels])
    strengths = np.array([STRENGTHS[label.strength] for label in labels])
    return labels, TrainingSet(batches, spam, strengths), np.concatenate(starter_offsets)


def _forward_pass(learner: Learner, training: TrainingSet, labels: list[Label], from_starter: Floats) -> Floats:
    """Gathers evidence by scoring later mail with fits of earlier mail. Returns the last such fit's view scores."""
    progress = np.zeros(len(labels))
    for rows in (training.spam, ~training.spam):
        progress[rows] = np.linspace(0, 1, rows.sum(), endpoint=False)
    guide = np.random.default_rng(0).random((len(labels), len(learner.own_shares)))
    guide[~training.spam] *= -1
    for stage, following in zip(STAGES, (*STAGES[1:], 1), strict=True):
        guide = training.view_scores(fit(training, progress < stage, guide))
        raw = guide @ learner.own_shares + from_starter
        for number in np.flatnonzero((progress >= stage) & (progress < following)):
            learner.weigh(float(raw[number]), labels[number])
    return guide
