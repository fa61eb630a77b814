"""Gets an account's password or token, afresh at each call. Failures are MailboxError and never show the secret."""

import os
import subprocess

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.wording import printable

COMMAND_TIMEOUT = 60.0  # long enough to type a GnuPG passphrase
_LONGEST = 64 * 1024


def read_secret(account: Account) -> str:
    """The first line, as `pass` and its kin keep notes on the lines below."""
    if account.token_command:
        setting, output = "token_command", _run("token_command", account.token_command)
    elif account.password_command:
        setting, output = "password_command", _run("password_command", account.password_command)
    elif account.password_file:
        setting, output = "password_file", _read("password_file", account.password_file)
    else:
        setting, output = "credential", _read("credential", _credential_path(account.credential or ""))
    try:
        secret = output.partition(b"\n")[0].decode("utf-8-sig").removesuffix("\r")
    except UnicodeDecodeError:
        raise MailboxError(f"the secret from `{setting}` is not UTF-8 text; save it as UTF-8") from None
    if not secret:
        raise MailboxError(f"`{setting}` gave an empty first line; the secret must be on that line")
    return secret


def _credential_path(name: str) -> str:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder:
        raise MailboxError(
            f"`credential` works only under systemd with LoadCredential={printable(name)}:FILE; "
            "outside the service, use `password_file` or `password_command`"
        )
    return os.path.join(folder, name)


def _read(setting: str, path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.readline(_LONGEST)
    except OSError as error:
        raise MailboxError(f"cannot read {printable(path)}: {error.strerror}; check `{setting}`") from error


def _run(setting: str, command: str) -> bytes:
    # Neither the command nor what it prints is shown, as either may hold the secret.
    advice = "run it in a shell to see why"
    try:
        return subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=COMMAND_TIMEOUT,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        if error.returncode == 127:
            advice = "its program was not found, so give the full path"
        raise MailboxError(f"`{setting}` failed with exit code {error.returncode}; {advice}") from None
    except subprocess.TimeoutExpired:
        raise MailboxError(f"`{setting}` gave no answer in {COMMAND_TIMEOUT:g} s; {advice}") from None
    except (OSError, ValueError) as error:
        raise MailboxError(f"`{setting}` could not be started: {printable(error)}; {advice}") from None
