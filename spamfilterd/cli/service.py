"""`spamfilterd service`"""

import click

from spamfilterd.cli.common import HOME_OPTION, current_home
from spamfilterd.config import load_settings
from spamfilterd.locks import daemon_pid
from spamfilterd.onboarding import user_service
from spamfilterd.onboarding.config_file import with_tilde
from spamfilterd.onboarding.terminal import say

NOT_RUNNING = 3  # as `systemctl status` exits


@click.group()
@HOME_OPTION
def command() -> None:
    """Install, remove or look at the systemd user service.

    \b
    Examples:
      spamfilterd service install
      spamfilterd service status
      spamfilterd service remove
    """


@command.command()
@click.option("--force", is_flag=True, help="Write the unit anew, even if it was edited or serves another --home.")
@HOME_OPTION
def install(force: bool) -> None:
    """Start filtering now and at every login.

    Run it again after an upgrade, to restart the service.
    """
    home = current_home()
    user_service.install(home, load_settings(home.config), force=force)
    say(f"The service is running, from {_unit()}")
    if not user_service.lingers():
        say("It stops when you log out. `loginctl enable-linger` keeps it running.")


@command.command()
@HOME_OPTION
def remove() -> None:
    """Stop the service and delete its unit.

    Your mail, config and what was learnt stay as they are.
    """
    if user_service.remove(current_home()):
        say(f"Stopped the service and deleted {_unit()}. Your config and what was learnt are kept.")
    else:
        say("The service is not installed.")


@command.command()
@HOME_OPTION
def status() -> int:
    """Say whether the service is installed and running.

    Exit 0 if it is running, 3 otherwise.
    """
    home = current_home()
    if not (words := user_service.installed_command(home)):
        other = f"{_unit()} serves another --home" if user_service.unit_path().exists() else None
        say(f"The service is not installed; {other or '`spamfilterd service install` does that'}.")
        if pid := daemon_pid(home):
            say(f"A daemon that was started some other way is running, as process {pid}.")
        return NOT_RUNNING
    state = user_service.state()
    say(f"The service is {state}, from {_unit()}")
    if user_service.is_program_gone(words):
        say(f"It runs {words[0]}, which is gone; `spamfilterd service install` mends that.")
    elif state != "active":
        say(f"`spamfilterd service install` starts it; if it stops again, {user_service.JOURNAL}.")
    elif not user_service.is_enabled():
        say("It does not start at login; `spamfilterd service install` makes it.")
    elif user_service.lingers():
        say("It starts with the machine, and runs while you are logged out.")
    else:
        say("It starts at login and stops when you log out. `loginctl enable-linger` keeps it running.")
    return 0 if state == "active" else NOT_RUNNING


def _unit() -> str:
    return with_tilde(str(user_service.unit_path()))
