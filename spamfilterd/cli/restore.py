"""`spamfilterd restore`"""

import time

import click

from spamfilterd.cli.common import HOME_OPTION, YES_OPTION, command_line, confirm_loss, current_home
from spamfilterd.filtering.event_text import counted
from spamfilterd.onboarding.terminal import say
lazy from spamfilterd.maintenance.backup import Manifest
lazy from spamfilterd.maintenance.restore import restore


@click.command()
@click.argument("path", metavar="FILE", type=click.Path())
@YES_OPTION
@HOME_OPTION
def command(path: str, yes: bool) -> None:
    """Bring back a backup, here or on another machine.

    Stop the daemon first. It asks before it replaces a database, and keeps a config that is there already.

    \b
    Examples:
      spamfilterd restore spamfilterd.zip
    """
    home = current_home()

    def confirm(manifest: Manifest) -> None:
        confirm_loss(f"Replace what was learnt in {home.data_folder} with {_contents(manifest)}?", yes)

    manifest, set_aside, unused_config = restore(home, path, confirm)
    say(f"Restored {_contents(manifest)}.")
    if set_aside:
        say(f"What it replaced is kept as {' and '.join(set_aside)}.")
    if unused_config:
        say(f"Your config stays as it is. The backup's is {unused_config}.")
    elif manifest.left_out:
        say(f"Before it can run, in {home.config_folder}:")
        for step in manifest.left_out:
            say(step, indent="  ")
    say(f"`{command_line(home, 'doctor')}` checks it, and `{command_line(home, 'service', 'install')}` starts it.")


def _contents(manifest: Manifest) -> str:
    made = time.strftime("%F %H:%M", time.localtime(manifest.made_at))
    return f"the backup of {made}, with {counted(manifest.examples, 'example')}"
