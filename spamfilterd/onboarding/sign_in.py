"""Leads the user through an OAuth2 sign-in, for `login` and `init`. A failure is a UserError, and stores nothing."""

import os
import select
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress

import click
import msgspec

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError, UserError
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.mailboxes.imap.secret import read_secret_file
from spamfilterd.mailboxes.interface import LoginRefused
from spamfilterd.mailboxes.oauth import device_flow
from spamfilterd.mailboxes.oauth.browser_flow import Answer, BrowserFlow
from spamfilterd.mailboxes.oauth.grant import Grant, new_grant, read_grant, save_grant
from spamfilterd.mailboxes.oauth.provider import RequestRefused, Tokens, provider_for
from spamfilterd.onboarding.terminal import Asker, say

BROWSER_SECONDS = 900.0
_SECRET_OPTION = "--client-secret-file"
_DECLINED = ("access_denied", "authorization_declined")


def log_in_anew(account: Account, asker: Asker, secret_file: str | None, *, browser: bool) -> None:
    """Signs in, and stores the grant once the IMAP server has taken it."""
    known_secret = None
    with suppress(LoginRefused):
        known_secret = read_grant(account).client_secret
    grant = sign_in(account, asker, secret_file, browser=browser, known_secret=known_secret)
    save_grant(account, try_grant(account, grant, _log_in)[1])


def sign_in(
    account: Account, asker: Asker, secret_file: str | None, *, browser: bool = False, known_secret: str | None = None
) -> Grant:
    """By device code where the provider has that, unless `browser` is set."""
    provider = provider_for(account)
    if browser and not provider.authorize_url:
        raise UserError("this account has no `authorize_url`; set it, or leave out --browser")
    secret = read_secret_file(_SECRET_OPTION, secret_file).strip() if secret_file else known_secret
    if provider.needs_client_secret and not secret:
        secret = asker.ask_secret("Client secret", _SECRET_OPTION).strip()
    try:
        tokens = (_by_code if provider.device_url and not browser else _by_browser)(account, secret)
    except RequestRefused as refused:
        advice = f"check `client_id` and its registration; if it has a secret, give that with {_SECRET_OPTION}"
        if refused.code in _DECLINED:
            advice = "try again and allow access; at work, an administrator may have to allow it first"
        raise MailboxError(f"{refused}; {advice}") from None
    return new_grant(account, secret, tokens, time.time())


def try_grant[Result](account: Account, grant: Grant, action: Callable[[Account], Result]) -> tuple[Result, Grant]:
    """Runs an action that logs in with a grant that is not stored yet. Also returns the grant, which may be renewed."""
    with tempfile.TemporaryDirectory(prefix="spamfilterd-") as folder:
        on_trial = msgspec.structs.replace(account, token_file=os.path.join(folder, "trial.token"))
        save_grant(on_trial, grant)
        return action(on_trial), read_grant(on_trial)


def _log_in(account: Account) -> None:
    with closing(open_mailbox(account, read_only=True)) as mailbox:
        mailbox.folders()


def _by_code(account: Account, secret: str | None) -> Tokens:
    code = device_flow.request_code(account, secret)
    say(f"On any device, open {code.verification_uri}")
    say(f"Enter the code {code.user_code} and sign in as {account.user}. Waiting...")
    return device_flow.wait_for_tokens(account, secret, code)


def _by_browser(account: Account, secret: str | None) -> Tokens:
    with BrowserFlow(account, secret) as flow:
        say(f"Open this address in a browser, and sign in as {account.user}:")
        click.echo(f"\n{flow.address}\n")
        say("A browser on another machine ends on a page that cannot be loaded. Paste that page's address here.")
        # Without a screen, a text browser would take over the terminal.
        if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            threading.Thread(target=webbrowser.open, args=(flow.address,), daemon=True).start()
        answer = _redirected_or_pasted(flow)
    return flow.tokens_for(answer)


def _redirected_or_pasted(flow: BrowserFlow) -> Answer:
    deadline, typed = time.monotonic() + BROWSER_SECONDS, b""
    inputs = [sys.stdin.fileno()] if sys.stdin else []
    while flow.answers.empty():
        if time.monotonic() > deadline:
            raise MailboxError(f"nobody signed in within {BROWSER_SECONDS / 60:g} minutes; try again")
        if not select.select(inputs, [], [], 0.1)[0]:
            continue
        if not (more := os.read(inputs[0], 1 << 16)):
            inputs, more = [], b"\n"
        *lines, typed = (typed + more).split(b"\n")
        for line in filter(bytes.strip, lines):
            if answer := flow.answer_in(line.decode(errors="replace")):
                return answer
            say("That is not the address that this sign-in ended on. Paste all of it, with its code= and state=.")
    return flow.answers.get()
