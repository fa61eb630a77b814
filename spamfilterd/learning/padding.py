"""A second look at mail from a suspect source, in case innocent prose has been put before or after its point.

Nothing here fails.
"""

from collections.abc import Sequence

import numpy as np

from spamfilterd.learning.leniency import leniency
from spamfilterd.message.features import batches
from spamfilterd.message.features_views import CONTENT, SENDER, TRANSPORT, VIEWS
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats, Linear

SHORTEST_PADDED = 1200  # characters
PASSAGES = (200, 600)  # characters
SUSPECT = (0.0, 2.5)  # log-odds from sender and transport between which the second look comes to count in full
SPAM_LIKE = (-2.0, 0.0)  # likewise, from the passage
MOST_FROM_PASSAGE = 3.0  # log-odds, so that a passage cannot make a message blatant

_IS_CONTENT = np.array([view.expert == CONTENT for view in VIEWS])
_IS_SOURCE = np.array([view.expert in (SENDER, TRANSPORT) for view in VIEWS])


def padding_scores(own: Linear, shares: Floats, messages: Sequence[Message], view_scores: Floats) -> Floats:
    """How much higher each message's start or end scores than its whole text. `view_scores` include `shares`."""
    content, source = (view_scores * _IS_CONTENT).sum(axis=1), (view_scores * _IS_SOURCE).sum(axis=1)
    extra = np.zeros(len(messages))
    suspects = ((source > SUSPECT[0]) & (content < MOST_FROM_PASSAGE)).nonzero()[0].tolist()
    # Honest newsletters end in a footer that reads like spam.
    if rows := [n for n in suspects if len(messages[n].text) > SHORTEST_PADDED and not leniency(messages[n], True)]:
        passages = [passage for row in rows for passage in _ends(messages[row])]
        scores = np.concatenate([own.view_scores(*features) for features in batches(passages, use_headers=False)])
        highest = (scores * shares * _IS_CONTENT).sum(axis=1).reshape(len(rows), -1).max(axis=1)
        gains = np.maximum(np.minimum(highest, MOST_FROM_PASSAGE) - content[rows], 0)
        extra[rows] = gains * np.interp(source[rows], SUSPECT, (0, 1)) * np.interp(highest, SPAM_LIKE, (0, 1))
    return extra


def _ends(message: Message) -> list[Message]:
    texts = [text for size in PASSAGES for text in (message.text[:size], message.text[-size:])]
    return [Message(subject=message.subject, text=text, links=message.links) for text in texts]
