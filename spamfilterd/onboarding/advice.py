"""Picks the one thing that would help the filter most, from what became of recent mail. Nothing here fails."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spamfilterd.config import Settings
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.outcomes import Outcome, Story
from spamfilterd.filtering.rule_effects import address_of
from spamfilterd.filtering.rule_file import senders_of
from spamfilterd.filtering.rules import Rules
from spamfilterd.learning.tuning import NEAR_THE_CUT, PERSONAL
from spamfilterd.store.events import Action

REPEATED = 2  # mistakes on one sender, or of one kind
WAITING = 5  # messages in Unsure


class Advice(NamedTuple):
    text: str
    command: tuple[str, ...] = ()  # the arguments to spamfilterd


class Situation(NamedTuple):
    settings: Settings
    rules: Rules
    stories: Mapping[Outcome, Sequence[Story]]
    ham: int  # examples
    spam: int
    in_unsure: int
    is_failing: bool
    is_unattended: bool
    is_served: bool = False  # by `serve`, which needs no account and moves no mail


def advise(situation: Situation) -> Advice | None:
    return next(_candidates(situation), None)


def _candidates(situation: Situation) -> Iterator[Advice]:
    """Whether it runs comes first, then wanted mail, then spam."""
    settings, rules, stories, ham, spam, in_unsure, is_failing, is_unattended, is_served = situation
    if is_failing:
        yield Advice("Mend the problem above. This checks each step, and says how:", ("doctor",))
    if is_unattended and is_served:
        yield Advice("Start `spamfilterd serve`. Until then, mail is delivered untagged.")
    if is_unattended:
        yield Advice("Keep it running, so that new mail is filtered:", ("service", "install"))
    if not is_served and not settings.accounts and not any(stories.values()):
        yield Advice("Set up an account:", ("init",))

    rescued, missed = stories[Outcome.RESCUED], stories[Outcome.MISSED]
    for story in rescued:
        if _ruled_on(rules, story) == {"block"}:
            text = f"A rule blocks {address_of(story.decision)}, whose mail you rescued. Allow that sender:"
            yield Advice(text, ("allow", str(story.decision.id)))
    for count, story in _repeated_senders(rescued, rules):
        text = f"It junked {count} wanted messages from {address_of(story.decision)}. Allow that sender:"
        yield Advice(text, ("allow", str(story.decision.id)))
    unruled = [story for story in rescued if not _ruled_on(rules, story)]
    if len(unruled) >= REPEATED:
        setting = "`threshold`" if settings.threshold else "`false_positive_cost`"
        yield Advice(f"It junked {len(unruled)} wanted messages. See what a higher {setting} would do:", ("report",))

    for count, story in _repeated_senders(missed, rules):
        text = f"It missed {count} spams from {address_of(story.decision)}. Block that sender:"
        yield Advice(text, ("block", str(story.decision.id)))
    kept_unsure = [s.decision for s in missed if (s.decision.verdict, s.decision.action) == ("unsure", Action.KEPT)]
    for name, count in Counter(event.account or "" for event in kept_unsure).most_common():
        if count >= REPEATED and name in settings.accounts and not settings.accounts[name].unsure:
            yield Advice(
                f"It was unsure of {count} spams that reached the inbox. To set such mail aside, add "
                f'`unsure = "Unsure"` to the account {name} in the config.'
            )
    if in_unsure >= WAITING:
        yield Advice(f"Sort the {in_unsure:,} messages in Unsure. Each one that you move to Junk or back teaches it.")

    doubtful = [s for s in stories[Outcome.CAUGHT] if not s.correction and _is_near_the_cut(s)]
    if spam < PERSONAL:
        how = "Move spam to Junk instead of deleting it." if settings.accounts else "Give it more with `learn --spam`."
        yield Advice(f"It has learnt from only {counted(spam, 'spam')}. {how}")
    if ham < PERSONAL:
        yield Advice(f"It has learnt from only {counted(ham, 'wanted message')}. Give it more with `learn --ham PATH`.")
    if doubtful:
        yield Advice(f"Look over the {counted(len(doubtful), 'close call')} among what it junked:", ("report",))


def _repeated_senders(stories: Sequence[Story], rules: Rules) -> Iterator[tuple[int, Story]]:
    """How often each sender that no rule names yet is among them, with its latest story."""
    latest = {address_of(story.decision): story for story in reversed(stories)}
    for address, count in Counter(address_of(story.decision) for story in stories).most_common():
        story = latest[address]
        if address and count >= REPEATED and not _ruled_on(rules, story):
            yield count, story


def _ruled_on(rules: Rules, story: Story) -> set[str]:
    """The sides on which its sender is listed."""
    address = address_of(story.decision)
    return {rule.action for rule in rules.rule if senders_of(rule) and rule.matches_address(address)}


def _is_near_the_cut(story: Story) -> bool:
    event = story.decision
    return event.score is not None and 0 <= event.score - (event.cut or 0.0) < NEAR_THE_CUT
