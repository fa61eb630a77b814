"""What a message is learnt as, and the table that derives it from what the user did."""

from enum import Enum
from functools import cached_property
from typing import NamedTuple

from spamfilterd.learning import tuning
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
    VOUCHED = "vouched"  # unread, but from a sender of good standing
    FOUND_IN_JUNK = "found-in-junk"
    LEFT_IN_JUNK = "left-in-junk"  # junked by us beyond doubt; never evidence for the calibration

    @cached_property
    def spam(self) -> bool:
        return self in (Label.MOVED_TO_JUNK, Label.TOLD_SPAM, Label.FOUND_IN_JUNK, Label.LEFT_IN_JUNK)

    @cached_property
    def correction(self) -> bool:
        return self in (Label.MOVED_TO_JUNK, Label.RESCUED)

    @cached_property
    def certain(self) -> bool:
        return self.correction or self in (Label.TOLD_SPAM, Label.TOLD_HAM)

    @cached_property
    def strength(self) -> int:
        """2 certain, 1 strong, 0 weak."""
        return 2 if self.certain else 1 if self in (Label.ANSWERED, Label.SENT, Label.PRESUMED_RESCUED) else 0

    def overrules(self, earlier: Label) -> bool:
        """Whether it replaces an earlier label on the same message."""
        return self.strength > earlier.strength or (self.certain and self.spam != earlier.spam)


class Example(NamedTuple):
    message: Message
    label: Label


class Judgement(NamedTuple):
    """What the model made of a message when it came, before any rule."""

    margin: float  # its score less the spam cut
    suspected: bool  # it looked like spam, so being opened and trashed does not make it ham
    vouched: bool = False  # evidence apart from the user's model speaks for the side of the cut that it fell on


SETTLING_TIME = 86400.0  # seconds in which the user may still drag a message, before it earns a weak label
JUNK_SETTLING_TIME = 3 * SETTLING_TIME  # Junk is looked at less often


def inferred_label(
    *, in_junk: bool, read: bool, trashed: bool, waited: float, judgement: Judgement | None
) -> Label | None:
    """The weak label of a message that the user has not corrected.

    `in_junk` says that we junked it and it is still there. `waited` is the seconds since it was junked, or read, or
    else first seen; it is infinite for mail that was there before we came. Only such mail lacks a `judgement`, and
    only if it was read and kept.
    """
    if in_junk:
        sure = judgement is not None and judgement.margin >= (0 if judgement.vouched else tuning.FAR_ABOVE_CUT)
        return Label.LEFT_IN_JUNK if sure and waited >= JUNK_SETTLING_TIME else None
    if not trashed and waited < SETTLING_TIME:
        return None
    if judgement is None:
        return Label.KEPT if read else None
    # Some people open spam. Keeping a message says more than trashing it, so then only a score near the cut counts.
    if judgement.suspected and (trashed or judgement.margin >= -tuning.NEAR_THE_CUT):
        return None
    return Label.KEPT if read else Label.VOUCHED if judgement.vouched else None
