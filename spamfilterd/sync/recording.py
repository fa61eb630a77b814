"""Stores what the state machine has decided: the state, the copies, the label and a line for the log."""

from collections import Counter
from collections.abc import Callable

from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import event_for
from spamfilterd.learning.labels import Label
from spamfilterd.message.headers import Headers
from spamfilterd.message.parse import own_words
from spamfilterd.store.deliveries import Delivery, Stage
from spamfilterd.store.events import Action, Event
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.sync.age import Clock
from spamfilterd.sync.observations import Transition


class Recorder:
    def __init__(
        self, account: str, store: Store, clock: Callable[[], float], announce: Callable[[Event], None]
    ) -> None:
        self.tally: Counter[str] = Counter()  # by Action, and "learnt ham" and "learnt spam"
        self._account, self._store, self._now, self._announce = account, store, clock, announce

    def clock(self) -> Clock:
        now = self._now()
        return Clock(now, self._store.deliveries.mailbox_time(self._account, now))

    def record(self, delivery: Delivery, transition: Transition, mail: Mail | None = None) -> None:
        """Stores all but the move and the notice, in the caller's transaction. A label needs `mail`."""
        store, state, label = self._store, transition.state, transition.label
        if state != delivery.state:
            store.deliveries.save(delivery.id, state)
        if transition.copies is not None:
            store.copies.replace(delivery.id, transition.copies)
        if state.stage != delivery.state.stage and state.stage in (Stage.SPARED, Stage.RESCUED):
            store.deliveries.spare(delivery.identity)
        if transition.withdraw and (earlier := store.examples.label(delivery.identity)) and not earlier.strength:
            store.examples.forget(delivery.identity)
        if label is Label.MOVED_TO_JUNK:
            store.deliveries.stop_sparing(delivery.identity)
        if label and label.correction and transition.notice:
            store.deliveries.set_corrected(delivery.id, True)
        if label:
            assert mail
            self._learn(label, state.arrived, mail)

    def _learn(self, label: Label, arrived: float, mail: Mail) -> None:
        message = own_words(mail.message) if label is Label.SENT else mail.message
        if label is not Label.SENT or message.text.strip():
            cited = Headers(mail.raw).cited_ids() if label.certain else ()
            learnt = self._store.examples.add(StoredExample.of(mail.identity, label, arrived, message, cited))
            self.tally["learnt spam" if label.spam else "learnt ham"] += learnt

    def event(self, action: Action, folder: str, mail: Mail, decision: Decision | None = None) -> Event:
        return event_for(action, mail, decision, self._now())._replace(account=self._account, folder=folder)

    def log_notice(self, transition: Transition, folder: str, mail: Mail, decision: Decision | None = None) -> None:
        if transition.notice:
            event = self.event(transition.notice, folder, mail, decision)
            self.log(event._replace(rule=transition.reason or event.rule))

    def log(self, event: Event) -> None:
        self._store.events.add(event)
        self.announce(event)

    def announce(self, event: Event) -> None:
        self.tally[event.action] += 1
        self._announce(event)
