"""Moves messages out of the selected folder: by MOVE (RFC 6851), or by COPY and UID EXPUNGE (RFC 4315).

A source is removed only once the server has named its copy. After a MailboxError a message may be in both folders.
"""

import contextlib
from collections.abc import Iterable

from spamfilterd.mailboxes.imap import wire
from spamfilterd.mailboxes.imap.session import Refused, Session
from spamfilterd.mailboxes.interface import Flags, HalfMoved

_MOVED_AT_ONCE = 100


def move(session: Session, uids: Iterable[int], target: str) -> dict[int, str | None]:
    moved: dict[int, str | None] = {}
    # Moving a message that is gone succeeds silently on some servers, and fails the whole set on others.
    before = session.states(uids)
    for uid_set, members in wire.uid_sets(before, _MOVED_AT_ONCE):
        if "MOVE" in session.capabilities:
            copies = session.transfer("MOVE", uid_set, members, target)
            if len(copies) < len(members):
                left = session.search(f"UID {uid_set}")
                moved |= {uid: None for uid in members if uid not in left and not copies}
        else:
            copies = session.transfer("COPY", uid_set, members, target)
            try:
                remove(session, {uid: before[uid] for uid in copies})
            except Refused as error:
                raise HalfMoved(str(error)) from error
            if len(copies) < len(members) and session.search(f"UID {uid_set}"):
                raise HalfMoved("the server did not confirm a copy, so the original stays; try again later")
        moved |= copies
    return moved


def remove(session: Session, messages: dict[int, wire.State]) -> None:
    """Without UIDPLUS they stay marked \\Deleted, until the user's client expunges them."""
    for uid_set, members in wire.uid_sets(messages, _MOVED_AT_ONCE):
        session.store(uid_set, "\\Deleted", present=True)
        if "UIDPLUS" not in session.capabilities:
            continue
        try:
            session.expunge(uid_set)
            if session.search(f"UID {uid_set}"):
                raise Refused("the server keeps the source of a moved message; check this user's right to delete")
        except Refused:
            for undone, _ in wire.uid_sets(
                (uid for uid in members if Flags.DELETED not in messages[uid].flags), len(members)
            ):
                with contextlib.suppress(Refused):
                    session.store(undone, "\\Deleted", present=False)
            raise


def refuses_expunge(session: Session, next_uid: int) -> bool:
    """Some servers advertise UIDPLUS and refuse UID EXPUNGE. Trying a UID that is not in use finds out harmlessly."""
    try:
        session.expunge(str(min(next_uid + 1_000_000, 2**32 - 1)))
    except Refused:
        return True
    return False
