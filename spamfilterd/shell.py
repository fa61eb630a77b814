"""Runs the shell commands that the config names. Errors show neither a command nor its output: both hold secrets."""

import subprocess

from spamfilterd.errors import UserError

COMMAND_SECONDS = 60.0  # long enough to type a GnuPG passphrase
_NOT_FOUND = 127


def run_command(setting: str, command: str, *, stdin: bytes = b"", capture: bool = False) -> bytes:
    """Runs the command and, with `capture`, returns its output. A failure is a UserError that names the setting."""
    advice = "run it in a shell to see why"
    try:
        done = subprocess.run(
            command,
            shell=True,
            input=stdin,
            stdout=subprocess.PIPE if capture else subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"`{setting}` gave no answer in {COMMAND_SECONDS:g} s; {advice}") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "it holds a character that no command can")
        raise UserError(f"`{setting}` could not be started: {cause}; {advice}") from None
    if done.returncode == _NOT_FOUND:
        advice = "its program was not found, so give the full path"
    if done.returncode:
        raise UserError(f"`{setting}` failed with exit code {done.returncode}; {advice}")
    return done.stdout or b""
