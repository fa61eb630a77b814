"""What the commands share."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.home import Home
lazy from spamfilterd.message.display import printable


def _remember_home(context: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder:
        context.meta["home"] = folder


HOME_OPTION = click.option(
    "--home",
    metavar="DIR",
    type=click.Path(),
    expose_value=False,
    callback=_remember_home,
    help="Keep config, data and socket in DIR (or set SPAMFILTERD_HOME).",
)
CLIENT_SECRET_OPTION = click.option(
    "--client-secret-file", metavar="FILE", type=click.Path(), help="A file that holds the OAuth2 client's secret."
)
JOBS_OPTION = click.option(
    "--jobs", "-j", metavar="N", type=click.IntRange(1, 256), help="Processes to use on large amounts of mail."
)
YES_OPTION = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


class _Since(click.ParamType[float]):
    """A time ago or a local date, as seconds since the epoch."""

    name = "when"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if ago := re.fullmatch(
            r"(\d{1,6}) ?([smhdw])(?:ec|in|our|ay|eek|econd|inute)?s?(?: ago)?", value.strip().lower()
        ):
            return time.time() - int(ago[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[ago[2]]
        try:
            return datetime.fromisoformat(value.strip()).timestamp()
        except ValueError, OverflowError:
            self.fail(f"{value!r} is not a time; write 30m, 2h, 3d, 2027-01-31 or '2027-01-31 14:00'", param, ctx)


SINCE = _Since()


def current_home() -> Home:
    return Home(click.get_current_context().meta.get("home"))


def command_line(home: Home, *arguments: str) -> str:
    """A command that the user can paste, with `--home` if this one needed it."""
    is_given = home.folder and home.folder != os.environ.get("SPAMFILTERD_HOME")
    return shlex.join(["spamfilterd", *arguments, *(["--home", home.config_folder] if is_given else [])])


def require_accounts(settings: Settings, home: Home) -> None:
    if not settings.accounts:
        raise UserError(f"there is no account in {home.config}; `spamfilterd init` adds one")


def confirm_loss(question: str, yes: bool) -> None:
    """Returns only if the user agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UserError("nothing was changed, as there is no terminal to ask on; give --yes to go ahead")
    click.confirm(question, abort=True)


def warn(text: str) -> None:
    click.echo(f"spamfilterd: {text}", err=True)


def print_json(record: object) -> None:
    """One line, with everything outside ASCII escaped, so that no text from mail can act on a terminal."""
    click.echo(json.dumps(record))


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Shows how far the reading of each folder has got: as bars on a terminal, else as a line now and then."""
    if not sys.stderr.isatty():

        def line(folder: str, done: int, total: int) -> None:
            if done == total or done % 1000 == 0:
                click.echo(f"reading {printable(folder)}: {done:,} of {total:,}", err=True)

        yield line
        return

    columns = (TextColumn("Reading {task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def advance(folder: str, done: int, total: int) -> None:
            if folder not in tasks:
                tasks[folder] = bars.add_task(printable(folder))
            bars.update(tasks[folder], completed=done, total=total)

        yield advance
