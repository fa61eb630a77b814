"""Collects the evidence behind scores during a replay, from the model as it was when it gave them. Never fails."""

import heapq
from collections.abc import Collection, Sequence
from typing import NamedTuple

from spamfilterd.evaluation.replay import Item
from spamfilterd.learning.contributions import shown_facts, shown_parts, word_totals
from spamfilterd.learning.explanation import explain
from spamfilterd.learning.learner import Learner

ALL_UP_TO = 1000  # judged messages
CLOSEST_CALLS = 50  # of the right verdicts on each class, where there are more
_WORDS = 12


class Evidence(NamedTuple):
    """Names with their log-odds. The parts add up to the score."""

    words: list[tuple[str, float]]
    facts: list[tuple[str, float]]
    parts: list[tuple[str, float]]


class EvidenceCollector:
    """Explains every error and the closest calls, since an explanation costs several times as much as a score."""

    def __init__(self, items: Sequence[Item], judged: Collection[int]) -> None:
        self.by_row: dict[int, Evidence] = {}
        self._items, self._judged = items, set(judged)
        self._places = len(judged) if len(judged) <= ALL_UP_TO else CLOSEST_CALLS
        # For each class, a heap of the least distances from the cut so far, negated.
        self._closest: dict[bool, list[float]] = {False: [], True: []}

    def add(self, row: int, learner: Learner, margin: float) -> None:
        """`learner` has just scored the message, `margin` above the cut."""
        if row not in self._judged:
            return
        item = self._items[row]
        if (margin >= 0) != item.spam or self._takes_a_place(self._closest[item.spam], -abs(margin)):
            found = explain(learner, item.message)
            lists = word_totals(item.message, found)[:_WORDS], shown_facts(found), shown_parts(found).items()
            self.by_row[row] = Evidence(*([(name, round(weight, 2)) for name, weight in each] for each in lists))

    def _takes_a_place(self, heap: list[float], closeness: float) -> bool:
        if len(heap) < self._places:
            heapq.heappush(heap, closeness)
            return True
        return heapq.heappushpop(heap, closeness) < closeness
