"""The model in effect: the last full fit, plus the labels logged since.

Every process replays the same log onto the same fit, so a label needs only to be stored to count everywhere.
A fit that is damaged or missing raises ModelError; `refitting` rebuilds it from the examples.
"""

import os
from contextlib import suppress

from spamfilterd.config import Settings
from spamfilterd.errors import ModelError, OutdatedModelError
from spamfilterd.home import Home, file_stamp
from spamfilterd.learning.learner import Learner
from spamfilterd.store.store import Store
from spamfilterd.training.schedule import BULK
from spamfilterd.training.trainer import Trainer, aim_for, starter_for

FIT = "fit.model"
PREVIOUS_FIT = "previous.model"
CHECKPOINT = "checkpoint.model"  # the fit with some of the log replayed: only a cache
CHECKPOINT_EVERY = 12  # labels


class LiveModel:
    def __init__(self, home: Home, settings: Settings, store: Store, jobs: int = 1) -> None:
        self.home, self.settings, self.store = home, settings, store
        self.trainer = Trainer(store.examples, settings, starter_for(settings), jobs)
        self.unsaved = 0  # labels that a new process would have to replay
        self._fit_path = home.data(FIT)
        self._learner: Learner | None = None
        self._fit_stamp = 0
        self._data_version = -1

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

    def ready(self) -> Learner | None:
        """What `current` gives, if that takes no loading or learning."""
        is_ready = self.store.db.value("PRAGMA data_version") == self._data_version
        return self._learner if is_ready and file_stamp(self._fit_path) == self._fit_stamp else None

    def shrink(self) -> Learner | None:
        """Trades a table that learning has expanded for a checkpoint, which is read as it lies in its file.

        If that fails, or a label or a fit comes in between, the model is dropped, to be loaded again when needed.
        """
        if (learner := self._learner) and not learner.own.is_sparse:
            self._learner = None
            with suppress(OSError, ModelError):
                self.save(learner, CHECKPOINT)
                if not self.current().own.is_sparse:
                    self._learner = None
        return self._learner

    def saved(self) -> Learner:
        """The model as far as it has got, without reading the log."""
        stamp = file_stamp(self._fit_path)
        if self._learner is None or self._fit_stamp != stamp:
            self._learner = None
            self._fit_stamp, self._data_version, self.unsaved = stamp, -1, 0
            self._learner = self._checkpoint() or self.last_fit()
        return self._learner

    def _caught_up(self, learner: Learner) -> Learner:
        examples = self.store.examples
        with self.store.transaction(write=False):
            notes = learner.notes
            if examples.latest() - notes["through"] >= BULK and self.store.fits.is_fresh_fit_asked():
                return learner  # the fit will be done sooner than the replay
            if examples.count_between(notes["fit_through"], notes["through"]) != notes["replayed"]:
                # A label that it had learnt was changed or forgotten.
                learner, self.unsaved = self.last_fit(), 0
            self.unsaved += self.trainer.catch_up(learner)
        return learner

    def _checkpoint(self) -> Learner | None:
        with suppress(ModelError):
            learner = self.load(CHECKPOINT)
            if learner.notes["fit_stamp"] == self._fit_stamp:
                return learner
        return None

    def last_fit(self) -> Learner:
        ever_fitted = self.store.fits.is_any_done()
        if os.path.exists(self._fit_path):
            return self.load(FIT)
        if ever_fitted:
            raise ModelError(f"the model {self._fit_path} is missing")
        return self.trainer.untrained()

    def load(self, name: str) -> Learner:
        """A saved model, if it belongs to this database and these settings."""
        path = self.home.data(name)
        learner = Learner.load(path, starter=starter_for(self.settings))
        notes = learner.notes
        if notes.get("database") != self.store.db.get("database_id") or notes["through"] > self.store.examples.latest():
            raise ModelError(f"the model {path} was not made from the database beside it")
        if (learner.use_headers, notes["starter"]) != (self.settings.use_headers, self.settings.starter):
            raise OutdatedModelError("`use_headers` or `starter` has changed since the model was fitted")
        if learner.aim != aim_for(self.settings):
            raise OutdatedModelError("`false_positive_cost` or `threshold` has changed since the model was fitted")
        return learner

    def save(self, learner: Learner, name: str) -> None:
        origin = {"database": self.store.db.get("database_id"), "starter": int(self.settings.starter)}
        learner.save(self.home.data(name), learner.notes | origin | {"fit_stamp": self._fit_stamp})


def save_checkpoint(home: Home, settings: Settings) -> None:
    """Saves the model in effect, from a copy of its own so that no scoring waits for the disk."""
    with suppress(OSError, ModelError), Store(home, create=False) as store:
        model = LiveModel(home, settings, store)
        model.save(model.current(), CHECKPOINT)
