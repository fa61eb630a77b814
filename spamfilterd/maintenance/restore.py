"""Puts a backup into a home. It is unpacked and checked in full first, and what it replaces is kept beside it."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from spamfilterd.errors import NewerFormatError, UserError
from spamfilterd.home import Home
from spamfilterd.locks import daemon_lock, daemon_pid, locked
from spamfilterd.maintenance.backup import CONFIG_PREFIX, DATABASE, FORMAT, MANIFEST, MODEL, Manifest
from spamfilterd.maintenance.portable_config import CONFIG, RULES
from spamfilterd.onboarding.config_file import free_name
from spamfilterd.store.store import Store
from spamfilterd.sync.registry import accounts_locked
from spamfilterd.training.live_model import FIT
from spamfilterd.training.refitting import remove_models
from spamfilterd.wholefile import written_whole


class Restored(NamedTuple):
    manifest: Manifest
    set_aside: list[str]  # the new paths of what was replaced
    unused_config: str | None  # where the backup's config is, if the home had its own


def restore(home: Home, path: str, confirm: Callable[[Manifest], None]) -> Restored:
    """`confirm` is called before a database is replaced, and raises to leave it alone."""
    if pid := daemon_pid(home):
        raise UserError(f"the daemon is running, as process {pid}; stop it first (`systemctl --user stop spamfilterd`)")
    with daemon_lock(home), tempfile.TemporaryDirectory(dir=home.data_folder, prefix=".restore-") as folder:
        unpacked = Home(folder)
        manifest, files = _unpack(path, unpacked)
        with Store(unpacked) as store:
            store.db.check()
            if os.path.exists(home.database):
                confirm(manifest)
            names = list(store.accounts.all())
            # The installation that made the backup has since finished its moves, and the user may have reversed them.
            for name in names:
                store.accounts.disown_moves(name)
            _keep_rescues(home, store)
        unused_config, set_aside = _place_config(home, files)
        with accounts_locked(home, names), locked(home, "fit"):
            set_aside += _place_data(home, unpacked)
    return Restored(manifest, set_aside, unused_config)


def _unpack(path: str, unpacked: Home) -> tuple[Manifest, dict[str, bytes]]:
    """Writes the data there, and returns the config folder's files. Only their last names count, so none leads out."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            if manifest.format > FORMAT:
                raise NewerFormatError(f"{path} is from a newer release, {manifest.version}; upgrade spamfilterd")
            data = {DATABASE: unpacked.database} | ({MODEL: unpacked.data(FIT)} if MODEL in archive.namelist() else {})
            for member, target in data.items():
                with archive.open(member) as source, written_whole(target) as file:
                    shutil.copyfileobj(source, file)
            members = (info for info in archive.infolist() if info.filename.startswith(CONFIG_PREFIX))
            return manifest, {os.path.basename(i.filename): archive.read(i) for i in members if not i.is_dir()}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, msgspec.DecodeError) as error:
        raise UserError(f"{path} is damaged, or was not made by `spamfilterd backup`; nothing was changed") from error


def _keep_rescues(home: Home, restored: Store) -> None:
    """Those made since the backup, if the old database can still be read."""
    identities = []
    with suppress(UserError, sqlite3.DatabaseError), Store(home, create=False) as old:
        identities = old.deliveries.all_spared()
    with restored.transaction():
        for identity in identities:
            restored.deliveries.spare(identity)


def _place_config(home: Home, files: dict[str, bytes]) -> tuple[str | None, list[str]]:
    """The rules are replaced. A config or secret that is there already suits this machine, and stays."""
    os.makedirs(home.config_folder, mode=0o700, exist_ok=True)
    unused_config, set_aside = None, []
    for name, content in files.items():
        path = Path(home.config_folder, name)
        if path.exists():
            if path.read_bytes() == content or name not in (CONFIG, RULES):
                continue
            if name == CONFIG:
                unused_config = _write_beside(path, "restored", content)
                continue
            set_aside.append(_write_beside(path, "old", path.read_bytes()))
        with written_whole(path.resolve()) as file:
            file.write(content)
    return unused_config, set_aside


def _free_path(path: Path, ending: str) -> str:
    return str(path.with_name(free_name(f"{path.name}.{ending}", os.listdir(path.parent))))


def _write_beside(path: Path, ending: str, content: bytes) -> str:
    with written_whole(beside := _free_path(path, ending)) as file:
        file.write(content)
    return beside


def _place_data(home: Home, unpacked: Home) -> list[str]:
    """The models go first and come last, since a missing one is rebuilt from whichever database is there."""
    remove_models(home)
    aside = _free_path(Path(home.database), "old")
    for side_file in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.rename(home.database + side_file, aside + side_file)
    os.rename(unpacked.database, home.database)
    with suppress(FileNotFoundError):
        os.rename(unpacked.data(FIT), home.data(FIT))
    return [aside] if os.path.exists(aside) else []
