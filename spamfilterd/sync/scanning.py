"""Finds the keys that are new in a folder, and reads as many as the limits allow. Failures are MailboxError."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spamfilterd.errors import MailboxError
from spamfilterd.filtering.bulk import parsed_ahead
from spamfilterd.mailboxes.interface import Fetched, Mailbox, OverBudget, Paused, Role
from spamfilterd.message.record import Message
from spamfilterd.store.copies import Copy, Status
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.arrivals import ArrivalObserver, Scan
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.options import Options, Stopped, chunks
from spamfilterd.sync.reading import by_folder
from spamfilterd.sync.recording import Recorder
from spamfilterd.training.schedule import BULK

log = logging.getLogger(__name__)

# The most messages read from one folder in one go. The rest are only listed.
JUNK_LIMIT = 10_000
FOLDER_LIMIT = 5_000  # a watched folder gets this many read and this many unread
HISTORY_OF_OTHER_FOLDERS = 10_000  # shared between them
FETCH_TRIES = 3
A_HANDFUL = 20
WORTH_SHARING = 1000  # messages; fewer are parsed sooner than other processes can start

MAIN_ROLES = (Role.JUNK, Role.UNSURE, Role.SENT, Role.INBOX)

Steps = Iterator[bool]  # work that pauses after each chunk of history
Batch = tuple[list[Fetched], Sequence[Message] | None]


class Scanner:
    def __init__(
        self,
        mailbox: Mailbox,
        folders: FolderTable,
        store: Store,
        observer: ArrivalObserver,
        recorder: Recorder,
        options: Options,
    ) -> None:
        self._mailbox, self._folders, self._store = mailbox, folders, store
        self._observer, self._recorder, self._options = observer, recorder, options
        self._misses: dict[int, Counter[str]] = defaultdict(Counter)  # failed fetches
        self._budget_renewed_at = 0.0

    def scan_all(self) -> None:
        """Scans every folder, and reads the history that has waited for the download budget."""
        self._take_turns({folder: self._scanning(folder) for folder in self._folders})
        if self._options.clock() >= self._budget_renewed_at:
            self.read_listed(self._store.copies.with_status(self._folders.account, Status.DEFERRED))

    def scan(self, folder: int, *, relist: bool = False) -> None:
        """With `relist`, it also finds what has left the folder."""
        for _ in self._scanning(folder, relist):
            pass

    def read_listed(self, copies: Iterable[Copy]) -> None:
        """Reads history that was only listed."""
        groups = by_folder(copies)
        self._take_turns({f: self._reading_listed(f, list(groups[f])) for f in self._folders if f in groups})

    def _take_turns(self, work: dict[int, Steps]) -> None:
        """The main folders' history is read a chunk at a time, so that none uses up the day's budget by itself."""
        main = [folder for folder in work if self._folders[folder].role in MAIN_ROLES]
        for turns in (main, *([folder] for folder in work if folder not in main)):
            while turns := [folder for folder in turns if self._advance(folder, work[folder])]:
                pass

    def _advance(self, folder: int, steps: Steps) -> bool:
        """Whether there is more to do. One broken folder does not stop the filtering, unless filtering needs it."""
        try:
            return next(steps, False)
        except MailboxError as error:
            if isinstance(error, Paused) or folder in self._folders.watched + self._folders.junk:
                raise
            self._mailbox.folders()  # raises if it is the connection that broke
            log.warning("%s: %s; nothing is learnt from that folder for now", self._folders.account, error)
            self._folders.rest(folder)
            return False

    def _scanning(self, folder: int, relist: bool = False) -> Steps:
        if self._options.stopping():
            raise Stopped
        listed, misses = self._store.folders.is_listed(folder), self._misses[folder]
        arrivals = self._mailbox.arrivals(self._folders[folder].name) if listed and not relist else None
        if arrivals is None:
            fresh = self._relist(folder)
            listed = self._store.folders.is_listed(folder)
        else:
            fresh = self._store.copies.unknown(folder, [*arrivals, *misses])
        if fresh := [key for key in fresh if misses[key] < FETCH_TRIES]:
            history = self._is_first_run() or (not listed and len(fresh) > A_HANDFUL)
            scan = Scan(folder, history=history, new_folder=not listed, live=arrivals is not None)
            yield from self._reading(scan, self._within_limits(scan, fresh))
        if not listed:
            self._store.folders.set_listed(folder)

    def _reading_listed(self, folder: int, listed: list[str]) -> Steps:
        keys = self._mailbox.newest(self._folders[folder].name, listed, len(listed))
        with self._store.transaction(durable=False):
            self._store.copies.mark_gone(folder, set(listed).difference(keys), self._options.clock())
        yield from self._reading(Scan(folder, history=True), keys)

    def _is_first_run(self) -> bool:
        return self._store.accounts.health(self._folders.account).learnt_at is None

    def _relist(self, folder: int) -> list[str]:
        keys = dict.fromkeys(self._mailbox.keys(self._folders[folder].name))
        gone, lost_history = [], False
        for key, was_read in self._store.copies.keys(folder):
            if key in keys:
                del keys[key]
            else:
                gone.append(key)
                lost_history |= not was_read
        if gone:
            with self._store.transaction(durable=False):
                self._store.copies.mark_gone(folder, gone, self._options.clock())
                if lost_history and min(len(gone), len(keys)) > A_HANDFUL:
                    # Renumbered or synced anew: old mail that we never read is back under other keys, and looks new.
                    self._store.folders.set_listed(folder, False)
        return list(keys)

    def _within_limits(self, scan: Scan, keys: list[str]) -> list[str]:
        """The keys to read, newest first for history. The others are listed now, so a resumed run reads no more."""
        name, limit = self._folders[scan.folder].name, self._limit(scan)
        if len(keys) <= limit:
            return self._mailbox.newest(name, keys, limit) if scan.history else keys
        groups = {Status.SETTLED: keys}
        if scan.folder in self._folders.watched:
            groups = {Status.AGED: [], Status.SETTLED: []}
            for start in range(0, len(keys), limit):
                some = keys[start : start + limit]
                flags = self._mailbox.flags(name, some)
                for key in filter(flags.__contains__, some):
                    groups[Status.SETTLED if flags[key] else Status.AGED].append(key)
        chosen = [key for group in groups.values() for key in self._mailbox.newest(name, group, limit)]
        taken = set(chosen)
        for status, group in groups.items():
            self._list_only(scan.folder, (key for key in group if key not in taken), status)
        return chosen

    def _list_only(self, folder: int, keys: Iterable[str], status: Status) -> None:
        now = self._options.clock()
        with self._store.transaction():
            self._store.copies.put(Copy(folder, key, None, status, now) for key in keys)

    def _limit(self, scan: Scan) -> int:
        role = self._folders[scan.folder].role
        if role is Role.JUNK:
            return JUNK_LIMIT
        if not scan.history or scan.folder in self._folders.watched or role is Role.INBOX:
            return FOLDER_LIMIT
        others = sum(folder.role not in (Role.JUNK, Role.INBOX) for folder in self._folders.values())
        return min(FOLDER_LIMIT, max(A_HANDFUL, HISTORY_OF_OTHER_FOLDERS // others))

    def _reading(self, scan: Scan, keys: Sequence[str]) -> Steps:
        store, name, done = self._store, self._folders[scan.folder].name, 0
        in_bulk = scan.history and (len(keys) >= BULK or self._is_first_run())
        try:
            for chunk, (fetched, messages) in zip(self._chunks(keys), self._batches(scan, keys), strict=True):
                with store.transaction(durable=False):
                    before = store.examples.latest()
                    self._observer.observe(scan, fetched, messages)
                    if in_bulk and store.examples.latest() > before:
                        store.fits.ask_for_fresh_fit()
                self._note_misses(scan.folder, chunk, {one.key for one in fetched})
                done += len(chunk)
                if scan.history:
                    self._options.progress(name, done, len(keys))
                    yield True
        except OverBudget as pause:
            if pause.until != self._budget_renewed_at:
                log.warning("%s: %s", self._folders.account, pause)
            self._budget_renewed_at = pause.until
            self._list_only(scan.folder, keys[done:], Status.DEFERRED)

    def _chunks(self, keys: Sequence[str]) -> Iterator[Sequence[str]]:
        return chunks(keys, self._options.stopping)

    def _batches(self, scan: Scan, keys: Sequence[str]) -> Iterator[Batch]:
        name = self._folders[scan.folder].name
        batches = (list(self._mailbox.fetch(name, chunk, history=scan.history)) for chunk in self._chunks(keys))
        if scan.history and self._options.jobs > 1 and len(keys) > WORTH_SHARING:
            return parsed_ahead(batches, self._options.jobs)
        return ((batch, None) for batch in batches)

    def _note_misses(self, folder: int, asked: Sequence[str], got: set[str]) -> None:
        """A message that is there but cannot be read is tried a few times, and again on the next connection."""
        misses, name, now = self._misses[folder], self._folders[folder].name, self._options.clock()
        missing = [key for key in asked if key not in got]
        still_there = self._mailbox.flags(name, missing) if missing else {}
        self._store.copies.drop(Copy(folder, key, None, Status.SETTLED, now) for key in missing)
        for key in asked:
            if key not in still_there:
                misses.pop(key, None)
                continue
            misses[key] += 1
            if misses[key] == 1:
                event = Event(now, Action.NOT_SCORED, account=self._folders.account, folder=name)
                self._recorder.log(event._replace(rule=f"message {key!r} cannot be read"))
