"""One connection to a home's database, with each of its subjects as an attribute."""

import os
from typing import Self

from spamfilterd.home import Home
from spamfilterd.store.accounts import Accounts
from spamfilterd.store.contacts import Contacts
from spamfilterd.store.copies import Copies
from spamfilterd.store.database import BUSY_SECONDS, MEMORY, Database
from spamfilterd.store.deliveries import Deliveries
from spamfilterd.store.events import Events
from spamfilterd.store.examples import Examples
from spamfilterd.store.fits import Fits
from spamfilterd.store.folders import Folders
from spamfilterd.store.journal import Journal
from spamfilterd.store.tags import Tags

CHECKED_UP_TO = 4 << 20  # bytes; a larger database takes too long for each writer, so `run` and `retrain` check it


class Store:
    def __init__(self, home: Home, *, create: bool = True, patience: float = BUSY_SECONDS) -> None:
        """Without `create`, a home that has no database reads as empty and stays untouched."""
        self.is_stand_in = not create and not _exists(home.database)
        self.db = Database(MEMORY if self.is_stand_in else home.database, patience=patience)
        if create and os.path.getsize(home.database) < CHECKED_UP_TO:
            try:
                self.db.check()
            except BaseException:
                self.db.close()
                raise
        self.transaction = self.db.transaction
        self.accounts = Accounts(self.db)
        self.contacts = Contacts(self.db)
        self.copies = Copies(self.db)
        self.deliveries = Deliveries(self.db)
        self.events = Events(self.db)
        self.examples = Examples(self.db)
        self.fits = Fits(self.db)
        self.folders = Folders(self.db)
        self.journal = Journal(self.db)
        self.tags = Tags(self.db)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _exists(path: str) -> bool:
    # os.path.exists would take a folder that we may not enter for an empty one.
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    return True
