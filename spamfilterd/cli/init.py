"""`spamfilterd init`"""

import os
from contextlib import nullcontext
from typing import Any

import click

from spamfilterd.cli.common import CLIENT_SECRET_OPTION, HOME_OPTION, JOBS_OPTION, current_home, progress_bars, warn
from spamfilterd.locks import daemon_pid
from spamfilterd.onboarding.presets import PRESETS
lazy from spamfilterd.daemon.edits import edits_held_back
lazy from spamfilterd.onboarding import interview
lazy from spamfilterd.onboarding.first_steps import FirstSteps
lazy from spamfilterd.onboarding.terminal import Asker


@click.command()
@click.argument("target", required=False, metavar="[ADDRESS | MAILDIR]", type=click.Path(readable=False))
@click.option("--maildir", metavar="DIR", type=click.Path(readable=False), help="A Maildir to filter.")
@click.option(
    "--provider",
    type=click.Choice(list(PRESETS), case_sensitive=False),
    help="A preset, for an address at your own domain.",
)
@click.option("--host", metavar="NAME", help="The IMAP server.")
@click.option("--port", metavar="N", type=click.IntRange(1, 65535), help="[default: 993; 143 without implicit TLS]")
@click.option("--tls", type=click.Choice(["implicit", "starttls", "none"]), help="none is for loopback only.")
@click.option("--ca-file", metavar="FILE", type=click.Path(), help="A private CA's certificate to trust.")
@click.option("--user", metavar="NAME", help="The name to log in with.  [default: ADDRESS]")
@click.option("--password-command", metavar="COMMAND", help="A shell command that prints the password.")
@click.option("--password-file", metavar="FILE", type=click.Path(), help="A file whose first line is the password.")
@click.option("--credential", metavar="NAME", help="A systemd credential, now in $CREDENTIALS_DIRECTORY.")
@click.option("--token-command", metavar="COMMAND", help="A shell command that prints an OAuth2 token.")
@click.option("--client-id", metavar="ID", help="Sign in with OAuth2, through this client of your own.")
@CLIENT_SECRET_OPTION
@click.option("--tenant", metavar="ID", help="For a Microsoft client that belongs to one organisation.")
@click.option("--token-url", metavar="URL", help="For OAuth2 with neither Microsoft nor Google.")
@click.option("--device-url", metavar="URL", help="Likewise, to sign in with a code.")
@click.option("--authorize-url", metavar="URL", help="Likewise, to sign in through a browser.")
@click.option("--scope", metavar="WORDS", help="Likewise, the access to ask for.")
@click.option("--junk", metavar="FOLDER", help="Where spam goes.  [default: found by itself]")
@click.option("--unsure", metavar="FOLDER", help="Where unsure mail goes.  [default: it stays in the inbox]")
@click.option("--watch", metavar="FOLDER", multiple=True, help="A folder to filter; repeatable.  [default: INBOX]")
@click.option("--name", metavar="NAME", help="What to call the account.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and add the account if there is a config.")
@click.option("--force", is_flag=True, help="Start the config anew. The old one is kept beside it.")
@click.option("--service/--no-service", default=None, help="Install and start the systemd user service.")
@JOBS_OPTION
@HOME_OPTION
def command(
    target: str | None,
    provider: str | None,
    client_secret_file: str | None,
    name: str | None,
    yes: bool,
    force: bool,
    service: bool | None,
    jobs: int | None,
    **keys: Any,
) -> None:
    """Set up an account, and preview what would be junked.

    It tests the login, writes the config and learns from your folders. It moves no mail.
    On a terminal it asks for what it needs; every answer is also an option.

    \b
    Examples:
      spamfilterd init me@example.org
      spamfilterd init ~/Maildir
      spamfilterd init me@outlook.com --client-id ID
      spamfilterd init me@example.org --provider fastmail --password-file ~/.mailpw
    """
    asker = Asker(is_present=os.isatty(0) and not yes)
    steps = FirstSteps(current_home(), asker, yes=yes, force=force)
    accounts = steps.accounts_to_keep()
    draft = interview.begin(target, keys, provider, asker)
    draft.client_secret_file = client_secret_file
    name = steps.name_for(draft, name, accounts)
    # A running daemon would start moving this account's mail before the preview is shown.
    with edits_held_back(steps.home) if daemon_pid(steps.home) else nullcontext():
        found = steps.set_up(draft, name)
        try:
            steps.learn_and_preview(name, found, progress_bars, jobs or 1)
        except KeyboardInterrupt:
            warn("the config is written and nothing was moved; `spamfilterd run` goes on learning from here")
            raise
    steps.start(service)
