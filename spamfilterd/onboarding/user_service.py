"""Installs and removes the systemd user service for this installation, and asks after it. Failures are UserError."""

import os
import pwd
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.home import Home, bundled
from spamfilterd.locks import daemon_pid

UNIT = "spamfilterd.service"
JOURNAL = "`journalctl --user -u spamfilterd` says why"
SYSTEMCTL_SECONDS = 120
LINGER_FOLDER = "/var/lib/systemd/linger"


def unit_path() -> Path:
    return Path.home() / ".config/systemd/user" / UNIT


def daemon_command(home: Home) -> list[str]:
    # -P: whatever lies in the working directory must not be imported.
    return [sys.executable, "-P", "-m", "spamfilterd", "run", *home_option(home)]


def home_option(home: Home) -> list[str]:
    return [] if home.folder is None else ["--home", home.data_folder]


def unit_text(home: Home) -> str:
    """The PATH is the present one, under which a password command has just been seen to work."""
    path = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
    program, *arguments = daemon_command(home)
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    text = Path(bundled(f"systemd/{UNIT}")).read_text()
    text = re.sub(r"(?m)^ExecStart=.*", lambda _: "ExecStart=" + " ".join(map(_quoted, words)), text)
    return re.sub(r"(?m)^Environment=PATH=.*", lambda _: "Environment=" + _quoted(f"PATH={path}"), text)


def _quoted(word: str) -> str:
    """systemd.syntax(7)"""
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w@%+=:,./-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def installed_command(home: Home) -> list[str] | None:
    """What the installed unit runs, if there is one and it serves this home."""
    try:
        starts = re.findall(r"(?m)^ExecStart=(.+)", unit_path().read_text(errors="replace"))
        words = [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(starts[-1])]
    except FileNotFoundError, NotADirectoryError, IndexError, ValueError:
        return None
    given = words[words.index("--home") :][:2] if "--home" in words else []
    return words if given == home_option(home) else None


def is_available() -> bool:
    try:
        return _systemctl("show-environment").returncode == 0
    except UserError:
        return False


def state() -> str:
    """Such as active, inactive or failed."""
    done = _systemctl("is-active", UNIT)
    return done.stdout.strip() or "out of reach"


def is_enabled() -> bool:
    return _systemctl("is-enabled", UNIT).returncode == 0


def lingers() -> bool:
    """Whether the user's services run while they are logged out."""
    try:
        return os.path.exists(os.path.join(LINGER_FOLDER, pwd.getpwuid(os.getuid()).pw_name))
    except KeyError:  # a user without a name
        return False


def is_program_gone(command: list[str]) -> bool:
    return os.path.isabs(command[0]) and not os.path.exists(command[0])


def install(home: Home, settings: Settings, *, force: bool) -> None:
    """Enables and restarts it. A unit that works may have been edited, so only `force` replaces it."""
    path, command = unit_path(), installed_command(home)
    if (pid := daemon_pid(home)) and not (command and state() == "active"):
        raise UserError(f"the service was not installed, as process {pid} is filtering already; stop it first")
    if path.exists() and not command and not force:
        raise UserError(f"{path} is there already, for another --home, and was left as it is; --force replaces it")
    _require("show-environment")  # before anything is written
    if force or not command or is_program_gone(command):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link to the bundled file
        path.write_text(unit_text(home))
    _hand_over_credentials(settings)
    for step in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
        _require(*step)


def remove(home: Home) -> bool:
    """Stops it, and deletes the files that `install` wrote. False if there was no unit."""
    path = unit_path()
    if not path.exists():
        return False
    if not installed_command(home):
        raise UserError(f"{path} serves another --home, and was left as it is; give that --home to remove it")
    _require("disable", "--now", UNIT)
    for file in [path, *_drop_in_folder().glob("credential-*.conf")]:
        file.unlink(missing_ok=True)  # `disable` has removed a unit that was a link
    with suppress(OSError):  # the user's own drop-ins stay
        _drop_in_folder().rmdir()
    _require("daemon-reload")
    return True


def _drop_in_folder() -> Path:
    return unit_path().with_name(f"{UNIT}.d")


def _hand_over_credentials(settings: Settings) -> None:
    """Writes a drop-in for each account's credential that is in $CREDENTIALS_DIRECTORY."""
    if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        return
    for name in filter(None, (account.credential for account in settings.accounts.values())):
        if os.path.exists(source := os.path.abspath(os.path.join(folder, name))):
            _drop_in_folder().mkdir(exist_ok=True)
            text = f"[Service]\nLoadCredential={name}:{source}\n".replace("%", "%%")
            (_drop_in_folder() / f"credential-{name}.conf").write_text(text)


def _require(*step: str) -> None:
    if (done := _systemctl(*step)).returncode:
        said = done.stderr.strip().partition("\n")[0] or f"exit code {done.returncode}"
        advice = JOURNAL if step[0] == "restart" else "`spamfilterd run` works without systemd"
        raise UserError(f"`systemctl --user {' '.join(step)}` failed ({said}); {advice}")


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["systemctl", "--user", *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=SYSTEMCTL_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"cannot run systemctl ({error}); `spamfilterd run` works without systemd") from error
