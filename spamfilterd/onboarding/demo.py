"""The demo's story. Every figure is read from the daemon's records and checked against the Maildir.

A daemon that does not do its job raises UserError.
"""

import itertools
import re
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack

import click

from spamfilterd.filtering.decision import probability
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.message.identity import identity
from spamfilterd.onboarding.demo_stage import INBOX, JUNK, Stage
from spamfilterd.onboarding.terminal import heading, say, say_row
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store

_VERDICTS = (Action.KEPT, Action.JUNKED)


def perform(stage: Stage, mail: dict[str, list[bytes]], command: Sequence[str] = ()) -> None:
    say("This runs the real daemon on a scratch Maildir.")
    say("The mail is from the SpamAssassin public corpus, and the last six new messages are made up in today's style.")
    heading("1. It learns from the mailbox")
    for raw in mail["history/ham"]:
        stage.deliver(raw, read=True)
    for raw in mail["history/spam"]:
        stage.deliver(raw, JUNK)
    _tell(f"The inbox holds {len(mail['history/ham'])} read messages, and Junk {len(mail['history/spam'])} spams.")
    with ExitStack() as stack:
        store = stack.enter_context(Store(stage.home))
        stack.enter_context(stage.daemon(command))
        story = _Story(stage, store)
        story.learning()
        heading("2. It filters new mail, which it has never seen")
        events = story.filtering(mail["new/ham"], mail["new/spam"])
        heading("3. You correct it, by dragging a message")
        story.correcting(events, mail["new/spam"])
    if sorted(stage.holds(INBOX) + stage.holds(JUNK)) != sorted(stage.delivered):
        raise stage.failure("a message was lost, doubled or altered")
    click.echo()
    say(f"All {len(stage.delivered)} messages are still there, once each and byte for byte.")
    say("For your own mail: spamfilterd init")


class _Story:
    def __init__(self, stage: Stage, store: Store) -> None:
        self.stage, self.store = stage, store

    def learning(self) -> None:
        def first_sync() -> float | None:
            health = self.store.accounts.health("demo")
            if health.error:
                raise self.stage.failure(health.error)
            return health.synced_at

        self.stage.wait("read the mailbox", first_sync)
        if not (learnt := sum(self.store.examples.counts().values())):
            raise self.stage.failure("the daemon learnt nothing from the mailbox")
        _tell(f"It has learnt from {learnt} of them, and is watching the inbox.")

    def filtering(self, ham: list[bytes], spam: list[bytes]) -> dict[bytes, Event]:
        arrivals = [raw for pair in itertools.zip_longest(ham, spam) for raw in pair if raw]
        for raw in arrivals:
            self.stage.deliver(raw)
        events = {raw: self._judged(raw) for raw in arrivals}
        say_row("  really  P(spam)  verdict")
        for raw, event in events.items():
            verdict = "junked" if event.action == Action.JUNKED else f"kept{', unsure' * (event.verdict == 'unsure')}"
            say_row(f"  {'spam' if raw in spam else 'wanted':8}{_chance(event.score):9}{verdict:14}{_subject(event)}")
        caught, wrong = (sum(events[raw].action == Action.JUNKED for raw in kind) for kind in (spam, ham))
        _tell(f"It caught {caught} of {len(spam)} spams, and junked {wrong or 'none'} of {len(ham)} wanted messages.")
        cut = _chance(events[arrivals[-1]].cut)
        _tell(f"It junks from {cut} up. A lost mail costs more than a spam, so in doubt it keeps.")
        return events

    def correcting(self, events: dict[bytes, Event], spam: list[bytes]) -> None:
        raw, to_junk, reason = _worth_correcting(events, spam)
        copy = near_copy(raw)
        with Filter(self.stage.home) as filter:
            (before,) = filter.judge([Mail.read(copy)])
        _tell(f'{reason} You drag "{_subject(events[raw])}" {"to" if to_junk else "out of"} Junk.')
        self.stage.drag(raw, JUNK if to_junk else INBOX)
        correction = self._event(raw, "notice the correction", (Action.DRAGGED_TO_JUNK, Action.RESCUED))
        _tell(f"The daemon sees that, and learns it as {'spam' if to_junk else 'wanted'}.")

        heading("4. It has learnt")
        self.stage.deliver(copy)
        after = self._judged(copy)
        _tell("A near copy arrives, with another Message-ID and some words changed.")
        _tell(f"Before your correction: {_chance(before.score)}, {_fate(before.verdict)}")
        _tell(f"Now:                    {_chance(after.score)}, {_fate(after.verdict)}")
        gain = ((after.score or 0) - before.score) * (1 if to_junk else -1)
        if gain <= 0 and (after.verdict == "spam") != to_junk:
            raise self.stage.failure("the correction had no effect on a near copy")
        if not self.store.events.latest(1, (Action.JUNKED,)):
            raise self.stage.failure("the daemon junked nothing at all")
        if others := self.store.events.latest(-1, (Action.FOLLOWED, Action.RETURNED), correction.at):
            _tell(f"It also thought again about {counted(len(others), 'earlier message')}:")
            for event in others:
                say_row(f"    {'junked' if event.action == Action.FOLLOWED else 'brought back'}: {_subject(event)}")

    def _judged(self, raw: bytes) -> Event:
        event = self._event(raw, "judge a new message", _VERDICTS)
        if not any(held.endswith(raw) for held in self.stage.holds(JUNK if event.verdict == "spam" else INBOX)):
            raise self.stage.failure(f"a message judged {event.verdict} is in the wrong folder")
        return event

    def _event(self, raw: bytes, task: str, actions: Sequence[Action]) -> Event:
        who = identity(raw)
        return self.stage.wait(
            task, lambda: next((e for e in self.store.events.about(who) if e.action in actions), None)
        )


def _worth_correcting(events: dict[bytes, Event], spam: list[bytes]) -> tuple[bytes, bool, str]:
    """The message, whether it goes to Junk, and why."""
    by_score = sorted(events, key=lambda raw: events[raw].score or 0)
    kept = [raw for raw in by_score if events[raw].action == Action.KEPT]
    if wrong := [raw for raw in by_score if raw not in spam and raw not in kept]:
        return wrong[-1], False, "A wanted message is in Junk."
    if missed := [raw for raw in kept if raw in spam]:
        return missed[0], True, "A spam got through."
    return kept[-1], True, "It made no mistake, so suppose that you are tired of one mailing."


def near_copy(raw: bytes) -> bytes:
    """Another Message-ID, and every tenth plain word spelt backwards."""
    head, gap, body = raw.partition(b"\n\n")
    head = re.sub(rb"(?im)^(message-id:\s*<)", rb"\g<1>2", head)
    numbers = itertools.count()
    return head + gap + re.sub(rb"(?<= )[a-z]{3,}(?= )", lambda word: word[0][:: 1 if next(numbers) % 10 else -1], body)


def _subject(event: Event) -> str:
    return textwrap.shorten(event.subject, 45, placeholder="...")


def _chance(score: float | None) -> str:
    return f"{probability(score or 0):.4f}"


def _fate(verdict: str | None) -> str:
    return "goes to Junk" if verdict == "spam" else "stays in the inbox"


def _tell(text: str) -> None:
    say(text, indent="  ")
