"""Observes the messages that have turned up under new keys, and records what that alone tells of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamfilterd.filtering.mail import Mail
from spamfilterd.learning.labels import Judgement
from spamfilterd.mailboxes.interface import Fetched, Flags, Mailbox, Role
from spamfilterd.message.headers import Headers, message_ids
from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from spamfilterd.store.copies import Copy, Side, Status
from spamfilterd.store.deliveries import Stage, State
from spamfilterd.store.store import Store
from spamfilterd.store.tags import Tag
from spamfilterd.sync.age import Clock, arrival_time
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.machine import step
from spamfilterd.sync.observations import Appeared
from spamfilterd.sync.reading import CopyReader
from spamfilterd.sync.recording import Recorder

STRAIGHT_FROM_CLASSIFY = 2.0  # seconds
_SIDES = {Role.JUNK: Side.JUNK, Role.UNSURE: Side.UNSURE}


class Scan(NamedTuple):
    folder: int
    history: bool = False  # the mail was there before we looked
    new_folder: bool = False
    live: bool = False  # found as it arrived, not by a listing


class ArrivalObserver:
    def __init__(
        self,
        mailbox: Mailbox,
        folders: FolderTable,
        store: Store,
        reader: CopyReader,
        recorder: Recorder,
        judge_untrained: Callable[[Sequence[Message]], list[Judgement]],
        backlog: bool,
    ) -> None:
        self._to_be_judged = (Stage.NEW, Stage.AGED) if backlog else (Stage.NEW,)
        self._mailbox, self._folders, self._store = mailbox, folders, store
        self._reader, self._recorder, self._judge_untrained = reader, recorder, judge_untrained

    def observe(self, scan: Scan, batch: Sequence[Fetched], parsed: Sequence[Message] | None) -> None:
        """Works in the caller's transaction. `parsed` is given if other processes have read the messages already."""
        messages = dict(zip((one.key for one in batch), parsed or (), strict=bool(parsed)))
        # The user's own model has yet to see their wanted mail, and would suspect it all.
        doubtful = [one for one in batch if scan.history and self._needs_judgement(scan.folder, one)]
        messages |= {one.key: parse(one.raw) for one in doubtful if one.key not in messages}
        judgements = self._judge_untrained([messages[one.key] for one in doubtful]) if doubtful else []
        judged, clock = dict(zip((one.key for one in doubtful), judgements, strict=True)), self._recorder.clock()
        for one in batch:
            if one.placeholder:
                self._store.copies.put([Copy(scan.folder, one.key, None, Status.SETTLED, clock.now)])
            else:
                self._observe(scan, one, messages.get(one.key), judged.get(one.key), clock)

    def _needs_judgement(self, folder: int, fetched: Fetched) -> bool:
        """All history outside Junk, Unsure and Sent does, unless it was read and kept."""
        role = self._folders[folder].role
        kept = role is not Role.TRASH and fetched.flags & (Flags.SEEN | Flags.DELETED) == Flags.SEEN
        return role not in (*_SIDES, Role.SENT) and not kept

    def _observe(
        self, scan: Scan, fetched: Fetched, message: Message | None, judgement: Judgement | None, clock: Clock
    ) -> None:
        store, account, role = self._store, self._folders.account, self._folders[scan.folder].role
        headers = Headers(fetched.raw)
        who, route = identity(fetched.raw), headers.route()
        delivery = next((known for known in store.deliveries.of(who, route) if known.account == account), None)
        status, tag, straight = Status.FRESH_IN_NEW_FOLDER if scan.new_folder else Status.FRESH, None, False
        if delivery is None:
            state = State(Stage.UNSEEN, arrival_time(fetched.arrived, headers, scan.history), clock.now)
            delivery, status = store.deliveries.add(who, route, account, state), Status.SETTLED
            if headers.first("x-spam-flag") == "YES" and (tag := store.tags.get(who)):
                straight = role is not Role.JUNK and self._came_straight(scan, fetched, tag, clock.now)
                store.tags.found(who, scan.folder, straight)

        if role is Role.SENT and not fetched.flags & (Flags.DELETED | Flags.DRAFT):
            self._note_contacts(headers)

        known = (_SIDES.get(role, Side.OUTSIDE), fetched.arrived, int(fetched.marks), fetched.synced)
        copy = Copy(scan.folder, fetched.key, delivery.id, status, clock.now, *known)
        store.copies.put([copy])
        appeared = Appeared(self._reader.sighting(copy, fetched.flags), scan.history, judgement, tag, straight)
        transition = step(delivery.state, appeared, clock)
        mail = Mail(fetched.raw, message or parse(fetched.raw), who) if transition.label else None
        self._recorder.record(delivery, transition, mail)
        if transition.state.stage in self._to_be_judged or (copy.fresh and not scan.history):
            self._reader.hold(scan.folder, fetched)

    def _note_contacts(self, headers: Headers) -> None:
        recipients = [address for name in ("to", "cc", "bcc") for address in headers.addresses(name)]
        self._store.contacts.note_sent(headers.addresses("from"), recipients, message_ids(headers.first("message-id")))

    def _came_straight(self, scan: Scan, fetched: Fetched, tag: Tag, now: float) -> bool:
        """Whether tagged spam cannot have been in Junk: we saw it come, or Junk has not changed since its tag."""
        if scan.live and not fetched.flags and now - tag.at < STRAIGHT_FROM_CLASSIFY:
            return True
        changes = (self._mailbox.changed_at(self._folders[junk].name) for junk in self._folders.junk)
        return all(at is not None and at < tag.at for at in changes)
