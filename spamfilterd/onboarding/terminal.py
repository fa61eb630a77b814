"""Talking to the user. With nobody to ask, a default is taken, or UserError names the flag that gives the answer."""

import os
import shutil
import textwrap
from typing import Any, NamedTuple

import click

from spamfilterd.errors import UserError
from spamfilterd.message.display import printable


def wrapped(text: str, indent: str = "") -> str:
    """A paragraph as wide as the terminal, or one line where there is none. Paths are never broken."""
    width = shutil.get_terminal_size((10_000, 0)).columns - 1
    wrapper = textwrap.TextWrapper(max(width, 40), indent, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(printable(text))


def say(text: str, *, indent: str = "") -> None:
    click.echo(wrapped(text, indent))


def heading(text: str) -> None:
    click.echo("\n" + (text if os.environ.get("NO_COLOR") else click.style(text, bold=True)))


def say_row(text: str) -> None:
    """A line of a table, cut to the terminal."""
    width = shutil.get_terminal_size((120, 0)).columns - 1
    click.echo(printable(text if len(text) <= width else text[: width - 3] + "..."))


class Asker(NamedTuple):
    is_present: bool

    def ask(self, question: str, flag: str, default: Any = None, kind: Any = None) -> Any:
        """`default` is only a suggestion for a person: it is never taken unseen."""
        self._require(flag)
        answer = click.prompt(question, default, type=kind, show_default=bool(default))
        return answer.strip() if isinstance(answer, str) else answer

    def ask_secret(self, question: str, flag: str) -> str:
        self._require(flag)
        return str(click.prompt(question, hide_input=True))

    def confirm(self, question: str, *, default: bool) -> bool:
        return click.confirm(question, default) if self.is_present else default

    def _require(self, flag: str) -> None:
        if not self.is_present:
            raise UserError(f"an answer is missing; give {flag}, or run it on a terminal, without --yes")
