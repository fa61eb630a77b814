"""Scores messages that are each for another person's model. Nothing here fails."""

from collections import defaultdict
from collections.abc import Sequence

from spamfilterd.features.extract import BATCH, featurise
from spamfilterd.learning.learner import Learner
from spamfilterd.message.record import Message


def scores_together(learners: Sequence[Learner], messages: Sequence[Message]) -> list[float]:
    """What each learner's `scores` gives its message. What does not depend on the person is done in batches."""
    scores, groups = [0.0] * len(messages), defaultdict(list)
    for number, learner in enumerate(learners):
        groups[learner.use_headers, id(learner.starter)].append(number)
    for (use_headers, _), alike in groups.items():
        for start in range(0, len(alike), BATCH):
            numbers = alike[start : start + BATCH]
            features = featurise([messages[number] for number in numbers], use_headers)
            priors = learners[numbers[0]].starter_scores(features)
            for row, number in enumerate(numbers):
                reading = learners[number].read([messages[number]], features.of_row(row), priors[row : row + 1])
                scores[number] = float(reading.scores[0])
    return scores
