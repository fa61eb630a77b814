"""Gives each user name a home in one folder. A name that cannot have one raises Refusal."""

import os
import re
import unicodedata
from functools import lru_cache
from urllib.parse import quote

from spamfilterd.daemon.protocol import EX_CANTCREAT, EX_NOUSER, Refusal
from spamfilterd.home import SITE_FILE, Home, site_of
from spamfilterd.locks import locked
from spamfilterd.wholefile import written_whole

LONGEST_FOLDER_NAME = 255  # bytes
NOBODY = ".nobody"  # an empty home, which scores for those who have none

# A first dot or dash would read as a path or an option. The rest would be taken for files of the site's own.
_RESERVED = re.compile(rf"^[.-]|^(?={SITE_FILE}$).|\.(?=(?:toml|sock|lock|model|sqlite(?:-\w+)?)$)")


@lru_cache(maxsize=4096)
def folder_name(user: bytes) -> str:
    """One for each name, but for letter case. It is percent-encoded, so no name is a path."""
    # Not `casefold`, which would make one user of "maße" and "masse".
    name = unicodedata.normalize("NFC", user.decode(errors="surrogateescape").lower())
    folder = _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", quote(name, "@+=", errors="surrogateescape"))
    if len(folder) > LONGEST_FOLDER_NAME:
        raise Refusal(EX_NOUSER, "The user name is too long")
    return folder or NOBODY


class Homes:
    def __init__(self, site: Home, limit: int) -> None:
        self.site, self.limit = site, limit

    def home(self, name: str) -> Home:
        return Home(self.site.data(name))

    def exists(self, name: str) -> bool:
        return os.path.isdir(self.site.data(name))

    def create(self, name: str) -> Home:
        """Does nothing to one that exists."""
        if not self.exists(name):
            with locked(self.site, "homes"):
                if name != NOBODY and not self.exists(name) and self._count() >= self.limit:
                    raise Refusal(EX_CANTCREAT, f"No room for another user: --max-users is {self.limit}")
                os.makedirs(self.site.data(name), mode=0o700, exist_ok=True)
        return self.joined(name)

    def joined(self, name: str) -> Home:
        """An existing home, which from now on has the site's config and rules beneath its own."""
        home = self.home(name)
        if not (site := site_of(home.config_folder)) or site.config_folder != self.site.config_folder:
            with written_whole(home.data(SITE_FILE)) as file:
                file.write(os.fsencode(self.site.config_folder) + b"\n")
        return home

    def _count(self) -> int:
        with os.scandir(self.site.data_folder) as entries:
            return sum(entry.is_dir() and not entry.name.startswith(".") for entry in entries)
