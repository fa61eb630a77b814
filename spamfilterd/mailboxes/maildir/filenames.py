"""The name of a Maildir file: a unique part, which is the key, and a suffix that holds the flags. Nothing fails."""

import functools
import os
import re
import socket
import time

from spamfilterd.mailboxes.interface import Flags

PARTS = ("new", "cur")  # in this order, a file that moves on during a listing is still seen

_FLAG_BITS = {"S": Flags.SEEN, "R": Flags.ANSWERED, "F": Flags.FLAGGED, "T": Flags.DELETED, "D": Flags.DRAFT}
_OTHER_SUFFIX = re.compile(r"[;!]2,[A-Za-z]*$")  # for file systems that allow no colon
_SIZE = re.compile(r",[SW]=\d+")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # as os.listdir gives a byte that is not UTF-8
_ESCAPE = re.compile("/([89a-f][0-9a-f])")


def key_of(name: str) -> str:
    key, colon, _ = name.partition(":")
    if not colon and "2," in name and (suffix := _OTHER_SUFFIX.search(name)):
        return name[: suffix.start()]
    return key


def escape(key: str) -> str:
    """Makes a key storable as text: a byte that is not UTF-8 becomes /XX. No file name holds a slash of its own."""
    return key if key.isascii() else _STRAY_BYTE.sub(lambda byte: f"/{ord(byte[0]) & 0xFF:x}", key)


def unescape(key: str) -> str:
    return _ESCAPE.sub(lambda code: chr(0xDC00 + int(code[1], 16)), key) if "/" in key else key


def is_from_sync_tool(name: str) -> bool:
    """mbsync and offlineimap put the server's UID in the name."""
    return ",U=" in name


def letters_of(name: str) -> str:
    """Capitals are flags. Small letters are keywords, whose meaning Dovecot keeps for each folder."""
    suffix = name[len(key_of(name)) :]
    return suffix[3:].partition(",")[0] if suffix[1:3] == "2," else ""


@functools.lru_cache(maxsize=256)
def flags_of(letters: str) -> Flags:
    return Flags(sum(_FLAG_BITS[letter].value for letter in _FLAG_BITS.keys() & letters))


def is_maildir(path: str) -> bool:
    return all(os.path.isdir(os.path.join(path, part)) for part in PARTS)


def fresh_name(old: str, letters: str) -> str:
    """A name for another folder. Sizes stay; U= and FMD5= go, or mbsync and offlineimap take it for another mail."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    host = re.sub(r"[^A-Za-z0-9.-]", "_", socket.gethostname())[:64]
    unique = f"{seconds}.M{nanoseconds // 1000:06}P{os.getpid()}R{os.urandom(8).hex()}.{host}"
    key = key_of(old)
    suffix = old[len(key) :]
    if old_letters := letters_of(old):
        suffix = suffix[:3] + "".join(sorted(letters)) + suffix[3 + len(old_letters) :]
    return unique + "".join(_SIZE.findall(key)) + suffix
