"""A throwaway copy of a home, for runs that must change nothing."""

import copy
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilterd.home import Home
from spamfilterd.store.store import Store
from spamfilterd.training.live_model import FIT


@contextmanager
def scratch_copy(home: Home) -> Iterator[Home]:
    """It reads the real config and rules."""
    with tempfile.TemporaryDirectory(prefix="spamfilterd-") as folder:
        scratch = copy.copy(home)
        scratch.data_folder = folder
        # The model goes first: a database may be ahead of its model, but not behind.
        with suppress(FileNotFoundError):
            shutil.copy2(home.data(FIT), scratch.data(FIT))
        with Store(home, create=False) as real, Store(scratch) as duplicate:
            if not real.is_stand_in:
                real.db.copy_to(duplicate.db)
        yield scratch
