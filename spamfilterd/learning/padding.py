"""A second look at mail from a suspect source, in case innocent prose has been put before or after its point.

Nothing here fails.
"""

from collections.abc import Sequence

import numpy as np

from spamfilterd.features.extract import batches
from spamfilterd.features.views import SPELLING, VIEW_EXPERTS
from spamfilterd.learning import tuning
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats, Linear

PASSAGE = 600  # characters

_IS_CONTENT = VIEW_EXPERTS <= SPELLING


def padding_scores(own: Linear, view_weights: Floats, messages: Sequence[Message], view_scores: Floats) -> Floats:
    """How much higher each message's start or end scores than its whole text."""
    weighted = view_scores * view_weights
    content, source = (weighted * _IS_CONTENT).sum(axis=1), (weighted * ~_IS_CONTENT).sum(axis=1)
    extra = np.zeros(len(messages))
    suspects = ((source > tuning.SUSPECT_SOURCE) & (content < source)).nonzero()[0].tolist()
    if rows := [number for number in suspects if len(messages[number].text) > 2 * PASSAGE]:
        passages = [passage for row in rows for passage in _ends(messages[row])]
        scores = np.concatenate([own.view_scores(*features[:2]) for features in batches(passages, use_headers=False)])
        highest = (scores * view_weights[rows].repeat(2, axis=0) * _IS_CONTENT).sum(axis=1).reshape(-1, 2).max(axis=1)
        extra[rows] = np.maximum(highest - content[rows], 0)
    return extra


def _ends(message: Message) -> list[Message]:
    texts = message.text[:PASSAGE], (message.ending or message.text)[-PASSAGE:]
    return [Message(subject=message.subject, text=text, links=message.links) for text in texts]
