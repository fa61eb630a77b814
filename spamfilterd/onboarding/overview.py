"""What `status` tells, gathered from the database and the model. It logs in nowhere. A damaged model is a problem to
report; a config or database that cannot be read raises."""

from typing import Literal, NamedTuple

from spamfilterd.config import Account, load_settings
from spamfilterd.errors import ModelError
from spamfilterd.filtering.outcomes import Outcome, Story, outcomes
from spamfilterd.filtering.rules import load_rules
from spamfilterd.home import Home, site_of
from spamfilterd.learning.learner import Cuts
from spamfilterd.locks import daemon_pid, server_pid
from spamfilterd.onboarding.advice import Advice, Situation, advise
from spamfilterd.onboarding.survey import location
from spamfilterd.store.accounts import Health
from spamfilterd.store.copies import Status
from spamfilterd.store.deliveries import Stage
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY, HOUR
from spamfilterd.sync.registry import REMOVED_AFTER, stored_names
from spamfilterd.training.live_model import LiveModel

RECENT = 7 * DAY
CORRECTIONS = 5
STALLED_AFTER = HOUR / 2  # a running daemon syncs several times a minute
_DRAGS = (Action.DRAGGED_TO_JUNK, Action.RESCUED, Action.TAKEN_FROM_UNSURE)

State = Literal["ok", "new", "stalled", "failing"]


class AccountState(NamedTuple):
    name: str
    location: str
    state: State
    health: Health
    deferred: int  # old messages that wait for the next day's download budget
    in_unsure: int


class Results(NamedTuple):
    """What became of recent mail, by the user's word where there is one."""

    caught: int
    missed: int
    missed_as_unsure: int  # of those, left in the inbox with that verdict
    spam_set_aside: int  # moved to Unsure, and then called spam
    rescued: int
    rescued_from_others: int  # taken out of Junk, where we had not put it


class Overview(NamedTuple):
    daemon: int | None
    site: str | None  # the folder of the `serve` whose user this is
    accounts: list[AccountState]
    recent: dict[str, int]  # by Action
    ham: int
    spam: int
    cuts: Cuts | None
    is_personal: bool
    false_positive_cost: float | None  # None where `threshold` fixes the cut
    corrections: list[tuple[Event, bool]]  # and whether its label stands
    problems: list[str]
    results: Results
    removed: dict[str, float]  # accounts that have left the config, and when their data goes
    advice: Advice | None = None

    def is_unattended(self, now: float) -> bool:
        """`run --once` from a timer is as good as a daemon."""
        if self.site:
            return self.daemon is None
        syncs = (account.health.synced_at or 0.0 for account in self.accounts)
        return self.daemon is None and any(now - at > STALLED_AFTER for at in syncs)


def overview(home: Home, now: float) -> Overview:
    settings, rules, site = load_settings(home.config), load_rules(home.rules), site_of(home.config_folder)
    pid = daemon_pid(home) or server_pid(home)
    with Store(home, create=False) as store:
        stored = store.accounts.all()
        names = stored_names(stored, settings.accounts)
        accounts = [
            _account(store, name, names.get(name), account, now if pid else None)
            for name, account in settings.accounts.items()
        ]
        problems = [problem for account in accounts if (problem := _problem(account, pid))]
        try:
            learner = LiveModel(home, settings, store).current()
            cuts, is_personal = learner.cuts(settings.false_positive_cost, settings.threshold), learner.is_personal
        except ModelError as error:
            cuts, is_personal = None, False
            problems.append(f"{error.cause}; `spamfilterd retrain --full` rebuilds the model")
        counts = store.examples.counts()
        spam = sum(count for label, count in counts.items() if label.spam)
        corrections = store.events.latest(CORRECTIONS, _DRAGS)
        stories = outcomes(store, now - RECENT)
        found = Overview(
            daemon=pid,
            site=site.config_folder if site else None,
            accounts=accounts,
            recent=store.events.counts(now - RECENT),
            ham=sum(counts.values()) - spam,
            spam=spam,
            cuts=cuts,
            is_personal=is_personal,
            false_positive_cost=None if settings.threshold else settings.false_positive_cost,
            corrections=[(event, _is_learnt(store, event)) for event in corrections],
            problems=problems,
            results=_results(stories, store.events.latest(-1, [Action.RESCUED], now - RECENT)),
            removed={
                name: (row.missing_since or now) + REMOVED_AFTER
                for name, row in stored.items()
                if name not in names.values()
            },
        )
    in_unsure = sum(account.in_unsure for account in accounts)
    situation = Situation(
        settings, rules, stories, found.ham, spam, in_unsure, bool(problems), found.is_unattended(now), bool(site)
    )
    return found._replace(advice=advise(situation))


def _results(stories: dict[Outcome, list[Story]], rescues: list[Event]) -> Results:
    missed = [story.decision for story in stories[Outcome.MISSED] if story.decision.action != Action.SET_ASIDE]
    judged = {story.decision.identity for each in stories.values() for story in each}
    return Results(
        caught=len(stories[Outcome.CAUGHT]),
        missed=len(missed),
        missed_as_unsure=sum(event.verdict == "unsure" for event in missed),
        spam_set_aside=len(stories[Outcome.MISSED]) - len(missed),
        rescued=len(stories[Outcome.RESCUED]),
        rescued_from_others=len({event.identity for event in rescues} - judged),
    )


def _account(store: Store, name: str, stored: str | None, account: Account, running_at: float | None) -> AccountState:
    """`stored` is the name that its data has, which differs between a rename and the next sync."""
    if stored is None:
        return AccountState(name, location(account), "new", Health(), 0, 0)
    health = store.accounts.health(stored)
    state: State = "ok"
    if health.error:
        state = "failing"
    elif health.synced_at is None:
        state = "new"
    elif running_at and running_at - health.synced_at > STALLED_AFTER:
        state = "stalled"
    unsure = [number for (folder, _), number in store.folders.of(stored).items() if folder == account.unsure]
    in_unsure = store.deliveries.count_in_stage(stored, Stage.UNSURE, unsure) if unsure else 0
    deferred = store.copies.count_with_status(stored, Status.DEFERRED)
    return AccountState(name, location(account), state, health, deferred, in_unsure)


def _problem(account: AccountState, pid: int | None) -> str | None:
    if account.state == "stalled":
        return f"{account.name}: the daemon (process {pid}) has not synced it lately; restart it"
    return f"{account.name}: {account.health.error}" if account.health.error else None


def _is_learnt(store: Store, correction: Event) -> bool:
    label = store.examples.label(correction.identity)
    return label is not None and label.strength > 0 and label.spam == (correction.action == Action.DRAGGED_TO_JUNK)
