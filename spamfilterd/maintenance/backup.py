"""Writes a home to one zip file, while any other process goes on using it. A failure leaves the old file as it was."""

import os
import zipfile

import msgspec

from spamfilterd import __version__
from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.maintenance.portable_config import portable_config
from spamfilterd.store.store import Store
from spamfilterd.sync.dry_run import scratch_copy
from spamfilterd.training.live_model import FIT
from spamfilterd.wholefile import written_whole

FORMAT = 1
MANIFEST = "spamfilterd-backup.json"
CONFIG_PREFIX, DATABASE, MODEL = "config/", "data/mail.sqlite", f"data/{FIT}"


class Manifest(msgspec.Struct, frozen=True):
    format: int
    version: str = ""
    made_at: float = 0.0
    examples: int = 0
    left_out: list[str] = []  # what to supply after a restore


def back_up(home: Home, path: str, now: float, *, with_secrets: bool) -> Manifest:
    if not any(map(os.path.exists, (home.database, home.config, home.rules))):
        raise UserError(f"there is nothing to back up in {home.config_folder} or {home.data_folder}")
    if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise UserError(f"there is no folder {os.path.dirname(path)} to write the backup in")
    if os.path.exists(path) and not _may_replace(path):
        raise UserError(f"{path} exists and is not a backup; name a new file, such as spamfilterd.zip")
    config = portable_config(home, with_secrets=with_secrets)
    with Store(home, create=False) as store:
        store.db.check()
    with scratch_copy(home) as copy:
        with Store(copy) as store:
            store.db.drop_secret_traces()
            manifest = Manifest(FORMAT, __version__, now, sum(store.examples.counts().values()), config.left_out)
        with written_whole(os.path.realpath(path)) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, msgspec.json.encode(manifest))
            for name, content in config.files.items():
                archive.writestr(CONFIG_PREFIX + name, content)
            archive.write(copy.database, DATABASE)
            if os.path.exists(copy.data(FIT)):
                archive.write(copy.data(FIT), MODEL)
    return manifest


def _may_replace(path: str) -> bool:
    """An empty file, as mktemp makes, or an earlier backup."""
    if not os.path.isfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return not os.path.getsize(path)
