"""What `explain` shows. Text from mail is made printable and never read as markup, so it cannot act on a terminal."""

import io
import itertools
import sys
import time
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

from spamfilterd.cli.explain_findings import Findings
from spamfilterd.filtering.decision import IGNORED
from spamfilterd.filtering.event_text import describe_event
from spamfilterd.filtering.reasons import Reasons, unpacked_reasons
from spamfilterd.learning.contributions import (
    LABEL_REASONS,
    PART_MEANINGS,
    VISIBLE,
    shown_facts,
    shown_parts,
    word_totals,
)
from spamfilterd.learning.explanation import Clue, Clues, Word
from spamfilterd.learning.labels import Label
from spamfilterd.message.display import printable
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event

WIDTH = 100
LINES_SHOWN = 40  # of the text, beside every later line that holds a strong word

# Orange and blue tell apart under most colour blindness, and black on them reads on any background.
_SHADES = {True: ("color(223)", "color(215)", "color(208)"), False: ("color(153)", "color(111)", "color(33)")}
_SHADE_FROM = (0.08, 0.25, 0.55)  # of the message's strongest push
_INKS = {True: "color(166)", False: "color(32)"}
_VERDICT_INKS = {"spam": _INKS[True], "ham": _INKS[False], "unsure": "yellow"}
_BAR = 12


def show(lines: Iterable[Text]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    lines = list(lines)
    for line in lines:
        line.rstrip()
    Console().print(Text("\n").join(lines), soft_wrap=True)


def word_lines(word: str, weight: float) -> Iterator[Text]:
    leaning = "neither way" if abs(weight) < VISIBLE else f"towards {'spam' if weight > 0 else 'ham'}"
    yield Text.assemble(f"{printable(word)}: ", _push(weight), f", {leaning}, in a text that holds nothing else.")


def clue_lines(clues: Clues) -> Iterator[Text]:
    strongest = max((abs(clue.weight) for clue in clues.spam + clues.ham), default=0)

    def half(clue: Clue | None) -> Text:
        text = Text(printable(clue.word) if clue else "")
        text.truncate(18, pad=True)
        return (
            text + Text.assemble(_push(clue.weight, 7), " ", _bar(clue.weight, strongest)) if clue else text + " " * 20
        )

    yield Text(f"{'Towards spam':<40}Towards ham", "bold")
    for spam, ham in itertools.zip_longest(clues.spam, clues.ham):
        yield half(spam) + "  " + half(ham)


def message_lines(findings: Findings) -> Iterator[Text]:
    decision, console = findings.decision, Console()
    width = _width(console)
    yield Text.assemble(
        "Today: " if findings.events else "",
        (decision.verdict, f"bold {_VERDICT_INKS[decision.verdict]}"),
        f": score {decision.score:+.2f}, a spam probability of {decision.probability:.4f}. ",
        f"Mail is junked from {decision.cut:+.2f}.",
    )
    yield Text()
    yield from _reading(findings, console, width)
    yield Text()
    totals = word_totals(findings.message, findings.explanation)
    for name, spam in (("spam", True), ("ham", False)):
        if words := [(word, push) for word, push in totals if (push > 0) == spam][:8]:
            yield _row(f"Towards {name}", words, width)
    yield Text()
    if facts := shown_facts(findings.explanation):
        yield from _facts("Evidence", facts)
        yield Text()
    yield from _sum(findings, width)
    for hit in decision.hits:
        effect = (
            f"makes it {hit.verdict}, whatever the score" if hit.verdict else f"adds {hit.points:+.2f} to the score"
        )
        yield Text(f"{'Rule':<14}{printable(hit.name)}{'' if hit.symbol == IGNORED else f': {effect}'}")
    if findings.events is not None:
        yield from _past(findings.events, findings.label, width)
    if findings.label:
        yield Text("Today's score knows that.")


def _reading(findings: Findings, console: Console, width: int) -> Iterator[Text]:
    """The gutter keeps a line of the mail from passing for one of ours."""
    message, explanation = findings.message, findings.explanation
    strongest = max([0.1, *(abs(word.weight) for word in explanation.subject + explanation.text)])
    coloured = console.color_system is not None and not console.no_color
    lines = list(_marked(message.text, explanation.text, strongest, coloured).split("\n"))
    kept = lines[:LINES_SHOWN] + [line for line in lines[LINES_SHOWN:] if _holds_strong_word(line)]
    if message.subject:
        kept.insert(
            0, Text.assemble(("Subject: ", "bold"), _marked(message.subject, explanation.subject, strongest, coloured))
        )
    for line in kept:
        for piece in line.wrap(console, width - 2):
            yield Text.assemble(("| ", "dim"), piece)
    if left_out := len(lines) + bool(message.subject) - len(kept):
        yield Text(f"({left_out} more lines without a strong word; --json has them all)", "dim")


def _marked(source: str, words: Sequence[Word], strongest: float, coloured: bool) -> Text:
    """Without colour, a strong word is followed by its push."""
    safe, text, done = "\n".join(map(printable, source.split("\n"))), Text(), 0
    for start, end, weight in words:
        level = sum(abs(weight) >= share * strongest for share in _SHADE_FROM)
        if level:
            text.append(safe[done:start])
            text.append(safe[start:end], f"color(16) on {_SHADES[weight > 0][level - 1]}")
            text.append(f"[{weight:+.2f}]" if level > 1 and not coloured else "")
            done = end
    return text.append(safe[done:])


def _holds_strong_word(line: Text) -> bool:
    return any(str(span.style).endswith(shades[1:]) for span in line.spans for shades in _SHADES.values())


def _sum(findings: Findings, width: int) -> Iterator[Text]:
    parts, details = shown_parts(findings.explanation), _details(findings.message)
    strongest = max(map(abs, parts.values()), default=0)
    for name, push in parts.items():
        detail = Text(printable(details.get(name, "")), "dim")
        detail.truncate(max(8, width - 23 - _BAR), overflow="ellipsis")
        yield Text.assemble(f"{name.capitalize():<13}", _push(push, 7), " ", _bar(push, strongest), " ", detail)
    yield Text(f"{'Score':<13}{findings.decision.score:>+7.2f}", "bold")


def _details(message: Message) -> dict[str, str]:
    return PART_MEANINGS | {
        "sender": message.sender,
        "recipients": message.recipients,
        "links": message.links,
        "shape": ", ".join(filter(None, [message.structure, message.mailer, "the names of its headers"])),
        "route": message.route,
    }


def gone_lines(events: Sequence[Event], label: Label | None) -> Iterator[Text]:
    """What the log says of a message that cannot be read now."""
    yield Text(printable(f'"{events[0].subject}" from {events[0].sender or "nobody"}'), "bold")
    yield from _past(events, label, _width(Console()))


def _past(events: Sequence[Event], label: Label | None, width: int) -> Iterator[Text]:
    yield Text()
    for event in events:
        # Sender and subject are above already.
        what = describe_event(event._replace(identity=b""))
        yield Text(f"{time.strftime('%F %H:%M', time.localtime(event.at))}  #{event.id}  {what}")
        if reasons := unpacked_reasons(event.reasons):
            yield Text(f"  It scored {event.score:+.2f} then, and mail was junked from {event.cut:+.2f}.")
            yield from _reasons(reasons, width)
    if label:
        yield Text(f"Learnt as {'spam' if label.spam else 'ham'}, because {LABEL_REASONS[label]}.")
    else:
        yield Text("It has not been learnt." if events else "The filter has no record of this message.")


def _reasons(reasons: Reasons, width: int) -> Iterator[Text]:
    if reasons.parts:
        yield _row("  Parts", reasons.parts.items(), width)
    if reasons.words:
        yield _row("  Words", reasons.words.items(), width)
    yield from _facts("  Evidence", reasons.facts.items())


def _row(title: str, pushes: Iterable[tuple[str, float]], width: int) -> Text:
    """As many as fit on the line."""
    items = [Text.assemble(printable(name), " ", _push(push)) for name, push in pushes]
    fitting = sum(end <= width - 12 for end in itertools.accumulate(item.cell_len + 2 for item in items))
    return Text(f"{title:<14}") + Text(", ").join(items[: max(1, fitting)])


def _facts(title: str, facts: Iterable[tuple[str, float]]) -> Iterator[Text]:
    for number, (fact, push) in enumerate(facts):
        yield Text.assemble(f"{'' if number else title:<13}", _push(push, 7), f" {printable(fact)}")


def _width(console: Console) -> int:
    return max(40, min(console.width, WIDTH)) if console.is_terminal else WIDTH


def _push(push: float, width: int = 0) -> Text:
    return Text(f"{push:>+{width}.2f}" if width else f"{push:+.2f}", _INKS[push > 0])


def _bar(push: float, strongest: float) -> Text:
    return Text(("■" * round(_BAR * abs(push) / strongest)).ljust(_BAR), _INKS[push > 0])
