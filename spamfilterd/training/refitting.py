"""Makes a full fit of a home's examples, or goes back on one. One process fits at a time; filtering goes on."""

import os
import shutil
from contextlib import suppress
from enum import StrEnum

from spamfilterd.config import Settings
from spamfilterd.errors import ModelError, UserError
from spamfilterd.home import Home
from spamfilterd.locks import locked
from spamfilterd.store.store import Store
from spamfilterd.training.live_model import CHECKPOINT, FIT, PREVIOUS_FIT, LiveModel
from spamfilterd.training.schedule import PAUSE_AFTER_ROLLBACK


class Outcome(StrEnum):
    NOT_DUE = "not due"
    FITTED = "fitted"
    REFUSED = "refused"


def is_due(model: LiveModel) -> bool:
    store = model.store
    try:
        if store.fits.is_fresh_fit_asked():
            return True
        return model.trainer.is_fit_due(model.current()) and store.examples.latest() >= store.fits.paused_until()
    except ModelError:
        return True


def refit(home: Home, settings: Settings, *, force: bool = False, jobs: int = 1) -> Outcome:
    with locked(home, "fit"), Store(home) as store:
        model = LiveModel(home, settings, store, jobs)
        if not force and not is_due(model):
            return Outcome.NOT_DUE
        with store.transaction():
            request = store.fits.begin(store.examples.latest())
        try:
            current = model.saved() if request.afresh else model.current()
        except ModelError:
            current = None
        model.trainer.evict()
        with store.transaction(write=False):
            fit = model.trainer.fit(current, afresh=request.afresh, forgetting=request.forgetting)
        if request.forgetting:
            _remove(home.data(PREVIOUS_FIT))  # going back to it would bring the label back
        elif current is not None and fit.accepted:
            _keep_as_previous(home)
        model.save(fit.learner, FIT)
        _remove(home.data(CHECKPOINT))
        store.fits.finish(request)
        return Outcome.FITTED if fit.accepted else Outcome.REFUSED


def _keep_as_previous(home: Home) -> None:
    _remove(home.data(PREVIOUS_FIT))
    with suppress(FileNotFoundError):
        shutil.copy2(home.data(FIT), home.data(PREVIOUS_FIT))


def remove_models(home: Home) -> None:
    """The caller holds the lock on fits."""
    for name in (CHECKPOINT, PREVIOUS_FIT, FIT):
        _remove(home.data(name))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def roll_back(home: Home, settings: Settings) -> None:
    """Restores the fit before the last. The labels since then still count."""
    with locked(home, "fit"), Store(home) as store:
        if not os.path.exists(home.data(PREVIOUS_FIT)):
            raise UserError(
                "there is no earlier model to go back to; one is kept from each full fit until the next, "
                "unless a label was forgotten"
            )
        LiveModel(home, settings, store).load(PREVIOUS_FIT)
        store.fits.pause_until(store.examples.latest() + PAUSE_AFTER_ROLLBACK)
        os.replace(home.data(PREVIOUS_FIT), home.data(FIT))
