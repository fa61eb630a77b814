"""Installs the systemd user service for this installation, and asks after it. Failures are UserError."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from spamfilterd.errors import UserError
from spamfilterd.home import Home, bundled

UNIT = "spamfilterd.service"
JOURNAL = "`journalctl --user -u spamfilterd` says why"
SYSTEMCTL_SECONDS = 120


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
    except (FileNotFoundError, NotADirectoryError, IndexError, ValueError):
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


def install(home: Home, credential: str | None, *, force: bool) -> None:
    """Enables and starts it. A unit that is already there may have been edited, so only `force` replaces it."""
    path = unit_path()
    if force or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link to the bundled file
        path.write_text(unit_text(home))
    elif not installed_command(home):
        raise UserError(f"{path} is there already, for another --home, and was left as it is; --force replaces it")
    if credential:
        source = os.path.abspath(os.path.join(os.environ["CREDENTIALS_DIRECTORY"], credential))
        drop_in = path.with_name(f"{UNIT}.d") / f"credential-{credential}.conf"
        drop_in.parent.mkdir(exist_ok=True)
        drop_in.write_text(f"[Service]\nLoadCredential={credential}:{source}\n".replace("%", "%%"))
    for step in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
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
