"""What `status` tells, gathered from the database and the model. It logs in nowhere. A damaged model is a problem to
report; a config or database that cannot be read raises."""

from typing import Literal, NamedTuple

from spamfilterd.config import Account, load_settings
from spamfilterd.errors import ModelError
from spamfilterd.home import Home
from spamfilterd.learning.learner import Cuts
from spamfilterd.locks import daemon_pid
from spamfilterd.onboarding.survey import location
from spamfilterd.store.accounts import Health
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY, HOUR
from spamfilterd.training.live_model import LiveModel

RECENT = 7 * DAY
CORRECTIONS = 5
STALLED_AFTER = HOUR / 2  # a running daemon syncs several times a minute

State = Literal["ok", "new", "stalled", "failing"]


class AccountState(NamedTuple):
    name: str
    location: str
    state: State
    health: Health


class Overview(NamedTuple):
    daemon: int | None
    accounts: list[AccountState]
    recent: dict[str, int]  # by Action
    ham: int
    spam: int
    cuts: Cuts | None
    is_personal: bool
    false_positive_cost: float | None  # None where `threshold` fixes the cut
    corrections: list[tuple[Event, bool]]  # and whether its label stands
    problems: list[str]

    def is_unattended(self, now: float) -> bool:
        """`run --once` from a timer is as good as a daemon."""
        syncs = (account.health.synced_at or 0.0 for account in self.accounts)
        return self.daemon is None and any(now - at > STALLED_AFTER for at in syncs)


def overview(home: Home, now: float) -> Overview:
    settings, pid = load_settings(home.config), daemon_pid(home)
    with Store(home, create=False) as store:
        accounts = [_account(store, *pair, now if pid else None) for pair in settings.accounts.items()]
        problems = [problem for account in accounts if (problem := _problem(account, pid))]
        try:
            learner = LiveModel(home, settings, store).current()
            cuts, is_personal = learner.cuts(settings.false_positive_cost, settings.threshold), learner.is_personal
        except ModelError as error:
            cuts, is_personal = None, False
            problems.append(f"{error.cause}; `spamfilterd retrain --full` rebuilds the model")
        counts = store.examples.counts()
        spam = sum(count for label, count in counts.items() if label.spam)
        corrections = store.events.latest(CORRECTIONS, (Action.DRAGGED_TO_JUNK, Action.RESCUED))
        return Overview(
            daemon=pid,
            accounts=accounts,
            recent=store.events.counts(now - RECENT),
            ham=sum(counts.values()) - spam,
            spam=spam,
            cuts=cuts,
            is_personal=is_personal,
            false_positive_cost=None if settings.threshold else settings.false_positive_cost,
            corrections=[(event, _is_learnt(store, event)) for event in corrections],
            problems=problems,
        )


def _account(store: Store, name: str, account: Account, running_at: float | None) -> AccountState:
    health = store.accounts.health(name)
    state: State = "ok"
    if health.error:
        state = "failing"
    elif health.synced_at is None:
        state = "new"
    elif running_at and running_at - health.synced_at > STALLED_AFTER:
        state = "stalled"
    return AccountState(name, location(account), state, health)


def _problem(account: AccountState, pid: int | None) -> str | None:
    if account.state == "stalled":
        return f"{account.name}: the daemon (process {pid}) has not synced it lately; restart it"
    return f"{account.name}: {account.health.error}" if account.health.error else None


def _is_learnt(store: Store, correction: Event) -> bool:
    label = store.examples.label(correction.identity)
    return label is not None and label.strength > 0 and label.spam == (correction.action == Action.DRAGGED_TO_JUNK)
