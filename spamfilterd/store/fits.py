"""Which full fits are owed. It is stored, so that a crash loses no request."""

from typing import NamedTuple

from spamfilterd.store.database import Database


class FitRequest(NamedTuple):
    number: int
    afresh: bool  # the model in effect is nothing to build on
    forgetting: bool  # it holds a label that has been withdrawn


class Fits:
    def __init__(self, db: Database) -> None:
        self.db = db

    def ask_for_fresh_fit(self) -> None:
        self.db.put("fresh_fits_asked", self.db.get("fresh_fits_asked") + 1)

    def is_fresh_fit_asked(self) -> bool:
        return self.db.get("fresh_fits_asked") > self.db.get("fresh_fits_done")

    def note_forgotten(self, seq: int, replaces: bool) -> None:
        """Asks for a fit if the last one may hold this label, or an earlier one on the same message."""
        fitted_through = self.db.get("fitted_through")
        if fitted_through and (seq <= fitted_through or replaces):
            self.ask_for_fresh_fit()
            self.db.put("forgetting_asked", self.db.get("fresh_fits_asked"))

    def begin(self, through: int) -> FitRequest:
        """From now on, forgetting a label up to `through` asks for another fit."""
        self.db.put("fitted_through", through)
        forgetting = self.db.get("forgetting_asked") > self.db.get("fresh_fits_done")
        return FitRequest(self.db.get("fresh_fits_asked"), self.is_fresh_fit_asked(), forgetting)

    def finish(self, request: FitRequest) -> None:
        with self.db.transaction():
            self.db.put("fresh_fits_done", request.number)
            self.db.put("fitted", True)
            self.pause_until(0)

    def clear(self) -> None:
        """As before the first fit."""
        for name in ("fitted", "fitted_through", "refits_paused_until"):
            self.db.put(name, 0)
        self.db.put("fresh_fits_done", self.db.get("fresh_fits_asked"))

    def is_any_done(self) -> bool:
        return bool(self.db.get("fitted"))

    def pause_until(self, seq: int) -> None:
        self.db.put("refits_paused_until", seq)

    def paused_until(self) -> int:
        return self.db.get("refits_paused_until")
