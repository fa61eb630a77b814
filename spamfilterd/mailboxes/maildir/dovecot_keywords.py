"""Reads Dovecot's keywords, and carries them across folders. Each folder has its own letters, in dovecot-keywords.

Failures are OSError.
"""

import contextlib
import os
from string import ascii_lowercase

from spamfilterd.mailboxes.maildir.storage import dotlock, replace_file

_FILE = "dovecot-keywords"


def keywords_of(letters: str, folder: str) -> frozenset[str]:
    """What the letters of a file's name stand for in its folder, in lower case."""
    if letters == letters.upper():
        return frozenset()
    table = _read_table(folder)
    return frozenset(table[letter].decode("latin-1").lower() for letter in letters if letter in table)


def translate(letters: str, source: str, target: str) -> str | None:
    """The letters that say the same in the target folder, or None if its table has no room for them."""
    small = {letter for letter in letters if letter in ascii_lowercase}
    if not small:
        return letters
    meanings = _read_table(source)
    keywords = [meanings[letter] for letter in sorted(small) if letter in meanings]
    unnamed = small - meanings.keys()
    table = _read_table(target)
    if _missing(keywords, table):
        with dotlock(os.path.join(target, "dovecot-uidlist")):
            table = _read_table(target)
            missing = _missing(keywords, table)
            free = [letter for letter in ascii_lowercase if letter not in table and letter not in unnamed]
            if len(free) < len(missing):
                return None
            table |= dict(zip(free, missing, strict=False))
            _write_table(target, table)
    places = {keyword.lower(): letter for letter, keyword in table.items()}
    # A letter without a meaning is another program's. It stays, unless it would gain a meaning here.
    kept = (set(letters) - small) | (unnamed - table.keys())
    return "".join(kept | {places[keyword.lower()] for keyword in keywords})


def _missing(keywords: list[bytes], table: dict[str, bytes]) -> list[bytes]:
    known = {keyword.lower() for keyword in table.values()}
    return [keyword for keyword in keywords if keyword.lower() not in known]


def _read_table(folder: str) -> dict[str, bytes]:
    with contextlib.suppress(FileNotFoundError), open(os.path.join(folder, _FILE), "rb") as file:
        rows = (line.rstrip(b"\n").partition(b" ") for line in file)
        return {ascii_lowercase[int(at)]: word for at, _, word in rows if at.isdigit() and int(at) < 26 and word}
    return {}


def _write_table(folder: str, table: dict[str, bytes]) -> None:
    path = os.path.join(folder, _FILE)
    before = os.stat(path).st_mtime if os.path.exists(path) else 0
    replace_file(path, b"".join(b"%d %s\n" % (ascii_lowercase.index(at), table[at]) for at in sorted(table)))
    # Dovecot reads it again only if its time, in whole seconds, has moved on.
    if int(os.stat(path).st_mtime) <= int(before):
        os.utime(path, (before + 1, before + 1))
