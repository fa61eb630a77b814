"""What the caller of a sync chooses, and how it stops one."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spamfilterd.store.events import Event

CHUNK = 200  # messages between two commits


class Stopped(Exception):
    """The process was asked to stop. Everything committed so far stands."""


@dataclass(frozen=True)
class Options:
    moves: bool = True  # False: only look and learn
    dry_run: bool = False  # decide, and report the moves instead of making them
    backlog: bool = False
    jobs: int = 1  # processes that parse a mailbox's history
    clock: Callable[[], float] = time.time
    stopping: Callable[[], bool] = lambda: False
    progress: Callable[[str, int, int], None] = lambda folder, done, total: None
    announce: Callable[[Event], None] = lambda event: None

    @property
    def read_only(self) -> bool:
        return self.dry_run or not self.moves


def chunks[Item](items: Sequence[Item], stopping: Callable[[], bool]) -> Iterator[Sequence[Item]]:
    """The items, a commit's worth at a time. Raises Stopped between two."""
    for start in range(0, len(items), CHUNK):
        if stopping():
            raise Stopped
        yield items[start : start + CHUNK]
