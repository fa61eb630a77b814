"""The folders that a sync reads, under the numbers that the database gives them. Failures are MailboxError."""

from collections.abc import Callable, Sequence

from spamfilterd.mailboxes.interface import Folder, Mailbox, Role
from spamfilterd.mailboxes.roles import watched
from spamfilterd.store.journal import Kind
from spamfilterd.store.store import Store

# Junk, Unsure and Sent come first, so that a copy elsewhere is known for what it is; All Mail repeats the others.
SCAN_ORDER = (Role.JUNK, Role.UNSURE, Role.SENT, Role.INBOX, Role.ORDINARY, Role.ARCHIVE_OF_ALL, Role.TRASH)
BROKEN_FOLDER_REST = 600.0  # seconds


class FolderTable(dict[int, Folder]):
    """In scanning order."""

    def __init__(
        self, account: str, watch: Sequence[str], mailbox: Mailbox, store: Store, clock: Callable[[], float]
    ) -> None:
        self.account = account
        self.watched: list[int] = []
        self.resting: dict[int, float] = {}  # folders that could not be read, and when to try them again
        self._watch, self._mailbox, self._store, self._clock = watch, mailbox, store, clock

    def refresh(self) -> None:
        """Lists the folders afresh. What lay in one that has vanished is noted as gone."""
        listed, now = self._mailbox.folders(), self._clock()
        known = self._store.folders.of(self.account)
        self.resting = {number: until for number, until in self.resting.items() if until > now}
        self.clear()
        for folder in (folder for role in SCAN_ORDER for folder in listed if folder.role is role):
            name_and_side = (folder.name, folder.role is Role.JUNK)
            number = known.get(name_and_side) or self._store.folders.add(self.account, *name_and_side)
            if number not in self.resting:
                self[number] = folder
        for number in known.values() - self.keys() - self.resting.keys():
            self._note_vanished(number, now)
        names = watched(listed, self._watch)
        self.watched = [number for number, folder in self.items() if folder.name in names]

    def _note_vanished(self, number: int, now: float) -> None:
        keys = [key for key, _ in self._store.copies.keys(number)]
        if keys or self._store.folders.is_listed(number):
            with self._store.transaction():
                self._store.folders.set_listed(number, False)
                self._store.copies.mark_gone(number, keys, now)

    def rest(self, number: int) -> None:
        """Leaves a folder that cannot be read alone for a while."""
        del self[number]
        self.resting[number] = self._clock() + BROKEN_FOLDER_REST

    def number_of(self, name: str) -> int | None:
        return next((number for number, folder in self.items() if folder.name == name), None)

    @property
    def junk(self) -> list[int]:
        return [number for number, folder in self.items() if folder.role is Role.JUNK]

    def target(self, kind: str, *, create: bool) -> str | None:
        """Where a move of that kind goes, out of a watched folder."""
        name = (self._mailbox.unsure_folder if kind == Kind.UNSURE else self._mailbox.junk_folder)(create=create)
        if name and self.number_of(name) is None:
            self.refresh()
        return name
