"""Finds the file that a key names now, listing its folder only as a last resort. Failures are OSError."""

import collections
import contextlib
import os
from collections.abc import Iterator, Sequence

from spamfilterd.mailboxes.maildir.changes import Changes, stamps_of
from spamfilterd.mailboxes.maildir.filenames import PARTS, key_of

_FEW = 2000  # keys
_MOST_BAD_GUESSES = 200
_MOST_FORMS = 48
_SAMPLE = 2000
_MOST_LISTINGS = 5
_USUAL_FORMS = [
    ("new", ""),
    *(("cur", f":2,{letters}") for letters in ("S", "", "RS", "FS", "F", "FRS", "R", "ST", "T", "PS")),
    ("new", ":2,"),
]


class Finder:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._forms: dict[str, list[tuple[str, str]]] = {}  # the commonest parts and suffixes in each folder
        self._sizes: dict[str, int] = {}

    def keys(self, folder: str) -> list[str]:
        keys: dict[str, None] = {}
        forms: collections.Counter[tuple[str, str]] = collections.Counter()
        for part, names in _listings(folder, at_least=1, at_most=2):
            keys |= dict.fromkeys(map(key_of, names))
            forms.update((part, name[len(key_of(name)) :]) for name in names[:: len(names) // _SAMPLE + 1])
        common = [form for form, _ in forms.most_common(_MOST_FORMS)]
        self._forms[folder] = list(dict.fromkeys(common + _USUAL_FORMS))
        self._sizes[folder] = len(keys)
        return list(keys)

    def find(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        """Places such as cur/NAME. A key is left out only if it is surely gone."""
        missing = {key for key in keys if key and "/" not in key and "\0" not in key and key[0] != "."}
        few = len(missing) <= max(_FEW, self._sizes.get(folder, 0) // 8)
        found = self._find_unlisted(folder, missing) if few else {}
        listings = _listings(folder, at_least=2, at_most=_MOST_LISTINGS)
        while missing and (listing := next(listings, None)):
            part, names = listing
            for name in names:
                if (key := key_of(name)) in missing:
                    missing.remove(key)
                    found[key] = f"{part}/{name}"
                    if few:
                        self._changes.remember(folder, key, found[key])
        return found

    def _find_unlisted(self, folder: str, missing: set[str]) -> dict[str, str]:
        """Takes out of `missing` the keys that it finds, and those that were seen to go."""
        found: dict[str, str] = {}
        for tried, key in enumerate(missing):
            guessing = tried - len(found) < _MOST_BAD_GUESSES
            if place := self._recall(folder, key) or (self._guess(folder, key) if guessing else None):
                found[key] = place
        missing.difference_update(found)
        missing -= self._changes.saw_leave(folder, missing)
        found |= {key: place for key in missing if (place := self._recall(folder, key))}  # events have caught up
        missing.difference_update(found)
        return found

    def _recall(self, folder: str, key: str) -> str | None:
        place = self._changes.last_seen(folder, key)
        return place if place and os.access(f"{folder}/{place}", os.F_OK) else None

    def _guess(self, folder: str, key: str) -> str | None:
        places = (f"{part}/{key}{suffix}" for part, suffix in self._forms.get(folder, _USUAL_FORMS))
        return next((place for place in places if os.access(f"{folder}/{place}", os.F_OK)), None)


def _listings(folder: str, *, at_least: int, at_most: int) -> Iterator[tuple[str, list[str]]]:
    """A listing can miss a file that is being renamed, so it is repeated while the folder changes."""
    for number in range(1, at_most + 1):
        before = stamps_of(folder)
        for part in PARTS:
            yield part, _list(folder, part)
        if number >= at_least and stamps_of(folder) == before:
            return


def _list(folder: str, part: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return [name for name in os.listdir(f"{folder}/{part}") if name[0] != "."]
    return []
