"""`spamfilterd reset`"""

import click

from spamfilterd.cli.common import HOME_OPTION, YES_OPTION, command_line, confirm_loss, current_home
from spamfilterd.config import load_settings
from spamfilterd.filtering.event_text import counted
from spamfilterd.locks import daemon_pid
from spamfilterd.onboarding.terminal import say
from spamfilterd.store.store import Store
lazy from spamfilterd.maintenance.reset import reset


@click.command()
@YES_OPTION
@HOME_OPTION
def command(yes: bool) -> None:
    """Forget what was learnt, and start again from your folders.

    What you took out of Junk is still never put back. Your config, rules and log stay. It asks first.

    \b
    Examples:
      spamfilterd reset
    """
    home = current_home()
    has_accounts = bool(load_settings(home.config).accounts)
    with Store(home, create=False) as store:
        if store.is_stand_in:
            say("Nothing has been learnt yet.")
            return
        examples = counted(sum(store.examples.counts().values()), "example")
    if not yes:
        say(f"This forgets the model, its {examples} and your corrections. `spamfilterd backup` can save them first.")
    confirm_loss("Forget what was learnt?", yes)
    reset(home)
    say(f"Forgot {examples}. What you took out of Junk stays out.")
    if has_accounts and daemon_pid(home):
        say("The daemon learns from your folders again within a minute.")
    elif has_accounts:
        say(f"`{command_line(home, 'retrain')}` or the next run learns from your folders again.")
