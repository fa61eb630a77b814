"""Scores messages that are each for another person's model. Nothing here fails."""

from collections.abc import Sequence

from spamfilterd.features.extract import BATCH, featurise
from spamfilterd.learning.learner import Learner
from spamfilterd.message.record import Message


def scores_together(learners: Sequence[Learner], messages: Sequence[Message]) -> list[float]:
    """What each learner's `scores` gives its message. What does not depend on the person is done in batches."""
    scores = [0.0] * len(messages)
    for use_headers in {learner.use_headers for learner in learners}:
        alike = [number for number, learner in enumerate(learners) if learner.use_headers == use_headers]
        for start in range(0, len(alike), BATCH):
            numbers = alike[start : start + BATCH]
            features = featurise([messages[number] for number in numbers], use_headers)
            for row, number in enumerate(numbers):
                scores[number] = float(learners[number].read([messages[number]], features.of_row(row)).scores[0])
    return scores
