"""Works through many stored messages in batches, in order and in bounded memory, on one core or several."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

lazy from joblib import Parallel, delayed
lazy from joblib.externals.loky import get_reusable_executor

from spamfilterd.mailboxes.files import Place, Stored, locate, read
from spamfilterd.mailboxes.interface import Fetched
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message

BATCH_MESSAGES, BATCH_BYTES = 128, 4 << 20
BATCHES_A_TASK = 4
TASKS_WORTH_SHARING = 12  # fewer are done sooner than other processes can start
MOST_JOBS_UNASKED = 8


def spread[Output](
    work: Callable[[list[Stored]], Output], paths: Iterable[str], jobs: int | None, *, subfolders: bool = False
) -> Iterator[Output]:
    """What `work` makes of each batch. It is sent to other processes, so it must be picklable."""
    tasks = _grouped(locate(paths, subfolders=subfolders), BATCH_MESSAGES * BATCHES_A_TASK)
    if jobs != 1:
        enough = 2 if jobs else TASKS_WORTH_SHARING
        first = list(itertools.islice(tasks, enough))
        jobs = 1 if len(first) < enough else jobs or min(os.cpu_count() or 1, MOST_JOBS_UNASKED)
        tasks = itertools.chain(first, tasks)
    if jobs == 1:
        for task in tasks:
            yield from _perform(work, task, subfolders)
        return

    # joblib hands out tasks however slowly the results are taken, so a round's worth is all that it is given.
    with Parallel(jobs, return_as="generator", batch_size=1) as parallel:
        for task in tasks:
            one_round = itertools.chain([task], itertools.islice(tasks, 64 * jobs))
            for outputs in parallel(delayed(_perform)(work, each, subfolders) for each in one_round):
                yield from outputs


def parsed_ahead(batches: Iterable[list[Fetched]], jobs: int) -> Iterator[tuple[list[Fetched], list[Message]]]:
    """Other processes parse the next batches while the caller stores one.

    joblib.Parallel will not do: it draws its input in another thread, and a mailbox belongs to one.
    """
    executor = get_reusable_executor(jobs - 1)
    ahead: deque[tuple[list[Fetched], Any]] = deque()
    for batch in batches:
        ahead.append((batch, executor.submit(_parse_all, [one.raw for one in batch])))
        if len(ahead) > jobs:
            earliest, parsing = ahead.popleft()
            yield earliest, parsing.result()
    yield from ((batch, parsing.result()) for batch, parsing in ahead)


def _parse_all(raws: list[bytes]) -> list[Message]:
    return [parse(raw) for raw in raws]


def _perform[Output](work: Callable[[list[Stored]], Output], places: list[Place], subfolders: bool) -> list[Output]:
    messages = (stored for place in places for stored in read(place, subfolders=subfolders))
    return [work(batch) for batch in _grouped(messages, BATCH_MESSAGES)]


def _grouped[Item: (Place, Stored)](items: Iterable[Item], count: int) -> Iterator[list[Item]]:
    group: list[Item] = []
    size = 0
    for item in items:
        group.append(item)
        size += len(item.raw) if isinstance(item, Stored) else 0
        if len(group) == count or size >= BATCH_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
