"""Finds the file that a key names now, listing its folder only as a last resort. Failures are OSError."""

import collections
import contextlib
import os
from collections.abc import Sequence

from spamfilterd.mailboxes.maildir.changes import Changes
from spamfilterd.mailboxes.maildir.filenames import PARTS, key_of

_MOST_GUESSED = 2000  # keys; for more, a listing is cheaper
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

    def keys(self, folder: str) -> list[str]:
        keys: list[str] = []
        forms: collections.Counter[tuple[str, str]] = collections.Counter()
        for part in PARTS:
            names = _list(folder, part)
            keys += map(key_of, names)
            forms.update((part, name[len(key_of(name)) :]) for name in names[:: len(names) // _SAMPLE + 1])
        common = [form for form, _ in forms.most_common(_MOST_FORMS)]
        self._forms[folder] = list(dict.fromkeys(common + _USUAL_FORMS))
        return list(dict.fromkeys(keys))

    def find(self, folder: str, keys: Sequence[str]) -> dict[str, str]:
        """Places such as cur/NAME. A key is left out only if it is surely gone."""
        found = {}
        missing = {key for key in keys if key and "/" not in key and "\0" not in key and key[0] != "."}
        if len(missing) <= _MOST_GUESSED:
            for key in missing:
                if place := self._recall(folder, key) or self._guess(folder, key):
                    found[key] = place
            missing -= found.keys()
            missing -= self._changes.saw_leave(folder, missing)
            found |= {key: place for key in missing if (place := self._recall(folder, key))}  # events have caught up
            missing -= found.keys()
        # A listing can miss a file that is being renamed, so it takes two, and more while files keep moving.
        for attempt in range(_MOST_LISTINGS):
            if not missing:
                break
            before = _times(folder)
            for part in PARTS:
                for name in _list(folder, part):
                    if (key := key_of(name)) in missing:
                        missing.remove(key)
                        found[key] = f"{part}/{name}"
                        self._changes.remember(folder, key, found[key])
            if attempt and _times(folder) == before:
                break
        return found

    def _recall(self, folder: str, key: str) -> str | None:
        place = self._changes.last_seen(folder, key)
        return place if place and os.access(f"{folder}/{place}", os.F_OK) else None

    def _guess(self, folder: str, key: str) -> str | None:
        places = (f"{part}/{key}{suffix}" for part, suffix in self._forms.get(folder, _USUAL_FORMS))
        return next((place for place in places if os.access(f"{folder}/{place}", os.F_OK)), None)


def _list(folder: str, part: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return [name for name in os.listdir(f"{folder}/{part}") if name[0] != "."]
    return []


def _times(folder: str) -> list[int]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return [os.stat(f"{folder}/{part}").st_mtime_ns for part in PARTS]
    return []
