"""One logged-in IMAP connection: its commands, its selected folder and IDLE. Folder names are the server's own.

A NO or BAD raises Refused, or Paused if it is a throttle, and leaves the session usable. Other failures end it.
It has no way to send EXPUNGE without UIDs, or CLOSE, which would destroy mail that other clients marked \\Deleted.
"""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from imapclient import IMAPClient

from spamfilterd import __version__
from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.imap import budgets, login, wire
from spamfilterd.mailboxes.imap.internals import Internals
from spamfilterd.mailboxes.interface import Ledger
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
    def __init__(self, account: Account, ledger: Ledger | None = None) -> None:
        self.host = account.host or ""
        self.ledger = budgets.AccountLedger(account, ledger)
        self.downloads = budgets.ByteBudget(self.host, self.ledger)
        self.has_new_mail = False  # the server announced some in the inbox
        self._account = account
        self.connect()

    def connect(self) -> None:
        """Logs in, at first or after Dropped."""
        self._client = login.log_in(self._account, self.ledger)
        self._client.folder_encode = False  # names go back as they came, even if they are not valid modified UTF-7
        self._reader = wire.Reader(self._client.socket(), self.downloads.count)
        self._internals = Internals(self._client)
        self._internals.take_over_stream(self._reader)
        self._idle_tag: bytes | None = None
        self.selected: Selected | None = None
        try:
            with self.command("list its abilities") as client:
                self.capabilities = {name.decode("latin-1") for name in client.capabilities()}
            if "ID" in self.capabilities:  # RFC 2971; 163.com and 126.com refuse SELECT without it
                with contextlib.suppress(Refused), self.command("take our name"):
                    self._internals.run("ID", f'("name" "spamfilterd" "version" "{__version__}")')
            with self.command("list its namespaces") as client:
                self.namespaces = client.namespace() if "NAMESPACE" in self.capabilities else ((), (), ())
        except MailboxError:
            self.close()
            raise

    @contextlib.contextmanager
    def command(self, purpose: str, *, writing: bool = False) -> Iterator[IMAPClient]:
        """Lends the client, out of IDLE."""
        with self._translated(purpose, writing=writing):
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

    def status(self, name: str) -> wire.Status | None:
        """Of a folder that is not selected."""
        with self.command("tell a folder's status"):
            self._internals.run("STATUS", wire.quoted(name), wire.STATUS_ITEMS)
            return next(iter(wire.parse_statuses(self._internals.take("STATUS")).values()), None)

    def statuses(self) -> dict[str, wire.Status]:
        """Of every folder, by LIST-STATUS (RFC 5819)."""
        with self.command("tell the folders' status"):
            self._internals.run("LIST", '""', '"*"', f"RETURN (STATUS {wire.STATUS_ITEMS})")
            return wire.parse_statuses(self._internals.take("STATUS"))

    def refresh(self) -> None:
        """Lets the server bring our view of the selected folder up to date."""
        with self.command("report changes"):
            self._internals.run("NOOP")

    def search(self, criteria: str) -> list[int]:
        try:
            with self.command("search"):
                self._internals.run("UID", "SEARCH", criteria)
                return [int(uid) for line in self._internals.take("SEARCH") for uid in line.partition(b"(")[0].split()]
        except Refused as error:
            # Proton Bridge's answer in an empty folder. To a window of sequence numbers it would not prove that.
            if "no such message" in str(error) and not criteria[0].isdigit():
                return []
            raise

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
                self._internals.run("UID", "FETCH", uid_set, f"(UID {items})")
            except IMAPClient.Error as error:
                if isinstance(error, IMAPClient.AbortError) or budgets.throttle_in(self.host, login.server_text(error)):
                    raise
            return wire.parse_fetch(self._internals.take("FETCH"))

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
        with self.command(f"{verb.lower()} mail", writing=True) as client:
            (client.move if verb == "MOVE" else client.copy)(uid_set, target)
            return wire.parse_copyuid(self._internals.take("COPYUID"), uids)

    def store(self, uid_set: str, flag: str, *, present: bool) -> None:
        with self.command(f"{'set' if present else 'clear'} the flag {flag}", writing=True) as client:
            (client.add_flags if present else client.remove_flags)(uid_set, [flag], silent=True)

    def expunge(self, uid_set: str) -> None:
        with self.command("remove the source of a move", writing=True) as client:
            client.uid_expunge(uid_set)

    def fileno(self) -> int:
        return int(self._client.socket().fileno())

    def idle(self) -> bool:
        """Enters IDLE (RFC 2177) or stays in it, and tells without waiting whether the folder changed.

        The next command ends it.
        """
        with self._translated("wait for mail"):
            if self._idle_tag is None:
                self._idle_tag = self._internals.start_idle()
            while self._reader.has_line():
                self._internals.read_reply()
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
        self.downloads.close()

    def _end_idle(self) -> None:
        tag, self._idle_tag = self._idle_tag, None
        if tag is not None:
            self._internals.end_idle(tag)
            self._take_notices()

    def _take_notices(self) -> bool:
        """Takes the untagged replies that no command has used. True if one tells of a change."""
        notices = self._internals.take_all()
        if self.selected is None:
            return False
        if any(int(validity) != self.selected.validity for validity in notices.get("UIDVALIDITY", [])):
            login.hang_up(self._client)
            raise MailboxError(f"{self.host} renumbered an open folder; it is read again on the next connection")
        self.has_new_mail |= "EXISTS" in notices and self.selected.name == INBOX
        return any(kind in notices for kind in ("EXISTS", "EXPUNGE", "FETCH"))

    @contextlib.contextmanager
    def _translated(self, purpose: str, *, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except IMAPClient.ReadOnlyError as error:
            raise MailboxError(f"{self.host} lets this user only read the folder; check its rights") from error
        except (OSError, IMAPClient.AbortError) as error:
            login.hang_up(self._client)
            if isinstance(error, TimeoutError):
                raise MailboxError(f"{self.host} stopped answering; check the network") from error
            cause = login.server_text(error)
            dropped = Dropped(f"lost the connection to {self.host} ({cause}); check the network")
            raise budgets.throttle_in(self.host, cause) or dropped from error
        except IMAPClient.Error as error:
            said = login.server_text(error)
            refused = Refused(f"{self.host} refused to {purpose} ({said}); {_advice(said)}")
            raise budgets.throttle_in(self.host, said, writing=writing) or refused from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:  # imapclient trusts a reply's shape
            login.hang_up(self._client)
            raise MailboxError(f"{self.host} gave a garbled answer when asked to {purpose}; try again") from error


def _advice(said: str) -> str:
    if "OVERQUOTA" in said:
        return "free some space in the account"
    if "not connected" in said:
        return "check that the token is for this `user`, and that IMAP is enabled for the account"
    return "if it lasts, check the account in a mail client"
