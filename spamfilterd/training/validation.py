"""Tests a new fit on wanted mail that was kept out of it. Nothing here fails.

Only wanted mail is tested: a fit that catches too little loses no mail, and the model in effect has seen the stored
spam, so it would win any comparison there.
"""

import random
from collections.abc import Callable, Sequence

from spamfilterd.learning.labels import Label
from spamfilterd.store.examples import Entry

# Whether a model would junk each of these examples.
Junks = Callable[[Sequence[Entry]], list[bool]]

HELD_OUT_SHARE = 0.1  # of the wanted mail, for each group
MOST_HELD_OUT = 100
TOLERATED_SHARE = 0.05  # of a group, beyond one message


def hold_out(entries: Sequence[Entry], learnt_through: int, current_junks: Junks) -> list[list[Entry]]:
    """Groups of examples that are known to be wanted, to keep out of the next fit.

    The user vouches for the first group. The second has weak labels that the model in effect has learnt and agrees
    with. Rescues are in neither, since a model that has not seen one is likely to repeat the error. Without weak
    labels nothing is held out: every label is then the user's word, and no other fit could take this one's place.
    """
    if all(entry.label.strength > 0 for entry in entries):
        return []
    wanted = [entry for entry in entries if not entry.label.spam]
    vouched = [entry for entry in wanted if entry.label in (Label.TOLD_HAM, Label.ANSWERED)]
    weak = [entry for entry in wanted if entry.label.strength == 0 and entry.seq <= learnt_through]
    size, chance, groups = min(MOST_HELD_OUT, int(len(wanted) * HELD_OUT_SHARE)), random.Random(len(entries)), []
    for pool in (vouched, weak):
        sample = chance.sample(pool, min(size, len(pool) // 2))
        groups.append([entry for entry, junked in zip(sample, current_junks(sample), strict=True) if not junked])
    return [group for group in groups if len(group) > _tolerated(group)]


def passes(groups: Sequence[Sequence[Entry]], candidate_junks: Junks) -> bool:
    """Whether the candidate spares nearly all of each group."""
    return all(sum(candidate_junks(group)) <= _tolerated(group) for group in groups)


def _tolerated(group: Sequence[Entry]) -> float:
    return 1 + TOLERATED_SHARE * len(group)
