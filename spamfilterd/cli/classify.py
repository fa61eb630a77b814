"""`spamfilterd classify`. The piped forms usually end in `entry`, before click is loaded."""

import atexit
import functools
import itertools
import json
import os
import sys
from collections import Counter

import click

from spamfilterd.cli.common import HOME_OPTION, JOBS_OPTION, current_home, warn
from spamfilterd.cli.numbers import fetch, gone_text, numbered_event, split_numbers
from spamfilterd.entry import CHECK_CODES, classify_stdin
from spamfilterd.errors import UserError
from spamfilterd.filtering.bulk import spread
from spamfilterd.filtering.decision import Decision, probability
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.verdict_text import check_line
from spamfilterd.home import Home
from spamfilterd.mailboxes.files import Skip, Stored, read_messages, skipped_text
from spamfilterd.message.display import printable

_COLOURS = {"spam": "red", "ham": "green", "unsure": "yellow"}


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH | NUMBER]...", type=click.Path(readable=False))
@click.option("--check", is_flag=True, help="Print `spam 0.9973`. Exit 0 spam, 1 ham, 2 unsure, 3 error.")
@click.option("--json", "as_json", is_flag=True, help="A JSON line a message. Exit 1 if any could not be read.")
@JOBS_OPTION
@HOME_OPTION
def command(paths: tuple[str, ...], check: bool, as_json: bool, jobs: int | None) -> int:
    """Judge the message on stdin, or those at each PATH.

    Into a pipe or file, the message on stdin is written back with X-Spam-* headers added.
    A PATH is a file, a folder of files, a Maildir, an mbox, or a zip or tar archive of them.
    A NUMBER is from `spamfilterd log`.

    \b
    Examples:
      spamfilterd classify < message.eml
      spamfilterd classify --check < message.eml
      spamfilterd classify --json ~/Maildir/.Junk
    """
    home = current_home()
    if check and as_json:
        raise click.UsageError("give either --check or --json")
    if not paths and sys.stdin.isatty():
        raise click.UsageError("pipe a message in, as in `spamfilterd classify < message.eml`, or name a PATH")
    if check:
        return _check_file(home, paths) if paths else classify_stdin(home, checking=True)
    if not paths and not as_json:
        return _tell_person(home) if sys.stdout.isatty() else classify_stdin(home, checking=False)

    with _filter(home.folder).learner():
        pass  # a bad config or model is dealt with once, here, and not in each worker
    work = functools.partial(_lines, home.folder, as_json)
    failed = False
    skipped: Counter[Skip] = Counter()
    numbers, files = split_numbers(paths)
    at_hand = _numbered(home, numbers) if paths else [Stored("-", sys.stdin.buffer.read())]
    for lines, had_error, skips in itertools.chain([work(at_hand)], spread(work, files, jobs) if files else ()):
        sys.stdout.write(lines)
        failed |= had_error
        skipped.update(skips)
    if skipped:
        warn(skipped_text(skipped))
    return int(failed)


@functools.cache
def _filter(folder: str | None) -> Filter:
    """One for each process."""
    filter = Filter(Home(folder))
    atexit.register(filter.close)
    return filter


def _numbered(home: Home, numbers: list[str]) -> list[Stored]:
    filter = _filter(home.folder)
    events = [numbered_event(filter.store, number) for number in numbers]
    raws = fetch(filter, events)
    return [Stored(str(e.id), raws.get(e.identity, b""), None if e.identity in raws else gone_text(e)) for e in events]


def _lines(folder: str | None, as_json: bool, batch: list[Stored]) -> tuple[str, bool, list[Skip]]:
    """The output, whether any message could not be read, and why others were skipped."""
    found = [stored for stored in batch if not stored.skip]
    mails = [Mail.read(stored.raw) for stored in found if not stored.error]
    decisions = iter(_filter(folder).judge(mails))
    line = _json_line if as_json else _plain_line
    lines = [line(stored, None if stored.error else next(decisions)) for stored in found]
    return "".join(lines), len(mails) < len(found), [stored.skip for stored in batch if stored.skip]


def _json_line(stored: Stored, decision: Decision | None) -> str:
    path = json.dumps(stored.path)
    if decision is None:
        return f'{{"path": {path}, "error": {json.dumps(stored.error)}}}\n'
    verdict, score = decision.verdict, decision.score
    return f'{{"path": {path}, "verdict": "{verdict}", "probability": {probability(score)!r}, "score": {score!r}}}\n'


def _plain_line(stored: Stored, decision: Decision | None) -> str:
    return f"{check_line(decision) if decision else 'error':>13}  {printable(stored.path)}" + (
        "\n" if decision else f": {printable(stored.error or '')}\n"
    )


def _check_file(home: Home, paths: tuple[str, ...]) -> int:
    numbers, files = split_numbers(paths)
    messages = itertools.chain(_numbered(home, numbers), read_messages(files))
    stored = next(messages, None)
    if stored is None or next(messages, None):
        raise UserError("--check judges exactly one message; use --json for several")
    if stored.error:
        raise UserError(f"{stored.path}: {stored.error}")
    (decision,) = _filter(home.folder).judge([Mail.read(stored.raw)])
    click.echo(check_line(decision))
    return CHECK_CODES[decision.verdict]


def _tell_person(home: Home) -> int:
    (decision,) = _filter(home.folder).judge([Mail.read(sys.stdin.buffer.read())])
    verdict = decision.verdict
    shown = verdict if os.environ.get("NO_COLOR") else click.style(verdict, fg=_COLOURS[verdict], bold=True)
    click.echo(
        f"{shown}: the spam probability is {decision.probability:.4f}, "
        f"and mail is junked from {probability(decision.cut):.4f}."
    )
    if decision.rule:
        click.echo(f"Rules: {printable(decision.rule)}.")
    click.echo("`spamfilterd explain` says why.")
    return 0
