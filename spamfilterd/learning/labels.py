"""What a message is learnt as, and the table that derives it from what the user did."""

from enum import Enum
from typing import NamedTuple

from spamfilterd.message.record import Message


class Label(Enum):
    """The values are stored, so they never change."""

    MOVED_TO_JUNK = "moved-to-junk"
    RESCUED = "rescued"
    TOLD_SPAM = "told-spam"
    TOLD_HAM = "told-ham"
    ANSWERED = "answered"  # or flagged
    SENT = "sent"
    KEPT = "kept"  # read, and left in an ordinary folder for days
    FOUND_IN_JUNK = "found-in-junk"
    LEFT_IN_JUNK = "left-in-junk"  # junked by us far above the cut; never evidence for the threshold

    @property
    def spam(self) -> bool:
        return self in (Label.MOVED_TO_JUNK, Label.TOLD_SPAM, Label.FOUND_IN_JUNK, Label.LEFT_IN_JUNK)

    @property
    def correction(self) -> bool:
        return self in (Label.MOVED_TO_JUNK, Label.RESCUED)

    @property
    def certain(self) -> bool:
        return self.correction or self in (Label.TOLD_SPAM, Label.TOLD_HAM)

    @property
    def strength(self) -> int:
        """2 certain, 1 strong, 0 weak."""
        return 2 if self.certain else 1 if self in (Label.ANSWERED, Label.SENT) else 0


class Example(NamedTuple):
    message: Message
    label: Label


EXAMPLE_LIMIT = 50_000
FAR_ABOVE_CUT = 2.0  # log-odds
NEAR_THE_CUT = 1.0


def settled_label(*, in_junk: bool, read: bool, margin: float | None, suspected: bool) -> Label | None:
    """The weak label of a message that has been left where it is for days.

    `margin` is its score less the spam cut when it arrived, None if we never judged it. `suspected` says that the
    user's own model took it for spam: some people open spam and leave it. That counts only near the cut,
    because the wanted mail that looked a little like spam is the most worth learning.
    """
    if in_junk:
        return Label.LEFT_IN_JUNK if margin is not None and margin >= FAR_ABOVE_CUT else None
    opened_spam = suspected and (margin is None or margin >= -NEAR_THE_CUT)
    return Label.KEPT if read and not opened_spam else None
