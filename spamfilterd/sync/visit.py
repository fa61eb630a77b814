"""What the steps of a sync share while one connection to an account lasts."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from spamfilterd.config import Account
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.interface import Fetched, Flags, Folder, Mailbox, Role
from spamfilterd.mailboxes.roles import watched
from spamfilterd.message.identity import identity
from spamfilterd.store.events import Event
from spamfilterd.store.sightings import Delivery, Place
from spamfilterd.store.store import Store

Item = TypeVar("Item")

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
CHUNK = 200  # messages between two commits
HELD_BYTES = 48 << 20
# Junk and Sent come first, so that a copy elsewhere is known for what it is; All Mail repeats the others.
_SCAN_ORDER = (Role.JUNK, Role.SENT, Role.INBOX, Role.ORDINARY, Role.ARCHIVE_OF_ALL)


class Stopped(Exception):
    """The process was asked to stop. Everything committed so far stands."""


@dataclass(frozen=True)
class Options:
    moves: bool = True  # False: only look and learn
    dry_run: bool = False  # decide, and report the moves instead of making them
    backlog: bool = False
    jobs: int = 1  # processes that parse a mailbox's history
    clock: Callable[[], float] = time.time
    stopping: Callable[[], bool] = lambda: False
    progress: Callable[[str, int, int], None] = lambda folder, done, total: None
    announce: Callable[[Event], None] = lambda event: None


class Seen(NamedTuple):
    place: Place
    delivery: Delivery
    fetched: Fetched


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + CHUNK] for start in range(0, len(items), CHUNK))


def by_folder(places: Iterable[Place]) -> dict[int, dict[str, Place]]:
    groups: dict[int, dict[str, Place]] = defaultdict(dict)
    for place in places:
        groups[place.folder][place.key] = place
    return groups


@dataclass
class Visit:
    name: str
    account: Account
    mailbox: Mailbox
    store: Store
    filter: Filter
    options: Options
    folders: dict[int, Folder] = field(default_factory=dict)  # those that we read, in scanning order
    watched: list[int] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)  # by Action, Label or reason
    misses: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # failed fetches
    junk_ids: set[int] = field(default_factory=set)  # also of folders that have vanished
    unreadable: dict[str, float] = field(default_factory=dict)  # folders that are left out, and until when
    _held: dict[tuple[int, str], Fetched] = field(default_factory=dict)
    _held_bytes: int = 0

    def now(self) -> float:
        return self.options.clock()

    def check_stop(self) -> None:
        if self.options.stopping():
            raise Stopped

    def list_folders(self) -> None:
        sightings = self.store.sightings
        listed = self.mailbox.folders()
        known = sightings.folders(self.name)
        left_out = {name for name, until in self.unreadable.items() if until > self.now()}
        readable = (folder for folder in listed if folder.role in _SCAN_ORDER and folder.name not in left_out)
        self.folders = {}
        for folder in sorted(readable, key=lambda folder: _SCAN_ORDER.index(folder.role)):
            name_and_side = (folder.name, folder.role is Role.JUNK)
            if name_and_side not in known:
                known[name_and_side] = sightings.add_folder(self.name, *name_and_side)
            self.folders[known[name_and_side]] = folder
        self.junk_ids = {number for (_, junk), number in known.items() if junk}
        for (name, _), number in known.items():
            if number not in self.folders and name not in left_out:
                sightings.folder_vanished(number)
        names = watched(listed, self.account.watch)
        self.watched = [number for number, folder in self.folders.items() if folder.name in names]

    def folder_id(self, name: str) -> int | None:
        return next((number for number, folder in self.folders.items() if folder.name == name), None)

    def present(self, places: Iterable[Place], *, forget: bool = False) -> dict[Place, Flags]:
        """The flags of the places that still hold their message. The others are marked gone, or forgotten."""
        found: dict[Place, Flags] = {}
        for folder, group in by_folder(place for place in places if not place.gone).items():
            flags = self.mailbox.flags(self.folders[folder].name, list(group)) if folder in self.folders else {}
            found |= {place: flags[key] for key, place in group.items() if key in flags}
            if missing := group.keys() - flags.keys():
                with self.store.transaction(durable=False):
                    self.store.sightings.mark_gone(folder, missing)
                    for key in missing if forget else ():
                        self.store.sightings.drop_place(group[key])
        return found

    def fetch(self, places: Iterable[Place], *, afresh: bool = False) -> list[Seen]:
        """The messages that can be read. A key that now names another message is marked gone."""
        seen = []
        for folder, group in by_folder(places).items():
            held = [] if afresh else [self._held[folder, key] for key in group if (folder, key) in self._held]
            wanted = [key for key in group if afresh or (folder, key) not in self._held]
            fresh = (
                list(self.mailbox.fetch(self.folders[folder].name, wanted)) if wanted and folder in self.folders else []
            )
            for position, fetched in enumerate(held + fresh):
                place = group[fetched.key]
                delivery = self.store.sightings.delivery(place.delivery)
                if position < len(held) or identity(fetched.raw) == delivery.identity:
                    seen.append(Seen(place, delivery, fetched))
                else:
                    self.store.sightings.mark_gone(folder, [place.key])
        return seen

    def hold(self, folder: int, fetched: Fetched) -> None:
        """Saves a second download of a message that a later step of this pass will need."""
        if self._held_bytes < HELD_BYTES:
            self._held[folder, fetched.key] = fetched
            self._held_bytes += len(fetched.raw)

    def release(self) -> None:
        self._held.clear()
        self._held_bytes = 0

    def locate(self, event: Event, folder: int) -> Event:
        return event._replace(account=self.name, folder=self.folders[folder].name)

    def announce(self, event: Event) -> None:
        self.tally[event.action] += 1
        self.options.announce(event)
