"""The model in effect: the last full fit, plus the labels logged since.

Every process replays the same log onto the same fit, so a label needs only to be stored to count everywhere.
A fit that is damaged or missing raises ModelError; `refitting` rebuilds it from the examples.
"""

import os
from contextlib import suppress

from spamfilterd.config import Settings
from spamfilterd.errors import ModelError, OutdatedModelError
from spamfilterd.home import Home
from spamfilterd.learning.learner import Learner, starter_path
from spamfilterd.store.store import Store

FIT = "fit.model"
PREVIOUS_FIT = "previous.model"
CHECKPOINT = "checkpoint.model"  # the fit with some of the log replayed: only a cache
CHECKPOINT_EVERY = 12  # labels


def starter_for(settings: Settings) -> str | None:
    return starter_path() if settings.starter else None


def file_stamp(path: str) -> int:
    """Changes whenever the file does. 0 if there is none."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


class LiveModel:
    def __init__(self, home: Home, settings: Settings, store: Store) -> None:
        self.home, self.settings, self.store = home, settings, store
        self._files = (home.data(FIT), home.data(CHECKPOINT))
        self._learner: Learner | None = None
        self._stamps = (0, 0)
        self._data_version = -1
        self._unsaved = 0

    def current(self) -> Learner:
        """Cheap when nothing has changed. It does not notice writes made through its own connection."""
        version = self.store.db.value("PRAGMA data_version")
        learner = self.saved()
        if version != self._data_version:
            # Forgotten first, so that a failure half way cannot leave a half-taught learner behind.
            self._learner = None
            self._learner, self._data_version = self._caught_up(learner), version
            return self._learner
        return learner

    def saved(self) -> Learner:
        """As far as it has got, without reading the log."""
        if self._learner is None or self._stamps != self._read_stamps():
            self._learner = None
            self._stamps, self._data_version, self._unsaved = self._read_stamps(), -1, 0
            self._learner = self._checkpoint() or self._last_fit()
        return self._learner

    def _read_stamps(self) -> tuple[int, int]:
        return file_stamp(self._files[0]), file_stamp(self._files[1])

    def _caught_up(self, learner: Learner) -> Learner:
        examples = self.store.examples
        with self.store.transaction(write=False):
            notes = learner.notes
            if examples.count_between(notes["fit_through"], notes["through"]) != notes["replayed"]:
                # A label that it had learnt was changed or forgotten.
                learner, self._unsaved = self._last_fit(), CHECKPOINT_EVERY
                notes = learner.notes
            for seq, example, replaces in examples.since(notes["through"]):
                learner.learn(example, seen_before=replaces)
                notes["through"] = seq
                notes["replayed"] += 1
                self._unsaved += 1
        if self._unsaved >= CHECKPOINT_EVERY and notes["replayed"]:
            with suppress(OSError):
                learner.save(self._files[1], notes | {"fit_stamp": self._stamps[0]})
            self._stamps, self._unsaved = (self._stamps[0], file_stamp(self._files[1])), 0
        return learner

    def _checkpoint(self) -> Learner | None:
        if self._stamps[1]:
            with suppress(ModelError):
                learner = self.load(CHECKPOINT)
                if learner.notes["fit_stamp"] == self._stamps[0]:
                    return learner
        return None

    def _last_fit(self) -> Learner:
        ever_fitted = self.store.db.get("fitted")
        if os.path.exists(self._files[0]):
            return self.load(FIT)
        if ever_fitted:
            raise ModelError(f"the model {self._files[0]} is missing")
        learner = Learner.fresh(use_headers=self.settings.use_headers, starter=starter_for(self.settings))
        learner.notes = self.notes_for_fit(through=0)
        return learner

    def load(self, name: str) -> Learner:
        """A saved model, if it belongs to this database and these settings."""
        path = self.home.data(name)
        learner = Learner.load(path, starter=starter_for(self.settings))
        notes = learner.notes
        if notes.get("database") != self.store.db.get("database_id") or notes["through"] > self.store.examples.latest():
            raise ModelError(f"the model {path} was not made from the database beside it")
        if (learner.use_headers, notes["starter"]) != (self.settings.use_headers, self.settings.starter):
            raise OutdatedModelError("`use_headers` or `starter` has changed since the model was fitted")
        return learner

    def notes_for_fit(self, through: int) -> dict[str, int]:
        return {
            "database": self.store.db.get("database_id"),
            "starter": int(self.settings.starter),
            "fit_through": through,
            "through": through,
            "replayed": 0,
        }
