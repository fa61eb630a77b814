"""A log of labels that is kept in memory, for replays. Nothing here fails."""

from collections.abc import Collection, Iterator, Sequence

from spamfilterd.learning.labels import Example
from spamfilterd.store.examples import Entry, Logged


class MemoryLog:
    def __init__(self) -> None:
        self._latest = 0
        self._rows: dict[int, tuple[float, Entry, Example]] = {}

    def add(self, example: Example, arrived: float) -> None:
        self._latest += 1
        self._rows[self._latest] = (arrived, Entry(self._latest, example.label), example)

    def latest(self) -> int:
        return self._latest

    def since(self, after: int) -> Iterator[Logged]:
        seqs = range(after + 1, self._latest + 1)
        return (Logged(seq, self._rows[seq][2], replaces=False) for seq in seqs if seq in self._rows)

    def entries(self) -> list[Entry]:
        return [entry for _, entry, _ in sorted(self._rows.values(), key=lambda row: row[0])]

    def read(self, entries: Sequence[Entry]) -> list[Example]:
        return [self._rows[entry.seq][2] for entry in entries]

    def evict(self, seqs: Collection[int]) -> None:
        for seq in seqs:
            del self._rows[seq]
