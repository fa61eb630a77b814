"""`spamfilterd backup`"""

import time

import click

from spamfilterd.cli.common import HOME_OPTION, current_home
from spamfilterd.filtering.event_text import counted
from spamfilterd.onboarding.terminal import say
lazy from spamfilterd.maintenance.backup import back_up


@click.command()
@click.argument("path", metavar="FILE", type=click.Path())
@click.option("--with-secrets", is_flag=True, help="Also passwords, sign-ins, and the config's commands and comments.")
@HOME_OPTION
def command(path: str, with_secrets: bool) -> None:
    """Save what was learnt, the config and the rules to a zip file.

    It is safe while the daemon runs, and replaces only an earlier backup. `spamfilterd restore` reads it.

    \b
    Examples:
      spamfilterd backup spamfilterd.zip
      spamfilterd backup --with-secrets /media/encrypted/spamfilterd.zip
    """
    if path == "-":
        raise click.UsageError("name a file; a backup is not written to stdout")
    manifest = back_up(current_home(), path, time.time(), with_secrets=with_secrets)
    say(f"Saved {counted(manifest.examples, 'example')}, the log, the config and the rules to {path}.")
    if with_secrets:
        say("It is not encrypted, and holds your passwords and sign-ins as well as text from your mail.")
    else:
        say("It holds text from your mail, and no password or sign-in. --with-secrets adds those.")
