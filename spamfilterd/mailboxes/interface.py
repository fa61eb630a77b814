"""What the sync knows of a mailbox. Every method raises MailboxError, with cause and fix, and nothing else.

Nothing here alters, flags or deletes a message, except that a move removes its source and a mark may be a keyword.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, IntFlag
from typing import NamedTuple, Protocol

from spamfilterd.errors import MailboxError


class Role(Enum):
    INBOX = "inbox"
    ORDINARY = "ordinary"
    ARCHIVE_OF_ALL = "all"  # Gmail's All Mail: ordinary, but it also shows what other folders hold
    JUNK = "junk"  # also its subfolders, and any other folder that is clearly for spam
    UNSURE = "unsure"  # the folder that the account's `unsure` names
    SENT = "sent"
    TRASH = "trash"
    IGNORED = "ignored"  # drafts, outboxes and virtual folders


class Flags(IntFlag):
    SEEN = 1
    ANSWERED = 2
    FLAGGED = 4
    DELETED = 8
    DRAFT = 16
    NOT_JUNK = 32  # the keyword $NotJunk, NonJunk or NotJunk


class Marks(IntFlag):
    """What installations note on a message. It follows the message from folder to folder."""

    MOVED = 1  # one claimed it for a move to Junk, or saw it rescued
    RETURNED = 2  # one moved it back


NO_MARKS = Marks(0)


class Paused(MailboxError):
    """Nothing is wrong with the message or folder: ask again after `until`. The server may have hung up."""

    def __init__(self, text: str, until: float) -> None:
        super().__init__(text)
        self.until = until  # seconds since the epoch


class OverBudget(Paused):
    """Today's share of downloads for old mail is used up. The connection stays usable, for new mail."""


class HalfMoved(MailboxError):
    """A move failed after it had made a copy, so a message may be in both folders."""


class LoginRefused(MailboxError):
    """The secret is no good. Trying it again soon could get the user's address banned."""


class Ledger(Protocol):
    """Named integers that outlive the process. One that was never put is 0."""

    def get(self, name: str) -> int: ...

    def put(self, name: str, value: int) -> None: ...


class Folder(NamedTuple):
    name: str  # Unicode, levels joined by "/", no namespace prefix; the inbox is "INBOX"
    role: Role


class Fetched(NamedTuple):
    key: str
    flags: Flags
    arrived: float  # INTERNALDATE or mtime, in seconds since the epoch
    raw: bytes  # the first READ_LIMIT bytes, uncompressed
    placeholder: bool = False  # mbsync's stand-in for a large message, which later comes under a key of its own
    marks: Marks = NO_MARKS
    synced: bool = False  # a sync tool put this copy here, so `arrived` may be the time of that


class Mailbox(Protocol):
    """A key names one message in one folder. It survives flag changes and restarts.

    An IMAP key holds the UIDVALIDITY, so a key from before a renumbering simply names nothing.
    """

    def folders(self) -> list[Folder]:
        """Lists the folders, and starts a pass. A watched IMAP account with many may give a list some minutes old."""

    def junk_folder(self, *, create: bool) -> str:
        """Where spam goes. With `create`, it is made and subscribed if absent."""

    def unsure_folder(self, *, create: bool) -> str | None:
        """Where unsure mail goes, if the account names a folder for it. `create` is as for `junk_folder`."""

    def cannot_move(self) -> str | None:
        """Why no move would be safe here, if so."""

    def keeps_marks(self) -> bool:
        """Whether `mark` and `claim` leave anything behind."""

    def changed_at(self, folder: str) -> float | None:
        """No message has entered or left the folder after this time. None if that is unknown, as on IMAP."""

    def keys(self, folder: str) -> list[str]:
        """Every key. `arrivals` counts from the start of this call."""

    def newest(self, folder: str, keys: Sequence[str], count: int) -> list[str]:
        """The `count` latest arrivals among `keys`, newest first."""

    def arrivals(self, folder: str) -> list[str] | None:
        """Keys that appeared since the last `keys` or `arrivals`, at a cost that does not grow with the folder.

        It may repeat a known key. None means that it cannot tell, so call `keys`.
        A watched IMAP account may put off a quiet folder to a later pass, and answer [] for now. It never puts off the
        inbox, Junk or Unsure, any folder once one of those two has lost a message, or one where `flags` missed a key.
        """

    def flags(self, folder: str, keys: Sequence[str], *, routine: bool = False) -> dict[str, Flags]:
        """The present flags of those that are still there. A key is left out only if it is surely gone.

        `routine` is for a look that is repeated at every pass. Its answer may be some minutes old.
        """

    def fetch(self, folder: str, keys: Sequence[str], *, history: bool = False) -> Iterator[Fetched]:
        """In the order given and bounded memory. Gone and unreadable messages are left out and spoil no others.

        `history` is for old mail that is read only to learn from it, and may raise OverBudget.
        """

    def mark(self, folder: str, keys: Sequence[str], mark: Marks) -> None:
        """Adds the mark. Does nothing where marks cannot be kept."""

    def claim(self, folder: str, keys: Sequence[str], owner: str) -> list[str]:
        """The keys that `owner`, 8 hex digits that name an installation, alone may move to Junk. They now bear MOVED.

        A key that it claimed before is returned again. One that is gone, is another's, or was given to `mark` is not.
        Where marks cannot be kept, every claim succeeds.
        """

    def move(self, folder: str, keys: Sequence[str], target: str) -> dict[str, str | None]:
        """Keeps bytes, flags and date. Maps each key that moved to its new key, None if the server does not say.

        A placeholder stays where it is.
        After an error or a crash, each message is in the source, in the target or, half moved, in both.
        """

    def finish_move(self, folder: str, key: str) -> None:
        """Removes the source of a half-done move. The caller has just seen its copy."""

    def wait(self, timeout: float) -> bool:
        """Sleeps until something may have changed (True), `wake` is called or the time is up."""

    def wake(self) -> None:
        """Ends the present or next `wait`. The only method that another thread may call."""

    def close(self) -> None:
        """Never raises."""


def require_writable(read_only: bool) -> None:
    if read_only:
        raise MailboxError("this mailbox was opened read-only, so nothing in it is moved, marked or created")


def numbering(key: str) -> str:
    """The UIDVALIDITY in an IMAP key. A Maildir key has none, and its moves are never half done."""
    return key.rpartition(":")[0]
