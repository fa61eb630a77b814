"""One logged-in IMAP connection: its commands, its selected folder and IDLE. Folder names are the server's own.

A NO or BAD raises Refused and leaves the session usable. Any other MailboxError ends it.
It has no way to send EXPUNGE without UIDs, or CLOSE, which would destroy mail that other clients marked \\Deleted.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from imapclient import IMAPClient

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.imap import login, wire
from spamfilterd.mailboxes.roles import INBOX

_SEARCH_WINDOW = 50_000
_FLAGS_AT_ONCE = 5000


class Refused(MailboxError):
    """The server said NO or BAD."""


class Dropped(MailboxError):
    """The server hung up."""


class Selected(NamedTuple):
    """A folder as it was when it was selected."""

    name: str
    validity: int
    next_uid: int
    size: int
    permanent_flags: frozenset[str]  # in lower case

    def keeps(self, keyword: str) -> bool:
        """Whether the keyword can be stored here (RFC 3501 7.1)."""
        return not self.permanent_flags.isdisjoint((keyword, "\\*"))


class Session:
    def __init__(self, account: Account) -> None:
        self.host = account.host or ""
        self._client = login.log_in(account)
        self._imap = self._client._imap
        self._reader = wire.Reader(self._client.socket())
        self._imap.read, self._imap.readline = self._reader.read, self._reader.readline
        # Names go back to the server byte for byte, even those that are not valid modified UTF-7.
        self._client.folder_encode = False
        self._imap._encoding = "latin-1"
        self._idle_tag: bytes | None = None
        self.idle_since = 0.0
        self.selected: Selected | None = None
        self.has_new_mail = False  # the server announced some in the inbox
        try:
            with self.command("list its abilities") as client:
                self.capabilities = {name.decode("latin-1") for name in client.capabilities()}
        except MailboxError:
            self.close()
            raise

    @contextlib.contextmanager
    def command(self, purpose: str) -> Iterator[IMAPClient]:
        """Lends the client, out of IDLE."""
        with self._translated(purpose):
            self._end_idle()
            try:
                yield self._client
            finally:
                self._take_notices()

    def select(self, name: str, *, writable: bool) -> Selected:
        with self.command("open a folder") as client:
            self.selected = None
            said = client.select_folder(name, readonly=not writable)
            validity, next_uid, count = said[b"UIDVALIDITY"], said.get(b"UIDNEXT"), said[b"EXISTS"]
            permanent = frozenset(flag.decode("latin-1").lower() for flag in said.get(b"PERMANENTFLAGS", ()))
        if next_uid is None:  # old servers leave it out
            next_uid = max(self.search("*") if count else [], default=0) + 1
        self.selected = Selected(name, validity, next_uid, count, permanent)
        return self.selected

    def status(self, name: str) -> tuple[int, int | None]:
        """UIDVALIDITY and UIDNEXT of a folder that is not selected."""
        with self.command("tell a folder's status") as client:
            said = client.folder_status(name, ["UIDVALIDITY", "UIDNEXT"])
            return said[b"UIDVALIDITY"], said.get(b"UIDNEXT")

    def refresh(self) -> None:
        """Lets the server bring our view of the selected folder up to date."""
        with self.command("report changes"):
            self._check(*self._imap.noop())

    def search(self, criteria: str) -> list[int]:
        with self.command("search"):
            lines = self._check(*self._imap.uid("SEARCH", criteria))
            return [int(uid) for line in lines if line for uid in line.partition(b"(")[0].split()]

    def all_uids(self, count: int) -> list[int]:
        """In windows of sequence numbers, however sparse the UIDs are.

        An expunge shifts messages down, so going from the top can show one twice but never skips one.
        """
        if count <= _SEARCH_WINDOW:
            return self.search("ALL")
        tops = range(count, 0, -_SEARCH_WINDOW)
        windows = [f"{max(1, top - _SEARCH_WINDOW + 1)}:{'*' if top == count else top}" for top in tops]
        return sorted({uid for window in windows for uid in self.search(window)})

    def fetch(self, uid_set: str, items: str) -> dict[int, wire.Attributes]:
        """Whatever the server sends. It answers NO if a single message is gone or unreadable, so that is no error."""
        with self.command("send messages"):
            try:
                _, replies = self._imap.uid("FETCH", uid_set, f"(UID {items})")
            except IMAPClient.AbortError:
                raise
            except IMAPClient.Error:
                replies = []
            replies = [*replies, *self._imap.untagged_responses.pop("FETCH", [])]
            return wire.parse_fetch(reply for reply in replies if reply)

    def states(self, uids: Iterable[int]) -> dict[int, wire.State]:
        """The flags and keywords of those that are still there."""
        found: dict[int, wire.State] = {}
        for uid_set, members in wire.uid_sets(uids, _FLAGS_AT_ONCE):
            fetched = self.fetch(uid_set, "FLAGS")
            told = {uid: state for uid in members if uid in fetched and (state := fetched[uid].state)}
            # Silence about a message does not prove that it is gone.
            if len(told) < len(members) and set(self.search(f"UID {uid_set}")).intersection(members) - told.keys():
                raise MailboxError("the server holds back the flags of a message; try again later")
            found |= told
        return found

    def transfer(self, verb: str, uid_set: str, uids: list[int], target: str) -> dict[int, str]:
        """MOVE or COPY. Returns the new keys that the server tells."""
        with self.command(f"{verb.lower()} mail") as client:
            (client.move if verb == "MOVE" else client.copy)(uid_set, target)
            return wire.parse_copyuid(self._imap.response("COPYUID")[1], uids)

    def store(self, uid_set: str, flag: str, *, present: bool) -> None:
        with self.command(f"{'set' if present else 'clear'} the flag {flag}") as client:
            (client.add_flags if present else client.remove_flags)(uid_set, [flag], silent=True)

    def expunge(self, uid_set: str) -> None:
        with self.command("remove the source of a move") as client:
            client.uid_expunge(uid_set)

    def fileno(self) -> int:
        return int(self._client.socket().fileno())

    def idle(self) -> bool:
        """Enters IDLE (RFC 2177) or stays in it, and tells without waiting whether the folder changed.

        The next command ends it.
        """
        with self._translated("wait for mail"):
            if self._idle_tag is None:
                tag = self._imap._command("IDLE")
                while self._imap._get_response() is not None:  # notices may come before the go-ahead
                    self._imap._check_bye()
                    if self._imap.tagged_commands[tag]:
                        raise IMAPClient.Error(self._imap.tagged_commands.pop(tag)[1][0])
                self._idle_tag, self.idle_since = tag, time.monotonic()
            while self._reader.has_line():
                self._imap._get_response()
                self._imap._check_bye()
            return self._take_notices()

    @property
    def is_idle(self) -> bool:
        return self._idle_tag is not None

    def close(self) -> None:
        """Says goodbye without waiting for an answer, which a dead server would never give."""
        with contextlib.suppress(OSError):
            self._client.socket().setblocking(False)
            self._client.socket().send(b"DONE\r\n" * self.is_idle + b"bye LOGOUT\r\n")
        login.hang_up(self._client)

    def _end_idle(self) -> None:
        tag, self._idle_tag = self._idle_tag, None
        if tag is not None:
            if self._imap.tagged_commands[tag] is None:  # some servers end it by themselves
                self._imap.send(b"DONE\r\n")
            self._imap._command_complete("IDLE", tag)
            self._take_notices()

    def _take_notices(self) -> bool:
        """Empties imaplib's store of untagged replies, which would grow for ever. True if one tells of a change."""
        notices = self._imap.untagged_responses
        self._imap.untagged_responses = {"BYE": notices["BYE"]} if "BYE" in notices else {}
        if self.selected is None:
            return False
        if any(int(validity) != self.selected.validity for validity in notices.get("UIDVALIDITY", [])):
            login.hang_up(self._client)
            raise MailboxError(f"{self.host} renumbered an open folder; it is read again on the next connection")
        self.has_new_mail |= "EXISTS" in notices and self.selected.name == INBOX
        return any(kind in notices for kind in ("EXISTS", "EXPUNGE", "FETCH"))

    def _check(self, result: str, lines: list[bytes]) -> list[bytes]:
        if result != "OK":
            raise IMAPClient.Error(lines[-1])
        return lines

    @contextlib.contextmanager
    def _translated(self, purpose: str) -> Iterator[None]:
        try:
            yield
        except IMAPClient.ReadOnlyError as error:
            raise MailboxError(f"{self.host} lets this user only read the folder; check its rights") from error
        except (OSError, IMAPClient.AbortError) as error:
            login.hang_up(self._client)
            if isinstance(error, TimeoutError):
                raise MailboxError(f"{self.host} stopped answering; check the network") from error
            cause = login.server_text(error)
            raise Dropped(f"lost the connection to {self.host} ({cause}); check the network") from error
        except IMAPClient.Error as error:
            said = login.server_text(error)
            raise Refused(f"{self.host} refused to {purpose} ({said}); {_advice(said)}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:  # imapclient trusts a reply's shape
            login.hang_up(self._client)
            raise MailboxError(f"{self.host} gave a garbled answer when asked to {purpose}; try again") from error


def _advice(said: str) -> str:
    if "OVERQUOTA" in said:
        return "free some space in the account"
    if "not connected" in said:
        return "check that the token is for this `user`, and that IMAP is enabled for the account"
    return "if it lasts, check the account in a mail client"
