"""Finds the public corpora.

SPAMFILTERD_CORPORA names a folder that holds each as NAME/index or as NAME.tar.xz; the default is ../shared/corpora.
"""

import csv
import os
import sys
import tarfile
import tempfile
from pathlib import Path

CORPORA = Path(os.environ.get("SPAMFILTERD_CORPORA") or Path(__file__).resolve().parents[2] / "shared" / "corpora")
UNPACKED = Path.home() / ".cache" / "spamfilterd-corpora"
STREAMS = ("assassin", "driverdev", "jailhouse")
ALL_STREAMS = (*STREAMS, "trec") if (CORPORA / "trec").is_dir() else STREAMS


def folder(name: str) -> Path:
    if (CORPORA / name).is_dir():
        return CORPORA / name
    if not (UNPACKED / name).is_dir():
        archive = CORPORA / f"{name}.tar.xz"
        if not archive.exists():
            sys.exit(f"no corpus {name} in {CORPORA}; point SPAMFILTERD_CORPORA at a folder that holds it")
        UNPACKED.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=UNPACKED) as scratch, tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")
            Path(scratch, name).rename(UNPACKED / name)
    return UNPACKED / name


def index_path(name: str) -> Path:
    return folder(name) / "index"


def corpus(name: str) -> list[tuple[bool, Path]]:
    """Whether each message is spam, and its file, in arrival order."""
    root = folder(name)
    rows = (line.split(maxsplit=1) for line in index_path(name).read_text().splitlines())
    return [(label.lower() == "spam", root / path) for label, path in rows]


def text_messages() -> list[tuple[str, bool]]:
    """Each text of the SMS Spam Collection, and whether it is spam."""
    with open(CORPORA / "mail_data.csv", encoding="utf-8", newline="") as file:
        return [(text, label == "spam") for label, text in list(csv.reader(file))[1:]]
