"""The message keywords that we read and write, and what they mean. All are in lower case here. Never fails.

None of ours contains "junk", which Thunderbird would read as a verdict.
"""

from collections.abc import Set

from spamfilterd.mailboxes.interface import Flags, Marks

Keywords = Set[str]

FOR_MARK = {Marks.MOVED: "sfd-moved", Marks.RETURNED: "sfd-returned"}

_CLAIM = "sfd-claim-"
_NOT_JUNK = ("$notjunk", "nonjunk", "notjunk")


def claim_by(owner: str) -> str:
    """The keyword with which that installation claims a message."""
    return _CLAIM + owner.lower()


def rival_claims(keywords: Keywords, claim: str) -> set[str]:
    """The claims other than this one."""
    return {keyword for keyword in keywords if keyword.startswith(_CLAIM) and keyword != claim}


def is_marked(keywords: Keywords) -> bool:
    """Whether `mark` was called for the message, which rules out every claim."""
    return not keywords.isdisjoint(FOR_MARK.values())


def is_claimable(keywords: Keywords, claim: str) -> bool:
    return not is_marked(keywords) and not rival_claims(keywords, claim)


def marks_of(keywords: Keywords) -> Marks:
    marks = sum(mark.value for mark, keyword in FOR_MARK.items() if keyword in keywords)
    is_claimed = any(keyword.startswith(_CLAIM) for keyword in keywords)
    return Marks(marks | Marks.MOVED.value if is_claimed else marks)


def with_not_junk(flags: Flags, keywords: Keywords) -> Flags:
    """Adds NOT_JUNK if a keyword says so, even beside $Junk, which Thunderbird leaves behind."""
    return flags if keywords.isdisjoint(_NOT_JUNK) else flags | Flags.NOT_JUNK
