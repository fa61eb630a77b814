"""What the sync knows of a mailbox. Every method raises MailboxError, with cause and fix, and nothing else.

Nothing here sets a flag on, alters or deletes a message, except that a move removes its source.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, IntFlag
from typing import NamedTuple, Protocol


class Role(Enum):
    INBOX = "inbox"
    ORDINARY = "ordinary"
    ARCHIVE_OF_ALL = "all"  # Gmail's All Mail: ordinary, but it also shows what other folders hold
    JUNK = "junk"  # also its subfolders, and any other folder that is clearly for spam
    SENT = "sent"
    TRASH = "trash"
    IGNORED = "ignored"  # drafts, outboxes and virtual folders


class Flags(IntFlag):
    SEEN = 1
    ANSWERED = 2
    FLAGGED = 4
    DELETED = 8
    DRAFT = 16


class Folder(NamedTuple):
    name: str  # Unicode, levels joined by "/", no namespace prefix; the inbox is "INBOX"
    role: Role


class Fetched(NamedTuple):
    key: str
    flags: Flags
    arrived: float  # INTERNALDATE or mtime, in seconds since the epoch
    raw: bytes  # the first READ_LIMIT bytes, uncompressed


class Mailbox(Protocol):
    """A key names one message in one folder. It survives flag changes and restarts.

    An IMAP key holds the UIDVALIDITY, so a key from before a renumbering simply names nothing.
    """

    def folders(self) -> list[Folder]:
        """Lists the folders afresh."""

    def junk_folder(self, *, create: bool) -> str:
        """Where spam goes. With `create`, it is made and subscribed if absent."""

    def cannot_move(self) -> str | None:
        """Why no move would be safe here, if so."""

    def keys(self, folder: str) -> list[str]:
        """Every key. `arrivals` counts from the start of this call."""

    def newest(self, folder: str, keys: Sequence[str], count: int) -> list[str]:
        """The `count` latest arrivals among `keys`, newest first."""

    def arrivals(self, folder: str) -> list[str] | None:
        """Keys that appeared since the last `keys` or `arrivals`, at a cost that does not grow with the folder.

        It may repeat a known key. None means that it cannot tell, so call `keys`.
        """

    def flags(self, folder: str, keys: Sequence[str]) -> dict[str, Flags]:
        """The present flags of those that are still there. A key is left out only if it is surely gone."""

    def fetch(self, folder: str, keys: Sequence[str]) -> Iterator[Fetched]:
        """In the order given and bounded memory. Gone and unreadable messages are left out and spoil no others."""

    def move(self, folder: str, keys: Sequence[str], target: str) -> dict[str, str | None]:
        """Keeps bytes, flags and date. Maps each key that moved to its new key, None if the server does not say.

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


def numbering(key: str) -> str:
    """The UIDVALIDITY in an IMAP key. A Maildir key has none, and its moves are never half done."""
    return key.rpartition(":")[0]


def is_from_sync_tool(key: str) -> bool:
    """mbsync and offlineimap put the server's UID in a Maildir file's name."""
    return ",U=" in key
