"""The bundled model for day one. It reads the text alone: the senders and routes of public mail are not the user's.

Loading raises ModelError for a damaged file.
"""

from typing import Self

from spamfilterd.learning.modelfile import read_model, write_model
from spamfilterd.message.features import Features
from spamfilterd.message.features_views import VIEWS
from spamfilterd.model.arrayfile import StrPath
from spamfilterd.model.linear import Floats, Linear

STARTER_VIEW_WEIGHTS = tuple(2**0.5 * (view.name in ("words", "opening")) for view in VIEWS)


class Starter:
    def __init__(self, linear: Linear) -> None:
        self.linear = linear

    def scores(self, features: Features) -> Floats:
        scores: Floats = self.linear.view_scores(*features).sum(axis=1)
        return scores

    def save(self, path: StrPath) -> None:
        write_model(path, {}, {"table": self.linear.table})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls(Linear(read_model(path)[1]["table"], STARTER_VIEW_WEIGHTS))
