"""`spamfilterd login`"""

import os

import click

from spamfilterd.cli.common import CLIENT_SECRET_OPTION, HOME_OPTION, current_home, require_accounts
from spamfilterd.config import Account, load_settings
from spamfilterd.errors import UserError
lazy from spamfilterd.onboarding.config_file import with_tilde
lazy from spamfilterd.onboarding.sign_in import log_in_anew
lazy from spamfilterd.onboarding.terminal import Asker, say


@click.command()
@click.argument("name", metavar="[ACCOUNT]", required=False)
@click.option("--browser", is_flag=True, help="Sign in through a browser where a device code is the default.")
@CLIENT_SECRET_OPTION
@HOME_OPTION
def command(name: str | None, browser: bool, client_secret_file: str | None) -> None:
    """Sign in to Microsoft or Google with OAuth2.

    ACCOUNT is the name or address of an account that has a `client_id`; with only one, it can be left out.
    The sign-in renews itself from then on, and a running daemon takes it up.

    \b
    Examples:
      spamfilterd login outlook
      spamfilterd login me@gmail.com --client-secret-file ~/secret
    """
    home = current_home()
    settings = load_settings(home.config)
    require_accounts(settings, home)
    account = _chosen(settings.accounts, name)
    log_in_anew(account, Asker(is_present=os.isatty(0)), client_secret_file, browser=browser)
    say(f"Logged in to {account.host} as {account.user}.")
    say(f"The sign-in is kept in {with_tilde(account.token_file or '')}, which only you can read.")


def _chosen(accounts: dict[str, Account], name: str | None) -> Account:
    by_address = [key for key, account in accounts.items() if not name or (account.user or "").lower() == name.lower()]
    meant = [name] if name in accounts else by_address
    able = [key for key in meant if accounts[key].client_id]
    if not meant:
        raise UserError(f"there is no account called {name}; give one of {', '.join(accounts)}")
    if not able:
        raise UserError(
            f"{name or 'every account'} is set up without OAuth2; to sign in to an IMAP account, give it a `client_id` "
            "in place of its password setting (see docs/sign-in.md)"
        )
    if len(able) > 1:
        raise UserError(f"several accounts use OAuth2; give one of {', '.join(able)}")
    return accounts[able[0]]
