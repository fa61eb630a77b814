"""Decides which folders a watching connection looks at, so that an idle account costs under 30 commands a minute.

Each poll asks about Junk and Unsure, and about other folders in turn. When one of those two has lost a message, it asks
about all folders, to find where that went. LIST-STATUS (RFC 5819) tells of all at once, but its answer is long, so a
large account gets it less often. Every failure is a MailboxError.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from time import monotonic
from typing import NamedTuple

from spamfilterd.config import Account
from spamfilterd.mailboxes import roles
from spamfilterd.mailboxes.imap.selection import Cursor, Selector
from spamfilterd.mailboxes.imap.session import Refused, Session
from spamfilterd.mailboxes.imap.wire import Status
from spamfilterd.mailboxes.interface import Flags, Folder, Role

SMALL_ACCOUNT = 30  # folders; so many are listed at every poll, and all read at the start of a connection
LISTING_SECONDS = 0.6  # between two listings of a larger account, for each folder
TURNS_A_MINUTE = 6  # commands for folders other than the inbox, Junk and Unsure
ACTIVE_FOR = 3600.0  # a folder that changed this lately has more turns, as watched ones, Sent and Trash do
RELIST_EVERY = 600.0  # for special-use flags, where LIST-STATUS shows whether names have changed
FLAGS_EVERY = 60.0  # between two routine looks at flags that STATUS gives no reason for

_MOST_TURNS_SAVED = 3
_COMMANDS_TO_READ_KEYS = 3
_QUIET_TURN = 3  # every third turn goes to a quiet folder
_WATCHED_WEIGHT = 4


class Poller:
    def __init__(self, account: Account, session: Session, selector: Selector) -> None:
        self._account, self._session, self._selector = account, session, selector
        self._has_list_status = "LIST-STATUS" in session.capabilities
        self._folders: list[Folder] = []
        self._targets: list[str] = []  # Junk and Unsure
        self._unread: set[str] = set()  # quiet folders whose first reading on this connection is put off
        self._resting: set[str] = set()
        self._listed_names: set[str] = set()
        self._looked_at: dict[str, float] = {}
        self._changed_at: dict[str, float] = {}
        self._swept_at = self._relisted_at = -math.inf
        self._polled_at = monotonic()
        self._turns_left, self._turns_taken = 0.0, 0
        self.statuses: dict[str, Status | None] = {}  # the last answers; None if the server did not tell

    def poll(self, cursors: Mapping[str, Cursor]) -> list[Folder]:
        """Lists the folders if that is due, and finds those that may have arrivals beyond their cursors."""
        is_first = not self._folders
        pause = LISTING_SECONDS * len(self._folders) if len(self._folders) > SMALL_ACCOUNT else 0.0
        told = self._sweep() if monotonic() >= self._swept_at + pause else set()
        folders = self._assign_roles()
        if [name for name in self._targets if self._has_lost_a_message(name, is_told=name in told)]:
            told = self._sweep()
            folders = self._assign_roles()
            self._unread.clear()
            for name in [name for name in folders if name in cursors and name not in told]:
                self.ask(name)
        elif is_first:
            self._unread.update(list(chain(*self._by_need(folders)))[SMALL_ACCOUNT:])
        else:
            self._unread.difference_update(cursors)
            self._take_turns({name: folders[name] for name in folders if name not in told or name in self._unread})
        self._resting = {name for name in folders if self._is_unchanged(name, cursors.get(name))}
        return self._folders

    def may_skip(self, folder: str) -> bool:
        """Whether the last poll saw no reason to look for arrivals there. For Junk and Unsure, only once."""
        is_resting = folder in self._resting
        if folder in self._targets:
            self._resting.discard(folder)
        return is_resting

    def doubt(self, folder: str) -> None:
        """Keys were missed there, so it may have been renumbered since it was last asked about."""
        self._resting.discard(folder)

    def ask(self, folder: str) -> Status | None:
        self._looked_at[folder] = monotonic()
        self._record(folder, self._selector.status(folder))
        return self.statuses[folder]

    def _is_unchanged(self, folder: str, cursor: Cursor | None) -> bool:
        if cursor is None:
            return folder in self._unread
        if status := self.statuses.get(folder):
            return status.validity == cursor.validity and status.next_uid <= cursor.next_uid
        return folder not in self.statuses

    def _assign_roles(self) -> dict[str, Role]:
        """The folders that are polled."""
        self._folders = roles.assign(self._selector.list.flags, self._account.junk, self._account.unsure)
        folders = dict(folder for folder in self._folders if folder.role not in (Role.INBOX, Role.IGNORED))
        junk = [name for name, role in folders.items() if role is Role.JUNK]
        self._targets = [name for name in junk if name.rpartition("/")[0] not in junk]
        self._targets += [name for name, role in folders.items() if role is Role.UNSURE]
        return folders

    def _sweep(self) -> set[str]:
        """Lists the folders. Returns those whose status came with that."""
        self._swept_at = now = monotonic()
        try:
            statuses = self._selector.statuses() if self._has_list_status else {}
        except Refused:
            statuses, self._has_list_status = {}, False
        if not statuses or statuses.keys() != self._listed_names or now >= self._relisted_at + RELIST_EVERY:
            self._selector.relist()
            self._listed_names, self._relisted_at = set(statuses), now
        told = {name: statuses[native] for name, native in self._selector.list.native.items() if native in statuses}
        for name, status in told.items():
            self._record(name, status)
        return set(told)

    def _record(self, folder: str, status: Status | None) -> None:
        if self.statuses.get(folder, status) != status:
            self._changed_at[folder] = monotonic()
            self._unread.discard(folder)
        self.statuses[folder] = status

    def _has_lost_a_message(self, folder: str, *, is_told: bool) -> bool:
        """Since the last poll, even of another connection."""
        if not (status := self.statuses[folder] if is_told else self.ask(folder)):
            return False
        ledger, names = self._session.ledger, (f"next_uid:{folder}", f"messages:{folder}")
        next_uid, messages = map(ledger.get, names)
        arrived = max(0, status.next_uid - next_uid)
        # Some servers skip UIDs, so where it matters the arrivals are counted.
        if next_uid and messages <= status.messages < messages + arrived and self._selector.select(folder):
            arrived = sum(next_uid <= uid < status.next_uid for uid in self._session.search(f"UID {next_uid}:*"))
        for name, value in zip(names, (status.next_uid, status.messages), strict=True):
            ledger.put(name, value)
        return bool(next_uid) and status.messages < messages + arrived

    def _take_turns(self, folders: Mapping[str, Role]) -> None:
        """Looks at as many folders as the time since the last poll has earned."""
        now = monotonic()
        earned = (now - self._polled_at) / 60 * TURNS_A_MINUTE / max(1, len(self._targets))
        self._turns_left, self._polled_at = min(_MOST_TURNS_SAVED, self._turns_left + earned), now
        active, quiet = self._by_need(folders)
        while (active or quiet) and self._turns_left >= 1:
            self._turns_taken += 1
            name = (quiet if quiet and (not active or self._turns_taken % _QUIET_TURN == 0) else active).pop(0)
            if name in self._unread:
                self._unread.remove(name)
                self._looked_at[name] = now
                self._turns_left -= _COMMANDS_TO_READ_KEYS
            else:
                self.ask(name)
                self._turns_left -= 1

    def _by_need(self, folders: Mapping[str, Role]) -> tuple[list[str], list[str]]:
        """The active folders other than Junk and Unsure, and the quiet ones, each with the most overdue first."""
        now, watched = monotonic(), set(roles.watched(self._folders, self._account.watch))

        def waited(name: str) -> float:
            return (now - self._looked_at.get(name, -math.inf)) * (_WATCHED_WEIGHT if name in watched else 1)

        active: list[str] = []
        quiet: list[str] = []
        for name in sorted((name for name in folders if name not in self._targets), key=waited, reverse=True):
            has_changed = now < self._changed_at.get(name, -math.inf) + ACTIVE_FOR
            (active if has_changed or name in watched or folders[name] is not Role.ORDINARY else quiet).append(name)
        return active, quiet


class _Answer(NamedTuple):
    asked: frozenset[str]
    flags: dict[str, Flags]
    status: Status | None
    at: float


class RoutineFlags:
    """Remembers the flags that are asked for at every pass. Folders with an unchanged status take turns to be read."""

    def __init__(self) -> None:
        self._answers: dict[str, _Answer] = {}
        self._turn_at = -math.inf

    def recall(self, folder: str, keys: Sequence[str], status: Status | None) -> dict[str, Flags] | None:
        last, now = self._answers.get(folder), monotonic()
        if not last or last.status != status or not last.asked.issuperset(keys):
            return None
        if now >= self._turn_at + FLAGS_EVERY and now >= last.at + FLAGS_EVERY * len(self._answers):
            self._turn_at = now
            return None
        return {key: last.flags[key] for key in keys if key in last.flags}

    def record(self, folder: str, keys: Sequence[str], status: Status | None, flags: dict[str, Flags]) -> None:
        self._answers[folder] = _Answer(frozenset(keys), dict(flags), status, monotonic())
