"""Word evidence for the most doubtful messages, always from a model that has not seen their labels."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from spamfilterd.evaluation.contributions import shown_facts, shown_parts, word_totals
from spamfilterd.evaluation.trial import Rows, Trial
from spamfilterd.learning.explanation import explain, strongest_clues
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner
from spamfilterd.learning.refit import refit
from spamfilterd.message.display import printable
from spamfilterd.training.trainer import aim_for, starter_for

EXPLAINED_IN_A_CELL = 250
_WORDS = 12
_CLUES = 12
_SAMPLE = 4000  # messages that a stand-in model is fitted on, or that clues are drawn from


def clues(trial: Trial) -> dict[str, list[tuple[str, float]]]:
    messages = (trial.dataset.items[row].message for row in _spread(np.arange(len(trial.scores))))
    found = strongest_clues(trial.learner, messages, _CLUES)
    return {side: [(printable(word), weight) for word, weight in each] for side, each in found._asdict().items()}


def evidence_by_position(trial: Trial) -> dict[int, dict[str, Any]]:
    """Keyed by position among the judged messages."""
    evidence = {}
    for learner, rows in unknowing_models(trial, _most_doubtful(trial)):
        for row in rows:
            message = trial.dataset.items[row].message
            found = explain(learner, message)
            same = abs(found.score - trial.scores[row]) < 0.01
            evidence[int(trial.rows.searchsorted(row))] = {
                "words": [(word, round(push, 2)) for word, push in word_totals(message, found)[:_WORDS]],
                "facts": [(fact, round(push, 2)) for fact, push in shown_facts(found)],
                "parts": [(name, round(push, 2)) for name, push in shown_parts(found).items()],
                "otherScore": None if same else round(found.score, 2),
            }
    return evidence


def _most_doubtful(trial: Trial) -> Rows:
    """The head of each cell's list: the highest scoring ham and the lowest scoring spam, on each side of the cut."""
    margins = trial.scores - trial.cuts
    cells = defaultdict(list)
    for row in trial.rows[np.argsort(margins[trial.rows], kind="stable")]:
        cells[trial.dataset.items[row].spam, margins[row] >= 0].append(row)
    heads = (rows[:EXPLAINED_IN_A_CELL] if spam else rows[-EXPLAINED_IN_A_CELL:] for (spam, _), rows in cells.items())
    return np.array(sorted(row for head in heads for row in head), np.intp)


def unknowing_models(trial: Trial, rows: Rows) -> Iterator[tuple[Learner, Rows]]:
    """Each row with a model that never learnt it. The final model would only recite what it was told."""
    yield trial.learner, rows[~trial.learnt[rows]]
    learnt, settings = rows[trial.learnt[rows]], trial.settings
    sample = _spread(np.flatnonzero(trial.learnt))
    for half in filter(len, (learnt[::2], learnt[1::2])):
        others = (trial.dataset.items[row] for row in np.setdiff1d(sample, half))
        examples = [Example(item.message, Label.TOLD_SPAM if item.spam else Label.TOLD_HAM) for item in others]
        yield (
            refit(examples, use_headers=settings.use_headers, starter=starter_for(settings), aim=aim_for(settings)),
            half,
        )


def _spread(rows: Rows) -> Rows:
    return rows[np.linspace(0, len(rows), min(len(rows), _SAMPLE), endpoint=False, dtype=np.intp)]
