"""Decides what it means that a known message has turned up on the other side of Junk's border.

It is a correction once the message has left the side that it was on, since some clients copy first and delete later.
"""

from collections import Counter

from spamfilterd.filtering.sync.labelling import award
from spamfilterd.filtering.sync.scanning import scan
from spamfilterd.filtering.sync.visit import DAY, Visit, chunks
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.store.sightings import Delivery, Place, Task

COPY_EXPIRES = 3 * DAY  # if the original goes later than this, it was purged and not dragged
FEWEST_FOR_A_RENAME = 3
SHARE_FOR_A_RENAME = 0.8


def learn_from_drags(visit: Visit) -> None:
    crossings = _open_crossings(visit)
    if not crossings:
        return
    left_from = _folders_left(visit, crossings)
    renames = _renames(visit, left_from)
    for chunk in chunks([place for place in crossings if left_from.get(place) is not None]):
        visit.check_stop()
        seen = visit.fetch(chunk)
        with visit.store.transaction():
            for place, _, fetched in seen:
                delivery = visit.store.sightings.delivery(place.delivery)
                if (place.folder in visit.junk_ids) == delivery.in_junk:
                    continue  # another copy of it has just settled the matter
                change_sides(visit, delivery, not delivery.in_junk)
                if any((source, place.folder) in renames for source in left_from[place]):
                    # It has earned nothing by this move, nor by lying where the move left it.
                    delivery.strength = max(delivery.strength, 1)
                    visit.store.sightings.save(delivery)
                else:
                    label = Label.MOVED_TO_JUNK if delivery.in_junk else Label.RESCUED
                    award(visit, delivery, label, fetched.raw, place.folder)


def change_sides(visit: Visit, delivery: Delivery, in_junk: bool) -> None:
    """The caller saves the delivery."""
    sightings = visit.store.sightings
    delivery.in_junk, delivery.ever_junk = in_junk, True
    for place in sightings.places_of(delivery.id):
        if place.gone:
            sightings.drop_place(place)
        elif place.task:
            sightings.set_task(place, Task.NONE)


def _open_crossings(visit: Visit) -> list[Place]:
    sightings = visit.store.sightings
    ours = {move.delivery for move in visit.store.journal.pending(visit.name)}
    crossings = []
    for task in (Task.CROSSED, Task.CROSSED_INTO_NEW_FOLDER):
        for place in sightings.with_task(visit.name, task):
            if place.delivery not in ours:
                crossings.append(place)
    return [place for place, flags in visit.present(crossings).items() if not flags & Flags.DELETED]


def _folders_left(visit: Visit, crossings: list[Place]) -> dict[Place, set[int]]:
    """For each crossing that is complete, the folders on the old side that no longer hold the message."""
    sightings = visit.store.sightings

    def origins(crossing: Place) -> list[Place]:
        side = crossing.folder in visit.junk_ids
        return [place for place in sightings.places_of(crossing.delivery) if (place.folder in visit.junk_ids) != side]

    before = [place for crossing in crossings for place in origins(crossing)]
    flags = visit.present(before)
    for folder in {place.folder for place in before if place not in flags} & visit.folders.keys():
        # If the folder was renumbered, the message is still in it under another key.
        scan(visit, folder)
    left_from = {}
    for crossing in crossings:
        places = origins(crossing)
        holding = {place.folder for place in places if not place.gone and not flags.get(place, 0) & Flags.DELETED}
        left = {place.folder for place in places} - holding
        if holding and visit.now() - crossing.seen_at > COPY_EXPIRES:
            sightings.set_task(crossing, Task.NONE)
        elif left or not holding:
            left_from[crossing] = left
    return left_from


def _renames(visit: Visit, left_from: dict[Place, set[int]]) -> set[tuple[int, int]]:
    """The pairs of source and target between which a whole folder moved, which says nothing of any one message."""
    traffic = Counter(
        (source, crossing.folder, crossing.task == Task.CROSSED_INTO_NEW_FOLDER)
        for crossing, sources in left_from.items()
        for source in sources
    )
    renames = set()
    for (source, target, target_is_new), count in traffic.items():
        many = count >= FEWEST_FOR_A_RENAME
        if source not in visit.folders:
            renamed = target_is_new or many
        elif target_is_new and many:
            # Servers and clients make Junk anew as soon as it is renamed.
            scan(visit, source, relist=True)
            renamed = count >= SHARE_FOR_A_RENAME * (count + visit.store.sightings.count(source))
        else:
            renamed = False
        if renamed:
            renames.add((source, target))
    return renames
