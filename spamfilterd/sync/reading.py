"""Asks the mailbox about copies that we know, and notes those that have gone. Failures are MailboxError."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from spamfilterd.mailboxes.interface import Fetched, Flags, Mailbox, Role
from spamfilterd.message.identity import identity
from spamfilterd.store.copies import Copy
from spamfilterd.store.store import Store
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.observations import Sighting

HELD_BYTES = 48 << 20


def by_folder(copies: Iterable[Copy]) -> dict[int, dict[str, Copy]]:
    groups: dict[int, dict[str, Copy]] = defaultdict(dict)
    for copy in copies:
        groups[copy.folder][copy.key] = copy
    return groups


class CopyReader:
    def __init__(
        self, mailbox: Mailbox, folders: FolderTable, store: Store, clock: Callable[[], float], is_remote: bool
    ) -> None:
        self._is_remote = is_remote
        self._mailbox, self._folders, self._store, self._clock = mailbox, folders, store, clock
        self._held: dict[tuple[int, str], Fetched] = {}
        self._held_bytes = 0

    def sighting(self, copy: Copy, flags: Flags | None) -> Sighting:
        """`flags` is None for a copy that has gone."""
        role = self._folders[copy.folder].role if copy.folder in self._folders else Role.IGNORED
        if flags is None:
            return Sighting(copy._replace(gone_at=copy.gone_at or self._clock()), False, Flags(0), role, False)
        return Sighting(copy, True, flags, role, copy.folder in self._folders.watched)

    def look(self, deliveries: Sequence[int], *, routine: bool = False) -> dict[int, list[Sighting]]:
        """Every copy of each delivery as it is now, or for a `routine` look as it lately was.

        One with a copy in a folder that cannot be read is left out.
        """
        copies = {number: self._store.copies.of(number) for number in deliveries}
        if resting := self._folders.resting.keys():
            copies = {n: own for n, own in copies.items() if all(copy.folder not in resting for copy in own)}
        flags: dict[Copy, Flags] = {}
        for folder, group in by_folder(copy for own in copies.values() for copy in own if not copy.gone_at).items():
            listed = self._folders.get(folder)
            found = self._mailbox.flags(listed.name, list(group), routine=routine) if listed else {}
            flags |= {copy: found[key] for key, copy in group.items() if key in found}
            self._note_gone(folder, group.keys() - found.keys())
        return {number: [self.sighting(copy, flags.get(copy)) for copy in own] for number, own in copies.items()}

    def fetch(self, copies: Iterable[Copy], *, afresh: bool = False) -> dict[Copy, Fetched]:
        """The messages that can be read. A key that now names another message is noted as gone."""
        found: dict[Copy, Fetched] = {}
        for folder, group in by_folder(copies).items():
            if not afresh:
                found |= {copy: self._held[folder, key] for key, copy in group.items() if (folder, key) in self._held}
            wanted = [key for key, copy in group.items() if copy not in found]
            for fetched in self._mailbox.fetch(self._folders[folder].name, wanted) if wanted else ():
                copy = group[fetched.key]
                if identity(fetched.raw) == self._store.deliveries.numbered(copy.delivery or 0).identity:
                    found[copy] = fetched
                else:
                    self._note_gone(folder, {copy.key})
        return found

    def _note_gone(self, folder: int, keys: set[str]) -> None:
        if keys:
            with self._store.transaction(durable=False):
                self._store.copies.mark_gone(folder, keys, self._clock())

    def hold(self, folder: int, fetched: Fetched) -> None:
        """Saves a second download of a message that a later step of this pass will need."""
        if self._is_remote and self._held_bytes < HELD_BYTES:
            self._held[folder, fetched.key] = fetched
            self._held_bytes += len(fetched.raw)

    def release(self) -> None:
        self._held.clear()
        self._held_bytes = 0
