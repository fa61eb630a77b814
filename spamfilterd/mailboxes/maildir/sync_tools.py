"""Tells whether mbsync or offlineimap keeps a Maildir in step with a server, and which of its folders. Never fails.

Mail that is moved into a folder that the tool leaves out is deleted on the server, and survives only on this disk.
"""

import configparser
import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from spamfilterd.mailboxes.maildir.filenames import PARTS, is_from_sync_tool

SYNCED_FILE = "spamfilterd-synced"  # in a folder, says that it is synced although the tool's records were not found

_SAMPLE = 200  # file names
_MBSYNC_STATE, _MBSYNC_VALIDITY, _MBSYNC_MAP = ".mbsyncstate", ".uidvalidity", ".isyncuidmap.db"
_OFFLINEIMAP_NAME = re.compile(r"\d+_\d+\.\d+\..*,U=\d+,FMD5=([0-9a-f]{32})")


class SyncTools:
    def __init__(self, top: str, inbox: str, *, read_only: bool) -> None:
        self._top, self._inbox, self._read_only = Path(top), Path(inbox), read_only

    def tool(self) -> str | None:
        """The name of the tool that fills the inbox."""
        if any(os.path.exists(self._inbox / name) for name in (_MBSYNC_STATE, _MBSYNC_VALIDITY, _MBSYNC_MAP)):
            return "mbsync"
        return "offlineimap" if _folder_hashes(self._inbox) else None

    def is_synced(self, tool: str, directory: str) -> bool:
        """By the tool's records, or else by mail that the tool has put there, which is noted for when it is gone."""
        folder = Path(directory)
        if folder == self._inbox or os.path.exists(folder / SYNCED_FILE):
            return True
        with contextlib.suppress(OSError, ValueError, configparser.Error):
            recorded = self._in_mbsync_records(folder) if tool == "mbsync" else self._in_offlineimap_records(folder)
            if recorded is not None:
                return recorded
        if tool == "mbsync":
            has_its_mail = os.path.exists(folder / _MBSYNC_VALIDITY) and any(map(is_from_sync_tool, _sample(folder)))
        else:
            has_its_mail = bool(_folder_hashes(folder) - _folder_hashes(self._inbox))
        if has_its_mail and not self._read_only:
            with contextlib.suppress(OSError):
                (folder / SYNCED_FILE).touch()
        return has_its_mail

    def _in_mbsync_records(self, folder: Path) -> bool | None:
        """None if they were not found. Its .uidvalidity proves nothing: a folder that the server lacks has one too."""
        if (folder / _MBSYNC_STATE).exists() or _has_central_mbsync_state(folder):
            return True
        return False if (self._inbox / _MBSYNC_STATE).exists() else None

    def _in_offlineimap_records(self, folder: Path) -> bool | None:
        """None if they were not found, or if accounts that may be this one differ."""
        name = str(folder.relative_to(self._top)).replace("/", ".")
        answers = {
            any((records / name).exists() for records in account.glob("LocalStatus*"))
            for account in _offlineimap_accounts(self._top)
        }
        return answers.pop() if len(answers) == 1 else None


def _has_central_mbsync_state(folder: Path) -> bool:
    """Without `SyncState *`, a file named for both sides holds the folder's UIDVALIDITY."""
    if not (folder / _MBSYNC_VALIDITY).exists():
        return False
    validity = (folder / _MBSYNC_VALIDITY).read_bytes().partition(b"\n")[0]
    line = re.compile(rb"^(Near|Slave)UidValidity %s$" % re.escape(validity), re.MULTILINE)
    last_level = re.split("[.!]", folder.name)[-1]
    state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    for place in (Path.home() / ".mbsync", state_home / "isync"):
        for state in place.glob("*"):
            if re.split("[:;.!]", state.name)[-1] == last_level:
                with state.open("rb") as file:
                    if line.search(file.read(200)):
                        return True
    return False


def _offlineimap_accounts(top: Path) -> list[Path]:
    """The metadata directory of the account that fills this Maildir or, if no config names it, of every account."""
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    config.read([Path.home() / ".offlineimaprc", config_home / "offlineimap/config"], encoding="utf-8")
    metadata = _expanded(config.get("general", "metadata", fallback="~/.offlineimap"))
    for section in config.sections():
        repository = config.get(section, "localrepository", fallback="")
        folders = config.get(f"Repository {repository}", "localfolders", fallback="")
        if section.startswith("Account ") and folders and _expanded(folders).resolve() == top:
            return [metadata / f"Account-{section.removeprefix('Account ')}"]
    return list(metadata.glob("Account-*"))


def _expanded(path: str) -> Path:
    return Path(os.path.expandvars(os.path.expanduser(path)))


def _folder_hashes(folder: Path) -> set[str]:
    """offlineimap puts a hash of the folder's name into the name of each file."""
    return {match[1] for name in _sample(folder) if (match := _OFFLINEIMAP_NAME.match(name))}


def _sample(folder: Path) -> Iterator[str]:
    for part in PARTS:
        with contextlib.suppress(OSError), os.scandir(folder / part) as entries:
            yield from (entry.name for entry in itertools.islice(entries, _SAMPLE))
