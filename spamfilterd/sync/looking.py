"""Looks at every copy of a message, to find the user's corrections and the labels that flags and days have earned.

Every folder must have been scanned just before. Failures are MailboxError.
"""

from collections.abc import Callable, Sequence

from spamfilterd.filtering.mail import Mail
from spamfilterd.mailboxes.interface import Mailbox
from spamfilterd.store.copies import FRESH
from spamfilterd.store.deliveries import Delivery, Stage
from spamfilterd.store.store import Store
from spamfilterd.sync.crossings import Crossing, explain_copies
from spamfilterd.sync.folders import FolderTable
from spamfilterd.sync.machine import step
from spamfilterd.sync.observations import Looked, Sighting
from spamfilterd.sync.options import chunks
from spamfilterd.sync.reading import CopyReader
from spamfilterd.sync.recording import Recorder
from spamfilterd.sync.renames import renamed_folders
from spamfilterd.sync.scanning import Scanner


class Looker:
    def __init__(
        self,
        mailbox: Mailbox,
        folders: FolderTable,
        store: Store,
        scanner: Scanner,
        reader: CopyReader,
        recorder: Recorder,
        stopping: Callable[[], bool],
    ) -> None:
        self._mailbox, self._folders, self._store = mailbox, folders, store
        self._scanner, self._reader, self._recorder, self._stopping = scanner, reader, recorder, stopping

    def look(self, recent: Sequence[int] = (), *, routine: bool = False) -> None:
        """Takes the messages that have a fresh copy, and then the `recent` ones."""
        store, account = self._store, self._folders.account
        last_pass = store.accounts.health(account).synced_at or 0.0
        fresh = {copy.delivery or 0 for status in FRESH for copy in store.copies.with_status(account, status)}
        if fresh:
            self._look_at_fresh(sorted(fresh), last_pass)
        for chunk in chunks([number for number in recent if number not in fresh], self._stopping):
            sightings = self._reader.look(chunk, routine=routine)
            self._step({n: Looked(own, last_pass) for n, own in sightings.items() if not _has_fresh_copy(own)})

    def _look_at_fresh(self, deliveries: list[int], last_pass: float) -> None:
        store, now = self._store, self._recorder.clock().now
        sightings: dict[int, list[Sighting]] = {}
        for chunk in chunks(deliveries, self._stopping):
            sightings |= self._reader.look(chunk)
        # If a folder was renumbered since its scan, what seems to have left it is still there under another key.
        just_left = {each.copy.folder for own in sightings.values() for each in own if (each.copy.gone_at or 0) >= now}
        for folder in just_left & self._folders.keys():
            self._scanner.scan(folder)

        crossings = {}
        for number, own in sightings.items():
            state = store.deliveries.numbered(number).state
            if crossing := explain_copies(state, Looked(own, last_pass), now)[0]:
                crossings[number] = crossing
        moved, unmoved = self._moved_with_folder(crossings, last_pass), self._changed_role(crossings)
        for chunk in chunks(list(sightings), self._stopping):
            self._step({n: Looked(sightings[n], last_pass, n in moved, n in unmoved) for n in chunk})

    def _changed_role(self, crossings: dict[int, Crossing]) -> set[int]:
        names = {number: name for (name, _), number in self._store.folders.of(self._folders.account).items()}
        return {
            number
            for number, crossing in crossings.items()
            if any(names[origin.folder] == names[crossing.arrival.folder] for origin in crossing.origins)
        }

    def _moved_with_folder(self, crossings: dict[int, Crossing], last_pass: float) -> set[int]:
        def turnover(folder: int) -> tuple[int, int]:
            self._scanner.scan(folder, relist=True)
            return self._store.copies.turnover(folder, last_pass)

        renames = renamed_folders(crossings.values(), self._folders.keys(), turnover)
        return {
            number
            for number, crossing in crossings.items()
            if any((origin.folder, crossing.arrival.folder) in renames for origin in crossing.origins)
        }

    def _step(self, observations: dict[int, Looked]) -> None:
        clock, steps = self._recorder.clock(), []
        for number, looked in observations.items():
            delivery, present = self._store.deliveries.numbered(number), [s for s in looked.sightings if s.present]
            if len(self._store.copies.of(number)) != len(looked.sightings) or not present:
                continue  # a copy has been found since, so the next pass decides
            transition = step(delivery.state, looked._replace(filed_in_junk=self._is_filed_in_junk(delivery)), clock)
            steps.append((delivery, transition, max(present, key=lambda each: (each.held, each.copy.fresh)).copy))
        fetched = self._reader.fetch(copy for _, transition, copy in steps if transition.label)
        with self._store.transaction(durable=any(transition.notice for _, transition, _ in steps)):
            for delivery, transition, copy in steps:
                if not transition.label:
                    self._recorder.record(delivery, transition)
                elif copy in fetched:
                    mail = Mail.read(fetched[copy].raw)
                    self._recorder.record(delivery, transition, mail)
                    self._recorder.log_notice(transition, self._folders[copy.folder].name, mail)

    def _is_filed_in_junk(self, delivery: Delivery) -> bool:
        """Whether the user's recipe seems to file tagged spam in Junk, and not where this message was found."""
        if delivery.state.stage is not Stage.TAGGED:
            return False
        filing = self._store.tags.filing(delivery.identity)
        # Where Junk tells when it last changed, it did so after this tag, which speaks for one message.
        dated = any(self._mailbox.changed_at(self._folders[junk].name) for junk in self._folders.junk)
        return not filing.straight and 0 < filing.beside_it <= max(filing.in_junk, dated)


def _has_fresh_copy(sightings: list[Sighting]) -> bool:
    return any(each.copy.fresh for each in sightings)
