"""The Python API. It shares a home with the commands and the daemon, and raises UserError where they print a line."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple, Self

from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.home import Home
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store
from spamfilterd.training import teaching


class Verdict(NamedTuple):
    verdict: str  # "spam", "ham" or "unsure"
    probability: float
    score: float  # the model's log-odds, before rules
    rule: str | None


class SpamFilter:
    """Messages are raw bytes. One instance may be shared between threads."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._filter = Filter(Home(home))

    def classify(self, message: bytes) -> Verdict:
        return self.classify_many([message])[0]

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]:
        decisions = self._filter.judge([Mail.read(raw) for raw in messages])
        return [Verdict(each.verdict, each.probability, each.score, each.rule) for each in decisions]

    def learn(self, *messages: bytes, spam: bool) -> int:
        """How many labels changed."""
        examples = [teaching.told_example(raw, spam, time.time()) for raw in messages]
        with Store(self._filter.home) as store:
            changed = teaching.teach(store, examples)
        self._filter.apply_labels()
        return changed

    def forget(self, *messages: bytes) -> int:
        """How many had a label."""
        with Store(self._filter.home) as store:
            changed = teaching.forget(store, [identity(raw) for raw in messages])
        self._filter.apply_labels()
        return changed

    def close(self) -> None:
        self._filter.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
