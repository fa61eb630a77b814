"""What really became of each judged message, from the log and the user's labels. It fails only as the store does."""

from collections import defaultdict
from enum import StrEnum
from typing import NamedTuple

from spamfilterd.learning.labels import Label
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store

# Whether each correction says that the message is spam.
_CORRECTIONS: dict[str, bool] = {
    Action.DRAGGED_TO_JUNK: True,
    Action.TOLD_SPAM: True,
    Action.RESCUED: False,
    Action.TAKEN_FROM_UNSURE: False,
    Action.TOLD_HAM: False,
    Action.UNDONE: False,
    Action.RETURNED: False,
}


class Outcome(StrEnum):
    KEPT = "kept"  # let through or set aside as unsure, and not called spam
    MISSED = "missed"  # let through or set aside as unsure, and the user called it spam
    CAUGHT = "caught"  # junked or tagged as spam, and nobody has objected
    RESCUED = "rescued"  # junked or tagged as spam, and then brought back or called wanted


class Story(NamedTuple):
    decision: Event  # the one that junked the message, or else the first
    correction: Event | None  # the latest; a label given by `learn` may have none

    @property
    def at(self) -> float:
        return max(self.decision.at, self.correction.at if self.correction else 0.0)


def outcomes(store: Store, since: float = 0.0) -> dict[Outcome, list[Story]]:
    """Each message that was judged or corrected since then, once, the latest first.

    Mail that the filter never judged is left out, such as old mail that the user drags, or another filter's catches.
    """
    events: defaultdict[bytes, list[Event]] = defaultdict(list)
    for event in store.events.latest(-1, since=since):
        if event.identity:
            events[event.identity].append(event)
    labels = store.examples.labels(list(events))
    found: dict[Outcome, list[Story]] = {outcome: [] for outcome in Outcome}
    for identity, own in events.items():
        is_corrected = any(event.action in _CORRECTIONS for event in own)
        if story := _story(store.events.about(identity) if is_corrected else own):
            found[_outcome(story, labels.get(identity))].append(story)
    for stories in found.values():
        stories.sort(key=lambda story: (story.at, story.decision.id), reverse=True)
    return found


def _is_junking(event: Event) -> bool:
    if event.action in (Action.TAGGED, Action.CHECKED):
        return event.verdict == "spam"
    return event.action in (Action.JUNKED, Action.FOLLOWED)


def _story(events: list[Event]) -> Story | None:
    decisions = [event for event in events if event.verdict and event.action not in (*_CORRECTIONS, Action.MOVING)]
    if not decisions:
        return None
    correction = next((event for event in reversed(events) if event.action in _CORRECTIONS), None)
    # A verdict given after the user's word only repeats it.
    unprompted = [event for event in decisions if not correction or (event.id or 0) < (correction.id or 0)]
    if not unprompted:
        return None
    return Story(next(filter(_is_junking, unprompted), unprompted[0]), correction)


def _outcome(story: Story, label: Label | None) -> Outcome:
    is_spam = junked = _is_junking(story.decision)
    if label and label.certain:
        is_spam = label.spam
    elif story.correction:
        is_spam = _CORRECTIONS[story.correction.action]
    if junked:
        return Outcome.CAUGHT if is_spam else Outcome.RESCUED
    return Outcome.MISSED if is_spam else Outcome.KEPT
