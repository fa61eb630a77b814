"""Gets an account's password or token, afresh at each call. Failures are MailboxError and never show the secret."""

import os
import time

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError, UserError
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.shell import run_command
lazy from spamfilterd.mailboxes.oauth.grant import access_token  # urllib is slow to import

_LONGEST = 64 * 1024


def read_secret(account: Account) -> str:
    if account.client_id:
        return access_token(account, time.time())
    if account.token_command:
        return _command_output("token_command", account.token_command)
    if account.password_command:
        return _command_output("password_command", account.password_command)
    if account.password_file:
        return read_secret_file("password_file", account.password_file)
    return read_secret_file("credential", os.path.join(_credentials_folder(), account.credential or ""))


def _first_line(setting: str, output: bytes) -> str:
    """`pass` and its kin keep notes on the lines below."""
    try:
        secret = output.partition(b"\n")[0].decode("utf-8-sig").removesuffix("\r")
    except UnicodeDecodeError:
        raise MailboxError(f"the secret from `{setting}` is not UTF-8 text; save it as UTF-8") from None
    if not secret:
        raise MailboxError(f"`{setting}` gave an empty first line; the secret must be on that line")
    return secret


def _credentials_folder() -> str:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder:
        raise MailboxError(
            "`credential` works only under systemd with LoadCredential=NAME:FILE; "
            "outside the service, use `password_file` or `password_command`"
        )
    return folder


def read_secret_file(setting: str, path: str) -> str:
    try:
        with open(path, "rb") as file:
            return _first_line(setting, file.readline(_LONGEST))
    except OSError as error:
        # A name that leads to no file may be the password itself, written under the wrong key.
        what = one_line(path) if os.path.lexists(path) else f"the file that `{setting}` names"
        raise MailboxError(f"cannot read {what}: {error.strerror}; check `{setting}`") from None


def _command_output(setting: str, command: str) -> str:
    try:
        output = run_command(setting, command, capture=True)
    except UserError as error:
        raise MailboxError(str(error)) from None
    return _first_line(setting, output)
