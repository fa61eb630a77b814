"""The command group. A command's module is imported on use, and every expected failure becomes one line."""

import importlib
import logging
import sys
from typing import Any

import click

from spamfilterd import __version__
from spamfilterd.cli.common import HOME_OPTION, current_home
from spamfilterd.entry import CHECK_FAILED
from spamfilterd.filtering.failures import EXPECTED, describe

# In the order of --help. Each is the function `command` of the module with its name.
COMMANDS = (
    *("demo", "init", "login", "run", "serve", "service", "classify", "learn", "retrain"),
    *("status", "log", "explain", "undo", "allow", "block"),
    *("doctor", "report", "evaluate", "export", "backup", "restore", "reset"),
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"spamfilterd.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except EXPECTED as error:
            click.echo(f"spamfilterd: {describe(error, current_home())}", err=True)
            ctx.exit(_failure_code(1))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="spamfilterd", message="%(prog)s %(version)s")
@HOME_OPTION
def cli() -> None:
    """A personal spam filter for IMAP, Maildir and procmail that learns from your folders.

    \b
    Examples:
      spamfilterd demo                      see it work, on bundled mail
      spamfilterd init me@example.org       set up an account
      spamfilterd run                       filter it
      spamfilterd classify < message.eml    judge one message
    """


def _failure_code(usual: int) -> int:
    """With --check, 1 and 2 are verdicts."""
    return CHECK_FAILED if "--check" in sys.argv else usual


def run() -> None:
    logging.basicConfig(format="spamfilterd: %(message)s")
    try:
        code = cli.main(prog_name="spamfilterd", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = _failure_code(error.exit_code)
    except click.Abort:
        click.echo("Stopped.", err=True)
        code = _failure_code(130)
    sys.exit(code)
