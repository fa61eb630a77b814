"""The mailbox interface on an IMAP server. A key is UIDVALIDITY:UID. Every failure is a MailboxError."""

import contextlib
import selectors
import socket
import time
from collections.abc import Iterable, Iterator, Sequence

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes import keywords, roles, sync_traces
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.imap import claims, contents, moves, wire
from spamfilterd.mailboxes.imap.polling import Poller, RoutineFlags
from spamfilterd.mailboxes.imap.selection import Cursor, Selector
from spamfilterd.mailboxes.imap.session import Dropped, Refused, Selected, Session
from spamfilterd.mailboxes.interface import Fetched, Flags, Folder, Ledger, Marks, Paused, require_writable
from spamfilterd.mailboxes.roles import INBOX
from spamfilterd.message.limits import READ_LIMIT

IDLE_RENEWAL = 60.0  # also how soon a silently dead connection is put to the test
POLL_INTERVAL = 10.0  # where there is no IDLE

_FETCHED_AT_ONCE = 64
_DATED_AT_ONCE = 5000
_MOST_DROPS_IN_A_ROW = 20
_WHOLE = f"FLAGS INTERNALDATE BODY.PEEK[]<0.{READ_LIMIT}>"


class ImapMailbox:
    def __init__(self, account: Account, *, read_only: bool, watch: bool, ledger: Ledger | None) -> None:
        self._account = account
        self._read_only = read_only
        self._watch = watch
        self._session = Session(account, ledger)
        self._use_idle = watch and "IDLE" in self._session.capabilities
        self._cursors: dict[str, Cursor] = {}
        self._refuses_expunge: bool | None = None
        self._contents = contents.RecentContents()
        self._drops = 0
        self._polled = time.monotonic()
        try:
            self._selector = Selector(self._session, read_only=read_only)
        except MailboxError:
            self._session.close()
            raise
        self._poller = Poller(account, self._session, self._selector)
        self._routine_flags = RoutineFlags()
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)

    def folders(self) -> list[Folder]:
        if self._watch:
            return self._poller.poll(self._cursors)
        return roles.assign(self._selector.relist().flags, self._account.junk, self._account.unsure)

    def junk_folder(self, *, create: bool) -> str:
        name = roles.junk_choices(self._selector.relist().flags, self._account.junk, self._account.unsure)[0]
        return self.junk_folder(create=False) if create and self._create(name) else name

    def unsure_folder(self, *, create: bool) -> str | None:
        unsure = self._account.unsure
        name = unsure and roles.unsure_target(self._selector.relist().flags, self._account.junk, unsure)
        return self.unsure_folder(create=False) if name and create and self._create(name) else name

    def cannot_move(self) -> str | None:
        if "MOVE" in self._session.capabilities:
            return None
        if "UIDPLUS" not in self._session.capabilities:
            lack = "has neither MOVE nor UIDPLUS"
        else:
            if self._refuses_expunge is None and not self._read_only:
                self._refuses_expunge = moves.refuses_expunge(self._session, self._selector.inbox().next_uid)
            if not self._refuses_expunge:
                return None
            lack = "has no MOVE and refuses UID EXPUNGE"
        return (
            f"{self._account.host} {lack}, so a move could destroy other mail that is marked as deleted; "
            "upgrade the server, or filter a Maildir that mbsync keeps in step with it"
        )

    def keeps_marks(self) -> bool:
        # EXAMINE tells no permanent flags. SELECT clears \Recent, which matters least in Junk.
        junk = self._selector.native(self.junk_folder(create=False)) if self._read_only else None
        selected = self._session.select(junk or INBOX, writable=True) if self._read_only else self._selector.inbox()
        return selected.keeps(keywords.FOR_MARK[Marks.MOVED])

    def changed_at(self, folder: str) -> float | None:
        return None

    def keys(self, folder: str) -> list[str]:
        self._cursors.pop(folder, None)
        selected = self._selector.select(folder)
        if not selected:
            return []
        uids = self._session.all_uids(selected.size)
        self._set_cursor(folder, selected.validity, selected.next_uid)
        return _keys(selected, uids)

    def newest(self, folder: str, keys: Sequence[str], count: int) -> list[str]:
        """Dates are costly to fetch for a whole folder, so only the messages that entered it last are compared."""
        selected = self._selector.enter(folder)
        if not selected:
            return []
        candidates = sorted(_uids(selected, keys), reverse=True)[: max(2 * count, _DATED_AT_ONCE)]
        dated = []
        for uid_set, members in wire.uid_sets(candidates, _DATED_AT_ONCE):
            fetched = self._session.fetch(uid_set, "INTERNALDATE")
            dated += [(fetched[uid].arrived if uid in fetched else 0.0, uid) for uid in members]
        return _keys(selected, [uid for _, uid in sorted(dated, reverse=True)[:count]])

    def arrivals(self, folder: str) -> list[str] | None:
        if self._poller.may_skip(folder):
            return []
        cursor = self._cursors.pop(folder, None)
        if cursor is None:
            return None
        validity, first = cursor
        if folder != INBOX and (status := self._poller.ask(folder)) and status[:2] == cursor:
            self._cursors[folder] = cursor
            return []
        selected = self._selector.enter(folder, refresh=True)
        if not selected or selected.validity != validity:
            return None
        if folder == INBOX:
            self._session.has_new_mail, self._polled = False, time.monotonic()
        # N:* names the last message even if its UID is below N (RFC 3501 6.4.8).
        uids = [uid for uid in self._session.search(f"UID {first}:*") if uid >= first]
        self._set_cursor(folder, validity, max(first, selected.next_uid, max(uids, default=0) + 1))
        return _keys(selected, uids)

    def flags(self, folder: str, keys: Sequence[str], *, routine: bool = False) -> dict[str, Flags]:
        is_recalled, status = routine and self._watch and folder != INBOX, self._poller.statuses.get(folder)
        if is_recalled and (known := self._routine_flags.recall(folder, keys, status)) is not None:
            return known
        selected = self._selector.enter(folder, refresh=not routine) if keys else None
        found = {}
        if selected:
            states = self._session.states(_uids(selected, keys))
            found = {_key(selected, uid): state.flags for uid, state in states.items()}
        if len(found) < len(keys):
            self._poller.doubt(folder)
        if is_recalled:
            self._routine_flags.record(folder, keys, status, found)
        return found

    def fetch(self, folder: str, keys: Sequence[str], *, history: bool = False) -> Iterator[Fetched]:
        for start in range(0, len(keys), _FETCHED_AT_ONCE):
            self._session.downloads.check(history=history)
            batch = keys[start : start + _FETCHED_AT_ONCE]
            fetched = self._fetch_some(folder, batch)
            missing = [key for key in batch if key not in fetched]
            for key in self.flags(folder, missing):
                fetched |= self._fetch_some(folder, [key])
            yield from (fetched[key] for key in batch if key in fetched)

    def mark(self, folder: str, keys: Sequence[str], mark: Marks) -> None:
        require_writable(self._read_only)
        if keys and (selected := self._selector.enter(folder, writable=True)):
            for one in mark:
                claims.set_keyword(self._session, _uids(selected, keys), keywords.FOR_MARK[one])

    def claim(self, folder: str, keys: Sequence[str], owner: str) -> list[str]:
        require_writable(self._read_only)
        selected = self._selector.enter(folder, refresh=True, writable=True) if keys else None
        if not selected:
            return []
        won = set(_keys(selected, claims.claim(self._session, _uids(selected, keys), keywords.claim_by(owner))))
        return [key for key in keys if key in won]

    def move(self, folder: str, keys: Sequence[str], target: str) -> dict[str, str | None]:
        require_writable(self._read_only)
        if reason := self.cannot_move():
            raise MailboxError(reason)
        native = self._selector.native(target)
        if native is None:
            raise MailboxError(f'the folder "{one_line(target)}" does not exist, so nothing was moved; create it')
        known = self._contents_of(folder, keys) if folder != target else {}
        movable = [key for key, content in known.items() if not content.placeholder]
        selected = self._selector.enter(folder, refresh=True, writable=True) if movable else None
        if not selected:
            return {}
        told = moves.move(self._session, _uids(selected, movable), native)
        moved = {_key(selected, uid): new_key for uid, new_key in told.items()}
        if len(moved) < 2:
            return moved
        copies: dict[str, contents.Content] = {}
        with contextlib.suppress(Refused, Paused):  # the mail has moved, even if its new keys stay unknown
            copies = self._contents_of(target, [new_key for new_key in moved.values() if new_key])
        return contents.pair_by_content(moved, known, copies)

    def finish_move(self, folder: str, key: str) -> None:
        require_writable(self._read_only)
        if selected := self._selector.enter(folder, refresh=True, writable=True):
            moves.remove(self._session, self._session.states(_uids(selected, [key])))

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        with selectors.PollSelector() as selector:
            selector.register(self._woken, selectors.EVENT_READ)
            while True:
                self._selector.inbox()
                changed, due = self._listen()
                if changed or self._session.has_new_mail:
                    self._session.has_new_mail = False
                    return True
                if self._session.is_idle:
                    selector.register(self._session.fileno(), selectors.EVENT_READ)
                ready = [key.fileobj for key, _ in selector.select(min(deadline, due) - time.monotonic())]
                if self._session.is_idle:
                    selector.unregister(self._session.fileno())
                if self._woken in ready:
                    self._woken.recv(4096)
                    return False
                if time.monotonic() >= deadline:
                    return False

    def wake(self) -> None:
        with contextlib.suppress(OSError):  # closed, or already woken many times
            self._waker.send(b"!")

    def close(self) -> None:
        self._session.close()
        self._woken.close()
        self._waker.close()

    def _create(self, folder: str) -> bool:
        """Creates and subscribes it. False if it was there already."""
        if self._selector.is_listed(folder):
            return False
        require_writable(self._read_only)
        native = self._selector.list.name_for_new(folder)
        try:
            with self._session.command(f'create the folder "{one_line(folder)}"', writing=True) as client:
                client.create_folder(native)
        except Refused:
            self._selector.relist()
            if not self._selector.is_listed(folder):  # or another client was quicker
                raise
        with contextlib.suppress(Refused), self._session.command("subscribe") as client:
            client.subscribe_folder(native)
        return True

    def _listen(self) -> tuple[bool, float]:
        """Whether the inbox changed, and when to ask the server again. IDLE is only a hint, so it is asked anyway."""
        interval = IDLE_RENEWAL if self._use_idle else POLL_INTERVAL
        if time.monotonic() >= self._polled + interval:
            self._session.refresh()
            self._polled = time.monotonic()
        changed = False
        if self._use_idle and not self._session.has_new_mail:
            try:
                changed = self._session.idle()
            except Refused:
                self._use_idle, interval = False, POLL_INTERVAL
        return changed, self._polled + interval

    def _contents_of(self, folder: str, keys: Sequence[str]) -> dict[str, contents.Content]:
        """Fetches those that were not fetched lately. Gone and unreadable messages are left out."""
        known = {key: content for key in keys if (content := self._contents.get(folder, key))}
        fetched = self.fetch(folder, [key for key in keys if key not in known])
        return known | {message.key: contents.content_of(message) for message in fetched}

    def _fetch_some(self, folder: str, keys: Sequence[str]) -> dict[str, Fetched]:
        selected = self._selector.enter(folder, refresh=True)  # or Cyrus sends a message that another client expunged
        found: dict[str, Fetched] = {}
        if not selected:
            return found
        try:
            for uid_set, _ in wire.uid_sets(_uids(selected, keys), len(keys)):
                for uid, message in self._session.fetch(uid_set, _WHOLE).items():
                    if message.raw and message.state:
                        key = _key(selected, uid)
                        found[key] = Fetched(
                            key,
                            message.state.flags,
                            message.arrived,
                            message.raw,
                            placeholder=sync_traces.is_placeholder(message.raw),
                            marks=keywords.marks_of(message.state.keywords),
                            synced=sync_traces.has_sync_header(message.raw),
                        )
                        self._contents.add(folder, found[key])
            self._drops = 0
        except Dropped:
            # Dovecot hangs up on a message that it cannot read, which must not block the others for ever.
            self._drops += 1
            if self._drops > _MOST_DROPS_IN_A_ROW:
                raise
            self._session.connect()
            self._session.has_new_mail = True
        return found

    def _set_cursor(self, folder: str, validity: int, next_uid: int) -> None:
        self._cursors[folder] = Cursor(validity, next_uid)
        if folder == INBOX:
            self._selector.inbox_seen = Cursor(validity, next_uid)


def _uids(selected: Selected, keys: Sequence[str]) -> list[int]:
    """A key of another UIDVALIDITY names nothing."""
    parts = (key.partition(":") for key in keys)
    validity = str(selected.validity)
    return [int(uid) for of, _, uid in parts if of == validity and uid.isdecimal() and 0 < int(uid) < 2**32]


def _key(selected: Selected, uid: int) -> str:
    return f"{selected.validity}:{uid}"


def _keys(selected: Selected, uids: Iterable[int]) -> list[str]:
    return [_key(selected, uid) for uid in uids]
