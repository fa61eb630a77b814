"""What `explain` has found out about one message."""

from typing import NamedTuple

from spamfilterd.filtering.decision import Decision
from spamfilterd.learning.explanation import Explanation
from spamfilterd.learning.labels import Label
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event


class Findings(NamedTuple):
    message: Message
    decision: Decision
    explanation: Explanation
    label: Label | None
    events: list[Event] | None  # None for a typed text, which has no past
