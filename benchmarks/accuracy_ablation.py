"""What each view and mechanism earns: the streams are replayed without it. These rows compare, and have no target."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from unittest import mock

import numpy as np

from benchmarks.accuracy_rows import Row, judging, replayed
from benchmarks.accuracy_starter import examples
from spamfilterd.features.views import VIEW_WEIGHTS, VIEWS
from spamfilterd.learning import learner
from spamfilterd.learning.history import History

# How many messages of each are replayed, and whether with a starter.
SETS = {"household": (None, True), "inbox": (None, True), "assassin": (2500, False), "jailhouse": (None, False)}


def _removals() -> dict[str, AbstractContextManager]:
    found: dict[str, AbstractContextManager] = {"nothing": nullcontext()}
    for number, view in enumerate(VIEWS[:-1]):
        weights = tuple(weight * (other != number) for other, weight in enumerate(VIEW_WEIGHTS))
        found[f"view {view.name}"] = mock.patch.object(learner, "VIEW_WEIGHTS", weights)
    return found | {
        "the starter": mock.patch.object(learner.Learner, "starter_scores", lambda _, each: np.zeros(len(each.sizes))),
        "history with the sender": mock.patch.object(History, "acquaintance", lambda *_: 0.0),
        "familiarity": mock.patch.object(History, "familiarity", lambda *_: 1.0),
        "calibration": mock.patch.object(learner.Learner, "calibrate", lambda _: None),
        "the second look for padding": mock.patch.object(
            learner, "padding_scores", lambda *each: np.zeros(len(each[2]))
        ),
        "forced margins": mock.patch.object(learner.Learner, "force_margin", lambda *_, **__: None),
    }


def ablation() -> Iterator[Row]:
    for title, removal in _removals().items():
        found = {}
        for name, (count, with_starter) in SETS.items():
            with judging(name) if with_starter else nullcontext() as starter, removal:
                found[name] = replayed(examples(name)[:count], starter)
        note = "; ".join(f"{name} {each.one_minus_roca_percent:.3f}, {each.cost:.0f}" for name, each in found.items())
        yield Row(f"without {title}, cost", sum(each.cost for each in found.values()), note=note)
