"""Bounds the memory of many users' models. Nothing here fails.

Scoring one message maps nearly all of a model's file, so those that were used longest ago are unmapped again.
"""

import threading
from collections import OrderedDict

from spamfilterd.learning.learner import Learner
from spamfilterd.model.sparse_table import SparseTable

MOST_MAPPED = 100


class MappedModels:
    def __init__(self) -> None:
        self._tables: OrderedDict[str, SparseTable] = OrderedDict()  # the latest last
        self._lock = threading.Lock()

    def note_use(self, name: str, learner: Learner) -> None:
        with self._lock:
            self._tables[name] = learner.own.sparse()
            self._tables.move_to_end(name)
            oldest = self._tables.popitem(last=False)[1] if len(self._tables) > MOST_MAPPED else None
        if oldest:
            oldest.release()
