"""Claims messages in the selected folder, so that no two installations move the same one. Failures are MailboxError.

This is Burns' one-bit mutual exclusion, with a keyword as each installation's bit: set ours, then look for others.
A claim is won only on seeing it alone, and a winner never withdraws.
"""

import time
from collections.abc import Iterable

from spamfilterd.mailboxes import keywords
from spamfilterd.mailboxes.imap import wire
from spamfilterd.mailboxes.imap.session import Refused, Session

PATIENCE = 2.0  # seconds for a rival to withdraw

_FIRST_PAUSE = 0.02
_STORED_AT_ONCE = 500
_PASSING_FAULTS = ("[OVERQUOTA]", "[SERVERBUG]", "[UNAVAILABLE]", "[INUSE]")  # RFC 5530


def claim(session: Session, uids: Iterable[int], keyword: str) -> set[int]:
    """The UIDs that the owner of this keyword alone may move."""
    before = {uid: state.keywords for uid, state in session.states(uids).items()}
    # A claim from before may have been won, and its move half done, so it is not withdrawn.
    earlier = {uid for uid in before if keyword in before[uid]}
    fresh = {uid for uid in before if uid not in earlier and keywords.is_claimable(before[uid], keyword)}
    set_keyword(session, fresh, keyword)
    won: set[int] = set()
    pending, pause, deadline = earlier | fresh, _FIRST_PAUSE, time.monotonic() + PATIENCE
    while pending:
        session.refresh()
        now = {uid: state.keywords for uid, state in session.states(pending).items()}
        won |= {uid for uid in now if keywords.is_claimable(now[uid], keyword)}
        lost = now.keys() - won
        is_late = time.monotonic() >= deadline
        pending = set() if is_late else {uid for uid in lost if _outranks(keyword, now[uid])}
        set_keyword(session, lost - pending - earlier, keyword, present=False)
        if pending:
            time.sleep(pause)
            pause *= 2
    return won


def set_keyword(session: Session, uids: Iterable[int], keyword: str, *, present: bool = True) -> None:
    """Does nothing where the folder keeps no such keyword. A passing fault is raised, as a rival may not meet it."""
    if session.selected and session.selected.keeps(keyword):
        try:
            for uid_set, _ in wire.uid_sets(uids, _STORED_AT_ONCE):
                session.store(uid_set, keyword, present=present)
        except Refused as error:
            if any(code in str(error) for code in _PASSING_FAULTS):
                raise


def _outranks(keyword: str, found: keywords.Keywords) -> bool:
    """Whether this claim is on the message and the lowest there, so that its rivals are to withdraw."""
    return keyword in found and not keywords.is_marked(found) and keyword < min(keywords.rival_claims(found, keyword))
