"""The likeliest wanted mail in Junk, by the scores that it got before it was learnt."""

import time
from typing import NamedTuple

from spamfilterd.evaluation.trial import Trial
from spamfilterd.filtering.decision import probability
from spamfilterd.learning.labels import Label
from spamfilterd.message.display import printable
from spamfilterd.store.store import Store

SHOWN = 25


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
    suspects: dict[bytes, Suspect] = {}
    dataset = trial.dataset
    stored = zip(dataset.identities or (), dataset.labels or (), dataset.items, trial.scores.tolist(), strict=True)
    for identity, label, item, score in stored:
        if label is Label.FOUND_IN_JUNK:
            suspects[identity] = Suspect(score, item.message.subject, item.message.sender, "found there")
    for move in store.journal.standing():
        if (event := store.events.numbered(move.event)) and event.score is not None:
            story = f"junked on {time.strftime('%F', time.localtime(move.at))} in {move.account}"
            story += f", by {event.rule}" if event.rule else ""
            suspects[event.identity] = Suspect(event.score, event.subject, event.sender, story, event.id)
    likeliest = sorted(suspects.values(), key=lambda suspect: suspect.score)[:SHOWN]
    return [each._replace(subject=printable(each.subject), sender=printable(each.sender)) for each in likeliest]
