"""What each view and mechanism earns: the streams are replayed without it. These rows compare, and have no target."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from unittest import mock

import numpy as np

from benchmarks.accuracy_rows import Row, judging, replayed
from benchmarks.accuracy_starter import examples
from benchmarks.corpora import text_messages
from spamfilterd.features.views import VIEW_WEIGHTS, VIEWS
from spamfilterd.learning import learner
from spamfilterd.learning.history import History
from spamfilterd.learning.labels import Example, Label
from spamfilterd.message.parse import from_text

WITH_STARTER = ("household", "inbox")


def _sets() -> dict[str, list[Example]]:
    texts = [Example(from_text(text), Label.TOLD_SPAM if spam else Label.TOLD_HAM) for text, spam in text_messages()]
    return {name: examples(name) for name in (*WITH_STARTER, "assassin", "jailhouse")} | {"SMS": texts}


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
            learner, "padding_scores", lambda *each: np.zeros(len(each[1]))
        ),
        "forced margins": mock.patch.object(learner.Learner, "force_margin", lambda *_, **__: None),
    }


def ablation() -> Iterator[Row]:
    sets = _sets()
    for title, removal in _removals().items():
        found = {}
        for name, mail in sets.items():
            with judging(name) if name in WITH_STARTER else nullcontext() as starter, removal:
                found[name] = replayed(mail, starter)
        note = "; ".join(f"{name} {each.one_minus_roca_percent:.4f}, {each.cost:.0f}" for name, each in found.items())
        yield Row(f"without {title}, cost", sum(each.cost for each in found.values()), note=note)
