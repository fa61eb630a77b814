"""`spamfilterd explain`"""

import itertools
import sys
from typing import Any

import click

from spamfilterd.cli.common import HOME_OPTION, current_home, print_json, warn
from spamfilterd.cli.explain_findings import Findings
from spamfilterd.cli.log import as_record
from spamfilterd.cli.numbers import fetch, gone_text, is_number, numbered_event
from spamfilterd.errors import MailboxError, UserError
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.learning.contributions import all_parts
from spamfilterd.learning.explanation import explain, strongest_clues, word_weight
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.files import read_messages
from spamfilterd.message.display import printable
from spamfilterd.message.parse import from_text, parse
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event
lazy from spamfilterd.cli import explain_display as display
lazy from spamfilterd.onboarding.demo_stage import bundled_mail

CLUES = 15
CLUE_SOURCES = 3000  # the latest examples


@click.command()
@click.argument("path", required=False, metavar="[PATH | NUMBER]", type=click.Path(readable=False))
@click.option("--text", metavar="TEXT", help="Explain a typed text.")
@click.option("--word", metavar="WORD", help="Give one word's weight.")
@click.option("--clues", is_flag=True, help="List the strongest clues on both sides.")
@click.option("--json", "as_json", is_flag=True, help="The same as JSON.")
@HOME_OPTION
def command(path: str | None, text: str | None, word: str | None, clues: bool, as_json: bool) -> None:
    """Show why a message scores as it does, and what happened to it.

    The message is at PATH, has that NUMBER in `spamfilterd log`, or is on stdin.
    Without any, on a terminal, the strongest clues are listed.
    Pushes are in log-odds: positive towards spam, negative towards ham.

    \b
    Examples:
      spamfilterd explain message.eml
      spamfilterd explain 452
      spamfilterd explain --text "Claim your prize now"
      spamfilterd explain --word invoice
    """
    asked = sum(value is not None for value in (path, text, word)) + clues
    if asked > 1:
        raise click.UsageError("give only one of PATH, --text, --word and --clues")
    with Filter(current_home()) as filter:
        if word is not None:
            weight = _word_weight(filter, word)
            record, lines = {"word": word, "weight": weight}, display.word_lines(word, weight)
        elif clues or (not asked and sys.stdin.isatty()):
            with filter.learner() as learner:
                found = strongest_clues(learner, _clue_sources(filter), CLUES)
            record = {side: [clue._asdict() for clue in each] for side, each in found._asdict().items()}
            lines = display.clue_lines(found)
        elif path and is_number(path):
            event = numbered_event(filter.store, path)
            if mail := _fetch(filter, event):
                findings = _examine(filter, mail)
                record, lines = _as_record(findings), display.message_lines(findings)
            else:
                label, events = filter.store.examples.label(event.identity), filter.store.events.about(event.identity)
                record, lines = _past_record(label, events), display.gone_lines(events, label)
        else:
            findings = _examine(filter, _read(path) if text is None else Mail(b"", from_text(text), b""))
            record, lines = _as_record(findings), display.message_lines(findings)
    if as_json:
        print_json(record)
    else:
        display.show(lines)


def _word_weight(filter: Filter, word: str) -> float:
    words = from_text(word).text.split()
    if len(words) != 1:
        raise click.UsageError("--word takes one word; use --text for more")
    with filter.learner() as learner:
        return word_weight(learner, words[0])


def _clue_sources(filter: Filter) -> list[Message]:
    """The model holds hashes, so the words to weigh must come from mail: the user's, or on day one the demo's."""
    with filter.store.transaction(write=False):
        messages = [example.message for example in filter.store.examples.in_arrival_order()[-CLUE_SOURCES:]]
    if messages:
        return messages
    if not filter.settings.starter:
        raise UserError("there is no model yet; teach it with `spamfilterd learn` or `retrain`")
    return [parse(raw) for folder in bundled_mail().values() for raw in folder]


def _read(path: str | None) -> Mail:
    if path in (None, "-"):
        if not (raw := sys.stdin.buffer.read()):
            raise UserError("stdin is empty; pipe a message in, name its file, or use --text, --word or --clues")
        return Mail.read(raw)
    found = list(itertools.islice(read_messages([path or ""]), 2))
    if len(found) != 1:
        raise UserError(f"{path} holds {'several messages' if found else 'no message'}; name the file of one")
    if found[0].error:
        raise UserError(f"{found[0].path}: {found[0].error}; for a typed text, use --text")
    return Mail.read(found[0].raw)


def _fetch(filter: Filter, event: Event) -> Mail | None:
    try:
        raw = fetch(filter, [event]).get(event.identity)
    except MailboxError as error:
        warn(printable(f"cannot fetch message {event.id}: {error}"))
        return None
    if raw is None:
        warn(gone_text(event))
    return Mail.read(raw) if raw else None


def _examine(filter: Filter, mail: Mail) -> Findings:
    with filter.learner() as learner:
        (decision,) = filter.judge([mail])
        explanation = explain(learner, mail.message)
    events = filter.store.events.about(mail.identity) if mail.identity else None
    return Findings(mail.message, decision, explanation, filter.store.examples.label(mail.identity), events)


def _as_record(findings: Findings) -> dict[str, Any]:
    message, decision, explanation, label, events = findings
    fields = {"subject": (message.subject, explanation.subject), "text": (message.text, explanation.text)}
    return {
        "verdict": decision.verdict,
        "probability": decision.probability,
        "score": decision.score,
        "cut": decision.cut,
        "parts": all_parts(explanation),
        "facts": [fact._asdict() for fact in explanation.facts],
        "subject": message.subject,
        "text": message.text,
        "words": [
            {"word": source[word.start : word.end], "in": name, **word._asdict()}
            for name, (source, words) in fields.items()
            for word in words
        ],
        "rules": [hit._asdict() for hit in decision.hits],
        **_past_record(label, events or []),
    }


def _past_record(label: Label | None, events: list[Event]) -> dict[str, Any]:
    return {"label": label.value if label else None, "events": list(map(as_record, events))}
