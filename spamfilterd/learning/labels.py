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
    PRESUMED_RESCUED = "presumed-rescued"  # it seems to have come out of Junk, but we did not see it happen
    KEPT = "kept"  # read, and then left in an ordinary folder or trashed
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
        return 2 if self.certain else 1 if self in (Label.ANSWERED, Label.SENT, Label.PRESUMED_RESCUED) else 0

    def overrules(self, earlier: "Label") -> bool:
        """Whether it replaces an earlier label on the same message."""
        return self.strength > earlier.strength or (self.certain and self.spam != earlier.spam)


class Example(NamedTuple):
    message: Message
    label: Label


class Judgement(NamedTuple):
    """What the model made of a message when it came, before any rule."""

    margin: float  # its score less the spam cut
    suspected: bool  # it was taken for spam, so being opened does not make it ham
    vouched: bool = False  # evidence apart from the user's model speaks for it


FAR_ABOVE_CUT = 2.0  # log-odds
NEAR_THE_CUT = 1.0
SETTLING_TIME = 3 * 86400.0  # seconds


def inferred_label(
    *, in_junk: bool, read: bool, trashed: bool, waited: float, judgement: Judgement | None
) -> Label | None:
    """The weak label of a message that the user has not corrected.

    `in_junk` says that we junked it and it is still there. `waited` is the seconds since it was junked, or read, or
    else first seen; it is infinite for mail that was there before we came. Only such mail lacks a `judgement`, and
    only if it was read and kept.
    """
    settled = waited >= SETTLING_TIME
    if in_junk:
        return Label.LEFT_IN_JUNK if settled and judgement and judgement.margin >= FAR_ABOVE_CUT else None
    return Label.KEPT if read and (settled or trashed) and not (judgement and judgement.suspected) else None
