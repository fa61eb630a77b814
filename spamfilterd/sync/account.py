"""The sync of one account, as a quick pass over arrivals and a reconciliation of every folder.

All of its state is in the database and each pass holds the account's lock, so the daemon, `retrain` and `undo` can
take turns. After any error, close it and open another.
"""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.filtering.filter import Filter
from spamfilterd.locks import locked
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.mailboxes.interface import Mailbox
from spamfilterd.store.journal import Move
from spamfilterd.store.sightings import Task
from spamfilterd.store.store import Store
from spamfilterd.sync.aftermath import reconsider
from spamfilterd.sync.corrections import learn_from_drags
from spamfilterd.sync.junking import judge_arrivals, judge_backlog
from spamfilterd.sync.labelling import settle
from spamfilterd.sync.moving import carry_out
from spamfilterd.sync.recovery import recover
from spamfilterd.sync.scanning import scan
from spamfilterd.sync.undoing import put_back
from spamfilterd.sync.visit import DAY, HOUR, Options, Visit

log = logging.getLogger(__name__)

# How many recent messages have their flags looked at, and how often.
FEW, FEW_EVERY = 100, 20.0
MANY, MANY_EVERY = 5_000, HOUR
BROKEN_FOLDER_REST = 600.0
REMEMBERED_FOR = 180 * DAY  # a delivery that is in no folder that we read


def register(store: Store, name: str, account: Account) -> None:
    store.accounts.register(name, account.maildir or f"{account.user}@{account.host}")


class AccountSync:
    def __init__(self, name: str, account: Account, mailbox: Mailbox, filter: Filter, options: Options) -> None:
        self.mailbox = mailbox
        self.store = Store(filter.home)
        register(self.store, name, account)
        self._visit = Visit(name, account, mailbox, self.store, filter, options)
        self._lock_name = "account-" + hashlib.sha256(name.encode()).hexdigest()[:16]
        self._backlog = options.backlog
        self._settled_few_at = self._settled_many_at = float("-inf")

    @classmethod
    def connect(cls, name: str, account: Account, filter: Filter, options: Options, *, watch: bool = False) -> Self:
        mailbox = open_mailbox(account, read_only=options.dry_run or not options.moves, watch=watch)
        try:
            return cls(name, account, mailbox, filter, options)
        except BaseException:
            mailbox.close()
            raise

    @property
    def tally(self) -> Counter[str]:
        return self._visit.tally

    @property
    def left_for_age(self) -> int:
        return self.store.sightings.count_task(self._visit.name, Task.AGED)

    @contextmanager
    def _turn(self) -> Iterator[Visit]:
        with locked(self._visit.filter.home, self._lock_name):
            try:
                yield self._visit
            finally:
                self._visit.release()

    def quick_pass(self) -> None:
        """Handles new mail in the watched folders. Call `reconcile` once before."""
        with self._turn() as visit:
            for folder in visit.watched:
                scan(visit, folder)
            judge_arrivals(visit)

    def reconcile(self) -> None:
        """Learns from every folder, and then makes the moves that are due."""
        with self._turn() as visit:
            retries = self._observe()
            if visit.options.moves:
                self._act(retries)
            self.store.accounts.synced(visit.name, visit.now())

    def undo(self, moves: Sequence[Move], *, as_ham: bool) -> None:
        with self._turn() as visit:
            self._observe()
            standing = set(self.store.journal.standing(visit.name))
            put_back(visit, [move for move in moves if move in standing], as_ham=as_ham)

    def _observe(self) -> list[Move]:
        """Returns the moves that an error or a crash left to be tried again."""
        visit = self._visit
        visit.list_folders()
        for folder in list(visit.folders):
            self._scan_or_skip(folder)
        retries = recover(visit) if visit.options.moves and not visit.options.dry_run else []
        learn_from_drags(visit)
        if self.store.accounts.health(visit.name).learnt_at is None:
            # Nothing is judged by a model that has yet to learn the mailbox.
            visit.filter.refit_if_due()
            self.store.accounts.first_run_ended(visit.name, visit.now())
        self._settle()
        return retries

    def _scan_or_skip(self, folder: int) -> None:
        """One broken folder does not stop the filtering, unless filtering needs it."""
        visit = self._visit
        try:
            scan(visit, folder)
        except MailboxError as error:
            if folder in visit.watched or folder in visit.junk_ids:
                raise
            self.mailbox.folders()  # raises if it is the connection that broke
            log.warning("%s: %s; nothing is learnt from that folder for now", visit.name, error)
            visit.unreadable[visit.folders.pop(folder).name] = visit.now() + BROKEN_FOLDER_REST

    def _settle(self) -> None:
        visit, now = self._visit, self._visit.now()
        if now - self._settled_many_at >= MANY_EVERY:
            settle(visit, MANY)
            self.store.sightings.tidy(visit.name, before=now - REMEMBERED_FOR)
            self._settled_many_at = self._settled_few_at = now
        elif now - self._settled_few_at >= FEW_EVERY:
            settle(visit, FEW)
            self._settled_few_at = now

    def _act(self, retries: list[Move]) -> None:
        visit = self._visit
        if reason := self.mailbox.cannot_move():
            raise MailboxError(reason)
        carry_out(visit, retries)
        reconsider(visit)
        (judge_backlog if self._backlog else judge_arrivals)(visit)
        self._backlog = False

    def close(self) -> None:
        self.mailbox.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
