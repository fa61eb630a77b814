"""Events and counts in plain words, the same on the terminal and in the daemon's log."""

from collections import Counter

from spamfilterd.filtering.decision import probability
from spamfilterd.message.display import printable
from spamfilterd.store.events import Action, Event

_DONE: dict[str, str] = {
    Action.KEPT: "kept",
    Action.MOVING: "being moved",
    Action.JUNKED: "junked",
    Action.FOLLOWED: "junked after your correction",
    Action.SET_ASIDE: "set aside",
    Action.RETURNED: "brought back after your correction",
    Action.UNDONE: "put back",
    Action.NOT_SCORED: "not scored",
    Action.TAGGED: "tagged",
    Action.CHECKED: "checked",
    Action.TOLD_SPAM: "you reported as spam",
    Action.TOLD_HAM: "you reported as wanted",
    Action.FORGOTTEN: "you asked to forget",
    Action.DRAGGED_TO_JUNK: "you moved to Junk",
    Action.RESCUED: "you took out of Junk",
    Action.TAKEN_FROM_UNSURE: "you took out of Unsure",
}
_INTENDED = _DONE | {
    Action.SET_ASIDE: "would set aside",
    Action.JUNKED: "would junk",
    Action.FOLLOWED: "would junk",
    Action.RETURNED: "would bring back",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_event(event: Event, *, dry_run: bool = False) -> str:
    verdict = f"{event.verdict} {probability(event.score):.4f}" if event.score is not None else None
    why = "; ".join(filter(None, [verdict, event.rule]))
    place = f"{event.account}/{event.folder}: " if event.account else ""
    what = f': "{event.subject}" from {event.sender or "nobody"}' if event.identity else ""
    return printable(f"{place}{(_INTENDED if dry_run else _DONE)[event.action]}{f' ({why})' if why else ''}{what}")


def describe_learnt(tally: Counter[str]) -> str:
    return f"{counted(tally['learnt ham'], 'wanted message')} and {counted(tally['learnt spam'], 'spam')}"


def describe_backlog(count: int) -> str:
    return f"left {counted(count, 'unread message')} alone as too old to junk; `run --backlog` takes those too"


def describe_removal(account: str) -> str:
    return printable(f"{account}: out of the config for a month, so its log and its record of folders were deleted")
