"""The sync of one account: a quick pass over arrivals, a reconciliation of every folder, and `undo`.

All of its state is in the database and each pass holds the account's lock, so the daemon, `retrain` and `undo` can
take turns. After any error, close it and open another.
"""

import hashlib
import math
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.filtering.filter import Filter
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.store.copies import Status
from spamfilterd.store.deliveries import Stage
from spamfilterd.store.journal import Kind, Move
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY, HOUR
from spamfilterd.sync.arrivals import ArrivalObserver
from spamfilterd.sync.crossings import COPY_EXPIRES
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.judging import Judge
from spamfilterd.sync.looking import Looker
from spamfilterd.sync.moving import Mover, Plan
from spamfilterd.sync.observations import UndoAsked
from spamfilterd.sync.options import Options, chunks
from spamfilterd.sync.reading import CopyReader
from spamfilterd.sync.recording import Recorder
from spamfilterd.sync.registry import accounts_locked, register
from spamfilterd.sync.rescore_recent import rescore_recent, still_where_we_put_it
from spamfilterd.sync.scanning import Scanner

# How many recent messages have their flags looked at, and how often.
FEW, FEW_EVERY = 100, 20.0  # in the watched folders
MANY, MANY_EVERY = 5_000, HOUR
REMEMBERED_FOR = 180 * DAY  # a delivery that is in no folder that we read


class AccountSync:
    def __init__(self, name: str, account: Account, filter: Filter, options: Options, *, watch: bool = False) -> None:
        """Connects to the account. With `watch`, its mailbox's `wait` hears of changes at once."""
        self._name, self._filter, self._options = name, filter, options
        with ExitStack() as stack:
            self._store = store = stack.enter_context(Store(filter.home))
            self._serial = register(filter.home, store, name, filter.settings.accounts | {name: account})
            self.mailbox = mailbox = open_mailbox(account, read_only=options.read_only, watch=watch, ledger=store.db)
            stack.callback(mailbox.close)
            owner = _digest(socket.gethostname(), filter.home.data_folder, self._serial)[:8]
            self._resources = stack.pop_all()
        self._folders = folders = FolderTable(name, account.watch, mailbox, store, options.clock)
        self._reader = reader = CopyReader(mailbox, folders, store, options.clock, not account.maildir)
        self._recorder = recorder = Recorder(name, store, options.clock, options.announce)
        observer = ArrivalObserver(mailbox, folders, store, reader, recorder, filter.judge_untrained, options.backlog)
        self._scanner = Scanner(mailbox, folders, store, observer, recorder, options)
        self._looker = Looker(mailbox, folders, store, self._scanner, reader, recorder, options.stopping)
        self._mover = Mover(mailbox, folders, store, reader, recorder, owner, options.dry_run)
        self._judge = Judge(name, filter, store, reader, self._mover, options.stopping, bool(account.unsure))
        self._backlog = options.backlog
        self._watch, self._looked_at_few = watch, -math.inf
        # A daemon on a poor connection must not take its hourly look at each reconnection.
        self._looked_at_many = store.db.get(f"looked_at:{self._serial}") if watch else -math.inf

    @property
    def tally(self) -> Counter[str]:
        return self._recorder.tally

    @property
    def left_for_age(self) -> int:
        watched = self._folders.watched
        read_by_us = self._store.deliveries.count_in_stage(self._name, Stage.AGED, watched)
        return read_by_us + self._store.copies.count_with_status(self._name, Status.AGED)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with accounts_locked(self._filter.home, [self._name]):
            if self._store.accounts.serial(self._name) != self._serial:
                raise MailboxError("the account has been renamed or reset, so its sync must start again")
            try:
                yield
            finally:
                self._reader.release()

    def quick_pass(self) -> None:
        """Handles new mail in the watched folders. Call `reconcile` once before."""
        with self._turn():
            for folder in self._folders.watched:
                self._scanner.scan(folder)
            self._judge.judge(Stage.NEW, Kind.JUNK)

    def reconcile(self) -> None:
        """Learns from every folder, and then makes the moves that are due."""
        with self._turn():
            retries = self._observe()
            if self._options.moves:
                self._act(retries)
            else:
                self._judge.judge(Stage.NEW, None)
            self._store.accounts.synced(self._name, self._options.clock())

    def undo(self, moves: Sequence[Move], *, as_ham: bool) -> None:
        """Reverses those moves. Their mail is never moved again, and is learnt only `as_ham`."""
        with self._turn():
            self._observe()
            sources = {move.delivery: move.source for move in moves}
            for batch in self._judge.score(list(sources), still_where_we_put_it):
                asked = ((each, UndoAsked(each.sighting, as_ham)) for each in batch)
                self._mover.carry_out(
                    [Plan(s.delivery, ask, s.mail, back_to=sources[s.delivery.id]) for s, ask in asked]
                )

    def _observe(self) -> list[Move]:
        """Returns the moves that an error or a crash left to be tried again."""
        now = self._options.clock()
        hourly = not 0 <= now - self._looked_at_many < MANY_EVERY
        self._folders.refresh()
        self._scanner.scan_all()
        retries = [] if self._options.read_only else self._mover.recover()
        if hourly:
            self._looker.look(self._store.deliveries.unsettled(self._name, MANY))
            self._tidy(now)
            self._looked_at_many = self._looked_at_few = now
            self._store.db.put(f"looked_at:{self._serial}", int(now))
        elif not 0 <= now - self._looked_at_few < FEW_EVERY:
            self._looker.look(self._store.deliveries.unsettled(self._name, FEW, self._folders.watched), routine=True)
            self._looked_at_few = now
        else:
            self._looker.look()
        if self._store.accounts.health(self._name).learnt_at is None:
            # Nothing is judged by a model that has yet to learn the mailbox.
            self._filter.refit_if_due()
            self._store.accounts.first_run_ended(self._name, now)
        return retries

    def _tidy(self, now: float) -> None:
        """Notes what has been purged from Junk, and forgets what can no longer explain a move."""
        for folder in self._folders.junk if self._watch else ():  # other connections have just listed it
            self._scanner.scan(folder, relist=True)
        with self._store.transaction(durable=False):
            self._store.copies.drop_gone(self._name, before=now - COPY_EXPIRES)
            self._store.deliveries.drop_vanished(self._name, seen_before=now - REMEMBERED_FOR)

    def _act(self, retries: list[Move]) -> None:
        if not self._options.dry_run:
            self._mover.mark_rescues()
        if reason := self.mailbox.cannot_move():
            raise MailboxError(reason)
        self._mover.attempt(retries)
        rescore_recent(self._name, self._store, self._judge, self._mover, self._options.clock())
        self._judge.judge(Stage.NEW, Kind.JUNK)
        if self._backlog:
            self._take_backlog()
            self._backlog = False

    def _take_backlog(self) -> None:
        """Judges the unread mail that was left for its age, also what the first run only listed."""
        self._judge.judge(Stage.AGED, Kind.BACKLOG)
        listed = self._store.copies.with_status(self._name, Status.AGED)
        for chunk in chunks([copy for copy in listed if copy.folder in self._folders.watched], self._options.stopping):
            self._scanner.read_listed(chunk)
            self._judge.judge(Stage.AGED, Kind.BACKLOG)
            self._reader.release()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()
