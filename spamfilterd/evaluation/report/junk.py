"""The likeliest wanted mail in Junk, by scores that did not know its label."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamfilterd.evaluation.report.evidence import unknowing_models
from spamfilterd.evaluation.trial import Trial
from spamfilterd.filtering.decision import probability
from spamfilterd.learning.labels import Label
from spamfilterd.message.display import printable
from spamfilterd.store.store import Store

SHOWN = 25
LATEST_FOUND = 2000


class Suspect(NamedTuple):
    score: float
    subject: str
    sender: str
    story: str
    event: int | None = None  # what `undo` takes

    @property
    def probability(self) -> float:
        return probability(self.score)


def likeliest_wanted(store: Store, trial: Trial) -> list[Suspect]:
    """What we junked and nobody has confirmed, and what we found there."""
    suspects = dict(_found_in_junk(trial))
    for move in store.journal.standing():
        if (event := store.events.numbered(move.event)) and event.score is not None:
            story = f"junked on {time.strftime('%F', time.localtime(move.at))} in {move.account}"
            story += f", by {event.rule}" if event.rule else ""
            suspects[event.identity] = Suspect(event.score, event.subject, event.sender, story, event.id)
    likeliest = sorted(suspects.values(), key=lambda suspect: suspect.score)[:SHOWN]
    return [each._replace(subject=printable(each.subject), sender=printable(each.sender)) for each in likeliest]


def _found_in_junk(trial: Trial) -> Iterator[tuple[bytes, Suspect]]:
    """Not by the replay's scores, or the earliest spam would head the list for having met an empty model."""
    items, identities = trial.dataset.items, trial.dataset.identities or []
    found = np.flatnonzero([label is Label.FOUND_IN_JUNK for label in trial.dataset.labels or []])
    for learner, rows in unknowing_models(trial, found[-LATEST_FOUND:]):
        messages = [items[row].message for row in rows]
        for row, message, score in zip(rows, messages, learner.scores(messages).tolist(), strict=True):
            yield identities[row], Suspect(score, message.subject, message.sender, "found there")
