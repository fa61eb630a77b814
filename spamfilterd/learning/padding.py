"""A second look at mail from a suspect source, in case innocent prose has been put before or after its point.

Only the user's own experts can raise that suspicion. On the starter's word alone, a second look junks wanted
newsletters. Nothing here fails.
"""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from spamfilterd.learning import tuning
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats

PASSAGE = 600  # characters


def padding_scores(
    score: Callable[[Sequence[Message]], Floats], messages: Sequence[Message], whole: Floats, suspicion: Floats
) -> Floats:
    """How much higher than `whole` each message scores with its text cut to the start or to the end."""
    extra = np.zeros(len(messages))
    suspects = (suspicion > tuning.SUSPECT_SOURCE).nonzero()[0].tolist()
    if rows := [number for number in suspects if len(messages[number].text) > 2 * PASSAGE]:
        scores = score([cut for row in rows for cut in _shortened(messages[row])])
        extra[rows] = np.maximum(scores.reshape(len(rows), -1).max(axis=1) - whole[rows], 0)
    return extra


def _shortened(message: Message) -> list[Message]:
    texts = message.text[:PASSAGE], (message.ending or message.text)[-PASSAGE:]
    return [replace(message, text=text, ending="") for text in texts]
