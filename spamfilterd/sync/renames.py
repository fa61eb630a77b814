"""Tells a folder that has crossed Junk's border whole from many drags. Fails only as `turnover` does."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from spamfilterd.store.copies import Status
from spamfilterd.sync.crossings import Crossing

FEWEST_FOR_A_RENAME, TOO_MANY_FOR_DRAGS = 3, 10
SHARE_FOR_A_RENAME = 0.8


def renamed_folders(
    crossings: Iterable[Crossing], existing: Collection[int], turnover: Callable[[int], tuple[int, int]]
) -> set[tuple[int, int]]:
    """The pairs of source and target between which a whole folder moved, which says nothing of any one message.

    `turnover` tells how many of a folder's earlier messages are still there, and how many have gone.
    """
    traffic = Counter(
        (source, crossing.arrival.folder, crossing.arrival.status == Status.FRESH_IN_NEW_FOLDER)
        for crossing in crossings
        for source in {origin.folder for origin in crossing.origins}
    )
    renames = set()
    for (source, target, target_is_new), count in traffic.items():
        many = count >= FEWEST_FOR_A_RENAME
        if source not in existing:
            renamed = target_is_new or many
        elif target_is_new and many:
            # Servers and clients make Junk anew as soon as it is renamed, and new spam fills it.
            stayed, went = turnover(source)
            # A few rescues before the rest is purged are no rename. Purges that we never saw must not hide one.
            others = stayed if count > TOO_MANY_FOR_DRAGS else stayed + max(0, went - count)
            renamed = count >= SHARE_FOR_A_RENAME * (count + others)
        else:
            renamed = False
        if renamed:
            renames.add((source, target))
    return renames
