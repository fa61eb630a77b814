"""Finds the keys that are new in a folder, and reads as many of them as the limits allow."""

from collections.abc import Iterable, Iterator, Sequence

from spamfilterd.filtering.bulk import parsed_ahead
from spamfilterd.mailboxes.interface import Fetched, Role
from spamfilterd.message.record import Message
from spamfilterd.store.events import Action, Event
from spamfilterd.store.sightings import Place, Task
from spamfilterd.sync.sighting import Scan, record
from spamfilterd.sync.visit import Visit, chunks
from spamfilterd.training.schedule import BULK

# The most messages read from one folder in one go. The rest are only listed.
JUNK_LIMIT = 10_000
FOLDER_LIMIT = 5_000  # a watched folder gets this many read and this many unread
HISTORY_OF_OTHER_FOLDERS = 10_000  # shared between them
FETCH_TRIES = 3
A_HANDFUL = 20
WORTH_SHARING = 1000  # messages; fewer are parsed sooner than other processes can start

Batch = tuple[list[Fetched], Sequence[Message | None]]  # with each Message, if it has been parsed


def scan(visit: Visit, folder: int, *, relist: bool = False) -> None:
    visit.check_stop()
    sightings = visit.store.sightings
    listed = sightings.is_listed(folder)
    arrivals = visit.mailbox.arrivals(visit.folders[folder].name) if listed and not relist else None
    misses = visit.misses[folder]
    if arrivals is None:
        fresh = _relist(visit, folder)
        listed = sightings.is_listed(folder)
    else:
        fresh = sightings.unknown(folder, _storable([*arrivals, *misses]))
    if fresh := [key for key in fresh if misses[key] < FETCH_TRIES]:
        first_run = visit.store.accounts.health(visit.name).learnt_at is None
        history = first_run or (not listed and len(fresh) > A_HANDFUL)
        kind = Scan(folder, first_run=first_run, history=history, new_folder=not listed, live=arrivals is not None)
        read(visit, kind, _within_limits(visit, kind, fresh))
    if not listed:
        sightings.set_listed(folder)


def _relist(visit: Visit, folder: int) -> list[str]:
    sightings = visit.store.sightings
    keys = dict.fromkeys(visit.mailbox.keys(visit.folders[folder].name))
    gone, lost_history = [], False
    for key, was_read in sightings.keys(folder):
        if key in keys:
            del keys[key]
        else:
            gone.append(key)
            lost_history |= not was_read
    if gone:
        with visit.store.transaction(durable=False):
            sightings.mark_gone(folder, gone)
            if lost_history and min(len(gone), len(keys)) > A_HANDFUL:
                # Renumbered or synced anew: old mail that we never read is back under other keys, and looks new.
                sightings.set_listed(folder, False)
    return _storable(keys)


def _storable(keys: Iterable[str]) -> list[str]:
    """A file whose name is not UTF-8 cannot be recorded, so it is left alone."""
    return [key for key in keys if key.isascii() or key.isprintable()]


def _within_limits(visit: Visit, kind: Scan, keys: list[str]) -> list[str]:
    """The keys to read, newest first for history. The others are recorded now, so that a resumed run reads no more."""
    name, limit = visit.folders[kind.folder].name, _limit(visit, kind)
    if len(keys) <= limit:
        return visit.mailbox.newest(name, keys, limit) if kind.history else keys
    groups = {Task.NONE: keys}
    if kind.folder in visit.watched:
        groups = {Task.AGED: [], Task.NONE: []}
        for start in range(0, len(keys), limit):
            some = keys[start : start + limit]
            flags = visit.mailbox.flags(name, some)
            for key in filter(flags.__contains__, some):
                groups[Task.NONE if flags[key] else Task.AGED].append(key)
    chosen = [key for group in groups.values() for key in visit.mailbox.newest(name, group, limit)]
    taken, now = set(chosen), visit.now()
    with visit.store.transaction():
        visit.store.sightings.put_places(
            Place(kind.folder, key, None, task, now)
            for task, group in groups.items()
            for key in group
            if key not in taken
        )
    return chosen


def _limit(visit: Visit, kind: Scan) -> int:
    if kind.folder in visit.junk_ids:
        return JUNK_LIMIT
    if not kind.history or kind.folder in visit.watched or visit.folders[kind.folder].role is Role.INBOX:
        return FOLDER_LIMIT
    others = sum(folder.role not in (Role.JUNK, Role.INBOX) for folder in visit.folders.values())
    return min(FOLDER_LIMIT, max(A_HANDFUL, HISTORY_OF_OTHER_FOLDERS // others))


def read(visit: Visit, kind: Scan, keys: Sequence[str]) -> None:
    name, done = visit.folders[kind.folder].name, 0
    for chunk, (fetched, messages) in zip(chunks(keys), _batches(visit, kind, keys), strict=True):
        visit.check_stop()
        with visit.store.transaction(durable=False):
            labelled = sum(record(visit, kind, one, message) for one, message in zip(fetched, messages, strict=True))
            if labelled and kind.history and (kind.first_run or len(keys) >= BULK):
                visit.store.fits.ask_for_fresh_fit()
        _note_misses(visit, kind.folder, chunk, {one.key for one in fetched})
        done += len(chunk)
        if kind.history:
            visit.options.progress(name, done, len(keys))


def _batches(visit: Visit, kind: Scan, keys: Sequence[str]) -> Iterator[Batch]:
    batches = (list(visit.mailbox.fetch(visit.folders[kind.folder].name, chunk)) for chunk in chunks(keys))
    if kind.history and visit.options.jobs > 1 and len(keys) > WORTH_SHARING:
        return parsed_ahead(batches, visit.options.jobs)
    return ((batch, [None] * len(batch)) for batch in batches)


def _note_misses(visit: Visit, folder: int, asked: Sequence[str], got: set[str]) -> None:
    """A message that is there but cannot be read is tried a few times, and again on the next connection."""
    misses = visit.misses[folder]
    missing = [key for key in asked if key not in got]
    still_there = visit.mailbox.flags(visit.folders[folder].name, missing) if missing else {}
    for key in asked:
        if key not in still_there:
            misses.pop(key, None)
            continue
        misses[key] += 1
        if misses[key] == 1:
            event = visit.locate(Event(visit.now(), Action.NOT_SCORED, rule=f"message {key!r} cannot be read"), folder)
            visit.store.events.add(event)
            visit.announce(event)
