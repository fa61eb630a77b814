"""Full fits of the stored examples, and going back on one. One process fits at a time; filtering goes on."""

import os
import shutil
from contextlib import suppress
from enum import StrEnum

from spamfilterd.config import Settings
from spamfilterd.errors import ModelError, UserError
from spamfilterd.filtering.live_model import CHECKPOINT, FIT, PREVIOUS_FIT, LiveModel, starter_for
from spamfilterd.filtering.locks import locked
from spamfilterd.home import Home
from spamfilterd.learning.labels import EXAMPLE_LIMIT
from spamfilterd.learning.learner import Learner
from spamfilterd.store.store import Store

BULK = 100  # so many labels at once are fitted afresh instead of being learnt one by one
CORRECTIONS_CHECKED = 500
PAUSE = 100  # labels without an automatic refit, after one was refused or rolled back


class Outcome(StrEnum):
    NOT_DUE = "not due"
    FITTED = "fitted"
    REFUSED = "refused"


def ask_for_fresh_fit(store: Store) -> None:
    """For labels that came in bulk, or that the last fit holds and must lose. Stored, so that it survives a crash."""
    store.db.put("fresh_fits_asked", store.db.get("fresh_fits_asked") + 1)


def is_fresh_fit_asked(store: Store) -> bool:
    return store.db.get("fresh_fits_asked") > store.db.get("fresh_fits_done")


def is_due(model: LiveModel) -> bool:
    store = model.store
    try:
        if is_fresh_fit_asked(store):
            return True
        return model.current().refit_due and store.examples.latest() >= store.db.get("refits_paused_until")
    except ModelError:
        return True


def refit(home: Home, settings: Settings, *, force: bool = False, jobs: int = 1) -> Outcome:
    with locked(home, "fit"), Store(home) as store:
        model = LiveModel(home, settings, store)
        if not force and not is_due(model):
            return Outcome.NOT_DUE
        asked, afresh = store.db.get("fresh_fits_asked"), is_fresh_fit_asked(store)
        try:
            current = model.saved() if afresh else model.current()
        except ModelError:
            current = None
        with store.transaction():
            store.examples.evict(EXAMPLE_LIMIT)
            # Set before the fit, so that forgetting a label while it runs asks for another.
            store.db.put("fitted_through", store.examples.latest())
        with store.transaction(write=False):
            through = store.examples.latest()
            candidate = _candidate(store, settings, current, afresh, jobs)
        if candidate is not None:
            if current is not None:
                _keep_as_previous(home)
            candidate.save(home.data(FIT), model.notes_for_fit(through))
            _remove(home.data(CHECKPOINT))
        with store.transaction():
            store.db.put("fresh_fits_done", asked)
            store.db.put("refits_paused_until", 0 if candidate else through + PAUSE)
            store.db.put("fitted", os.path.exists(home.data(FIT)))
        return Outcome.FITTED if candidate else Outcome.REFUSED


def _candidate(store: Store, settings: Settings, current: Learner | None, afresh: bool, jobs: int) -> Learner | None:
    """None if the new fit does clearly worse on past corrections."""
    from spamfilterd.learning import refit as fitting  # scikit-learn takes most of a second to import

    candidate = fitting.refit(
        store.examples.in_arrival_order(),
        use_headers=settings.use_headers,
        starter=starter_for(settings),
        previous=None if afresh else current,
        jobs=jobs,
    )
    if current is not None:
        corrections = store.examples.certain(current.notes["through"], CORRECTIONS_CHECKED)
        if fitting.is_clearly_worse(candidate, current, corrections, settings.false_positive_cost):
            return None
    return candidate


def _keep_as_previous(home: Home) -> None:
    _remove(home.data(PREVIOUS_FIT))
    with suppress(FileNotFoundError):
        shutil.copy2(home.data(FIT), home.data(PREVIOUS_FIT))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def roll_back(home: Home, settings: Settings) -> None:
    """Restores the fit before the last. The labels since then still count."""
    with locked(home, "fit"), Store(home) as store:
        if not os.path.exists(home.data(PREVIOUS_FIT)):
            raise UserError("there is no earlier model to go back to; one is kept from each full fit until the next")
        model = LiveModel(home, settings, store)
        model.load(PREVIOUS_FIT)
        store.db.put("refits_paused_until", store.examples.latest() + PAUSE)
        os.replace(home.data(PREVIOUS_FIT), home.data(FIT))
        model.current()
