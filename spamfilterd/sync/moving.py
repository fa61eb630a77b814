"""Makes our own moves: the mark first, then the journal, then the mailbox, then the record.

Failures are MailboxError. `recover` settles what a failure or a crash left between those steps.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilterd.errors import MailboxError
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.mailboxes.interface import Flags, HalfMoved, Mailbox, Marks
from spamfilterd.mailboxes.roles import INBOX
from spamfilterd.store.copies import Copy, Status
from spamfilterd.store.deliveries import Delivery
from spamfilterd.store.events import Action
from spamfilterd.store.journal import OUTWARD, Move
from spamfilterd.store.store import Store
from spamfilterd.sync.age import NEW_FOR
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.machine import step
from spamfilterd.sync.observations import MoveEnded, MoveInterrupted, Rescored, Scored, Transition, UndoAsked
from spamfilterd.sync.reading import CopyReader, by_folder
from spamfilterd.sync.recording import Recorder
from spamfilterd.sync.recovery import NOTICES


class Plan(NamedTuple):
    """An observation that may lead to a move."""

    delivery: Delivery
    observation: Scored | Rescored | UndoAsked
    mail: Mail
    decision: Decision | None = None
    back_to: str = INBOX  # where a move out of Junk goes, if that folder is still there
    cause: int | None = None  # the delivery whose drag it follows

    @property
    def copy(self) -> Copy:
        return self.observation.sighting.copy


class Mover:
    def __init__(
        self,
        mailbox: Mailbox,
        folders: FolderTable,
        store: Store,
        reader: CopyReader,
        recorder: Recorder,
        owner: str,
        dry_run: bool,
    ) -> None:
        """`owner` names this installation in its claims."""
        self._mailbox, self._folders, self._store = mailbox, folders, store
        self._reader, self._recorder, self._owner, self._dry_run = reader, recorder, owner, dry_run

    def carry_out(self, plans: Sequence[Plan]) -> None:
        """Steps each message, records the outcome, and makes the moves that result."""
        clock = self._recorder.clock()
        steps = [(plan, step(plan.delivery.state, plan.observation, clock)) for plan in plans]
        kinds = {transition.move for _, transition in steps if transition.move in OUTWARD}
        targets = {kind: self._folders.target(kind, create=not self._dry_run) for kind in kinds}
        outward = [plan.copy for plan, transition in steps if transition.move in OUTWARD]
        lost = set(outward) - self._claim(outward)
        self._mark([plan.copy for plan, each in steps if each.move and each.move not in OUTWARD], Marks.RETURNED)
        moves = []
        with self._store.transaction(durable=any(transition.move for _, transition in steps)):
            for plan, transition in steps:
                if isinstance(plan.observation, Scored) and plan.copy in lost:
                    transition = step(plan.delivery.state, plan.observation._replace(claim_lost=True), clock)
                self._recorder.record(plan.delivery, transition, plan.mail)
                self._recorder.log_notice(transition, self._name(plan.copy), plan.mail, plan.decision)
                if transition.move:
                    moves += self._begin(plan, transition.move, targets.get(transition.move), clock.now)
        self.attempt(moves)

    def _claim(self, copies: list[Copy]) -> set[Copy]:
        if self._dry_run:
            return set(copies)
        won: set[Copy] = set()
        for folder, group in by_folder(copies).items():
            won.update(group[key] for key in self._mailbox.claim(self._folders[folder].name, list(group), self._owner))
        return won

    def _mark(self, copies: Iterable[Copy], mark: Marks) -> None:
        for folder, group in by_folder(() if self._dry_run else copies).items():
            self._mailbox.mark(self._folders[folder].name, list(group), mark)

    def _marked(self, copy: Copy, mark: Marks) -> Copy:
        return copy._replace(marks=int(copy.marks | mark)) if self._mailbox.keeps_marks() else copy

    def mark_rescues(self) -> None:
        """Marks what has come out of Junk, so that no other installation puts it back."""
        if not self._mailbox.keeps_marks():
            return
        numbers = self._store.deliveries.unmarked_rescues(self._folders.account, self._recorder.clock().now - NEW_FOR)
        copies = [copy for number in numbers for copy in self._store.copies.of(number)]
        unmarked = [c for c in copies if not (c.marks or c.side or c.gone_at) and c.folder in self._folders]
        if unmarked:
            self._mark(unmarked, Marks.MOVED)
            with self._store.transaction(durable=False):
                self._store.copies.put(self._marked(copy, Marks.MOVED) for copy in unmarked)

    def _begin(self, plan: Plan, kind: str, target: str | None, now: float) -> list[Move]:
        """Writes the journal. A move back has no `target` given. A dry run only tells of the move."""
        store, source = self._store, self._name(plan.copy)
        event = self._recorder.event(Action.MOVING, source, plan.mail, plan.decision)
        if self._dry_run:
            self._recorder.announce(event._replace(action=NOTICES[kind]))
            return []
        # From here on, a fresh copy is one that turned up after the move began.
        earlier = [copy._replace(status=Status.SETTLED) for copy in store.copies.of(plan.delivery.id) if copy.fresh]
        original = self._marked(plan.copy, Marks.MOVED if kind in OUTWARD else Marks.RETURNED)
        store.copies.put([*earlier, original._replace(status=Status.SETTLED)])
        back = self._folders.number_of(plan.back_to)
        target = target or (plan.back_to if back and back not in self._folders.junk else INBOX)
        route = (source, plan.copy.key, target)
        move = Move(self._folders.account, plan.delivery.id, kind, *route, plan.cause, store.events.add(event), now)
        return [store.journal.begin(move)]

    def attempt(self, moves: Sequence[Move]) -> None:
        """Makes moves that are in the journal."""
        routes: dict[tuple[str, str], list[Move]] = defaultdict(list)
        for move in moves:
            routes[move.source, move.target].append(move)
        for (source, target), group in routes.items():
            new_keys = self._move(source, group, target)
            clock, ends = self._recorder.clock(), (self._folders.number_of(source), self._folders.number_of(target))
            with self._store.transaction(durable=False):
                for move in group:
                    delivery, copies = (
                        self._store.deliveries.numbered(move.delivery),
                        self._store.copies.of(move.delivery),
                    )
                    ended = MoveEnded(move, copies, *ends, move.key in new_keys, new_keys.get(move.key))
                    self._conclude(move, delivery, step(delivery.state, ended, clock))
            self._forget_what_went_along([move.delivery for move in group if move.key in new_keys], ends[1])

    def _move(self, source: str, moves: list[Move], target: str) -> dict[str, str | None]:
        journal, keys = self._store.journal, [move.key for move in moves]
        for move in moves:
            if move.refused:
                journal.set_refused(move, False)
        try:
            return self._mailbox.move(source, keys, target)
        except HalfMoved:
            raise
        except MailboxError:
            # Noted if it can be, so that a later drag by the user is not taken for this move and a rescue.
            with suppress(MailboxError):
                flags = self._mailbox.flags(source, keys)
                for move in moves:
                    if not flags.get(move.key, Flags.DELETED) & Flags.DELETED:
                        journal.set_refused(move, True)
            raise

    def _forget_what_went_along(self, deliveries: list[int], target: int | None) -> None:
        """A copy that seems to stay behind, as in Gmail's All Mail, may have gone with the move."""
        sightings = self._reader.look([number for number in deliveries if len(self._store.copies.of(number)) > 1])
        behind = (each for own in sightings.values() for each in own if each.copy.folder != target)
        self._store.copies.drop(each.copy for each in behind if not each.present)

    def _conclude(self, move: Move, delivery: Delivery, transition: Transition) -> None:
        store, notice = self._store, transition.notice or Action.KEPT
        self._recorder.record(delivery, transition)
        store.events.conclude(move.event, notice)
        if notice is Action.KEPT:
            store.journal.abandon(move)
            return
        store.journal.finish(move)
        if event := store.events.numbered(move.event):
            self._recorder.announce(event)

    def recover(self) -> list[Move]:
        """Settles the moves that were cut short, and returns those to try again. Every folder has just been scanned."""
        return [move for move in self._store.journal.pending(self._folders.account) if self._needs_retry(move)]

    def _needs_retry(self, move: Move) -> bool:
        store, clock = self._store, self._recorder.clock()
        known = sum(copy.gone_at is None for copy in store.copies.of(move.delivery))
        sightings = self._reader.look([move.delivery]).get(move.delivery, [])
        fetched = self._reader.fetch((each.copy for each in sightings if each.present), afresh=True)
        if len(fetched) < known:
            return False  # something is unreadable or has moved since the scan, so the next pass decides
        # The server may have dropped a mark that we took to be there.
        marks = {copy: int(one.marks) for copy, one in fetched.items()}
        sightings = [s._replace(copy=s.copy._replace(marks=marks.get(s.copy, s.copy.marks))) for s in sightings]
        delivery = store.deliveries.numbered(move.delivery)
        source, target = self._folders.number_of(move.source), self._folders.number_of(move.target)
        stayed, went = store.copies.turnover(source or 0, move.at)
        spared = store.deliveries.is_spared(delivery.identity)
        interrupted = MoveInterrupted(move, sightings, source, target, went > 1 and not stayed, spared)
        transition = step(delivery.state, interrupted, clock)
        if transition.move:
            return True
        if transition.remove:
            self._mailbox.finish_move(self._name(transition.remove), transition.remove.key)
        with store.transaction():
            self._conclude(move, delivery, transition)
            store.copies.drop([transition.remove] if transition.remove else [])
        return False

    def _name(self, copy: Copy) -> str:
        return self._folders[copy.folder].name
