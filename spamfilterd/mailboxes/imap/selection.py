"""Keeps the list of folders, and selects them by our names. Every failure is a MailboxError.

The inbox stays selected between calls, for IDLE and a quick answer to new mail. Other folders are selected afresh
at each use, because the user may have renamed or deleted them.
"""

import contextlib
from typing import NamedTuple

from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.imap.folders import FolderList
from spamfilterd.mailboxes.imap.session import Refused, Selected, Session
from spamfilterd.mailboxes.imap.wire import Status
from spamfilterd.mailboxes.roles import INBOX, holds_mail

_NOT_FOR_US = ("[NONEXISTENT]", "[NOPERM]")  # RFC 5530


class Cursor(NamedTuple):
    """How far a folder has been read."""

    validity: int
    next_uid: int  # the first that would be an arrival


class Selector:
    def __init__(self, session: Session, *, read_only: bool) -> None:
        self._session, self._read_only = session, read_only
        self.list = FolderList(session)
        self.inbox_seen: Cursor | None = None  # what need not be announced as new mail

    def enter(self, folder: str, *, refresh: bool = False, writable: bool = False) -> Selected | None:
        """Makes it the selected folder. None if it has vanished."""
        selected = self._session.selected
        if folder != INBOX or not selected or selected.name != INBOX:
            return self.select(folder, writable=writable)
        if refresh:
            self._session.refresh()
        return selected

    def inbox(self) -> Selected:
        selected = self.enter(INBOX)
        assert selected
        return selected

    def select(self, folder: str, *, writable: bool = False) -> Selected | None:
        """As `enter`, but also selects the inbox afresh."""
        if folder == INBOX:
            selected = self._session.select(INBOX, writable=not self._read_only)
            seen, self.inbox_seen = self.inbox_seen, Cursor(selected.validity, selected.next_uid)
            # No server announces what came while another folder was selected.
            self._session.has_new_mail |= seen not in (None, self.inbox_seen)
            return selected
        native = self.native(folder)
        try:
            return self._session.select(native, writable=writable) if native else None
        except Refused as error:
            self.relist()
            if self.is_listed(folder) and not any(code in str(error) for code in _NOT_FOR_US):
                raise Refused(f'"{one_line(folder)}": {error}') from error
            return None

    def status(self, folder: str) -> Status | None:
        """None if the server does not tell."""
        self._leave_other_folder()
        with contextlib.suppress(Refused):
            if native := self.native(folder):
                return self._session.status(native)
        return None

    def statuses(self) -> dict[str, Status]:
        """Of all folders, by the server's names, with one command. Raises Refused unless it has LIST-STATUS."""
        self._leave_other_folder()
        return self._session.statuses()

    def native(self, folder: str) -> str | None:
        """The server's name for a folder that exists."""
        if not self.is_listed(folder):
            self.relist()
        return self.list.native[folder] if self.is_listed(folder) else None

    def is_listed(self, folder: str) -> bool:
        return folder in self.list.flags and holds_mail(self.list.flags[folder])

    def relist(self) -> FolderList:
        self._leave_other_folder()
        self.list = FolderList(self._session)
        return self.list

    def _leave_other_folder(self) -> None:
        """Dovecot hangs up if the selected folder was deleted, and STATUS on it may be stale (RFC 3501 6.3.10)."""
        if self._session.selected:
            self.inbox()
