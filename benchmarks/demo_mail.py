"""Rebuilds the demo's mail, byte for byte, from the assassin messages that the starter leaves out."""

import io
import lzma
import tarfile

from benchmarks.corpora import corpus
from spamfilterd.onboarding.demo_stage import BUNDLE

EVERY = 20
LARGEST = 13_000  # bytes
# Positions in the index. The new mail is late in it, and was chosen for subjects that are fit to print, not by score.
NEW = {3020, 3280, 3520, 3540, 3680, 4460, 4580, 4820, 5200, 5300, 5460, 5520, 5720, 5800, 5920, 6040}
INDECENT = {280, 1580, 1840, 2060, 2180, 2320, 3300, 3380, 4360, 4620, 4880, 4940, 5760, 6020}


def main():
    with tarfile.open(BUNDLE, "w:xz", preset=9 | lzma.PRESET_EXTREME) as tar:
        for position, (spam, path) in list(enumerate(corpus("assassin")))[::EVERY]:
            raw = path.read_bytes()
            if position in INDECENT or len(raw) > LARGEST:
                continue
            if raw.startswith(b"From "):  # a Maildir has no mbox lines
                raw = raw.partition(b"\n")[2]
            folder = f"{'new' if position in NEW else 'history'}/{'spam' if spam else 'ham'}"
            member = tarfile.TarInfo(f"{folder}/{position:04}.eml")
            member.size = len(raw)
            tar.addfile(member, io.BytesIO(raw))
    print(f"{BUNDLE}: {BUNDLE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
