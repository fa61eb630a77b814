"""Decides what it means that a known message has turned up on the other side of Junk's border.

It is a correction once the message has left the side that it was on, since some clients copy first and delete later.
It is none if the message was on both sides all along, as with a backup folder, or if a whole folder has moved.
"""

from collections import Counter

from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.message.parse import parse
from spamfilterd.store.sightings import CROSSINGS, Delivery, Place, Task
from spamfilterd.sync.labelling import award
from spamfilterd.sync.scanning import scan
from spamfilterd.sync.visit import DAY, Visit, chunks

COPY_EXPIRES = 3 * DAY  # if the original goes later than this, it was purged and not dragged
FEWEST_FOR_A_RENAME, TOO_MANY_FOR_DRAGS = 3, 10
SHARE_FOR_A_RENAME = 0.8


def learn_from_drags(visit: Visit) -> None:
    sightings = visit.store.sightings
    crossings = _open_crossings(visit)
    if not crossings:
        return
    last_pass = visit.store.accounts.health(visit.name).synced_at or 0.0
    flags = _look_at_other_places(visit, crossings)
    with visit.store.transaction(durable=False):
        found = {crossing: _folders_left(visit, crossing, flags, last_pass) for crossing in crossings}
    left_from = {crossing: folders for crossing, folders in found.items() if folders is not None}
    renames = _renames(visit, left_from, last_pass)
    for chunk in chunks(list(left_from)):
        visit.check_stop()
        seen = visit.fetch(chunk)
        with visit.store.transaction():
            for place, _, fetched in seen:
                delivery = sightings.delivery(place.delivery)
                if (place.folder in visit.junk_ids) == delivery.in_junk:
                    continue  # another copy of it has just settled the matter
                change_sides(visit, delivery, not delivery.in_junk)
                _watch_for_undeleting(visit, delivery, flags)
                renamed = any((source, place.folder) in renames for source in left_from[place])
                if renamed or visit.store.journal.was_made_elsewhere(delivery, since=visit.now() - COPY_EXPIRES):
                    # It has earned nothing by this move, nor by lying where the move left it.
                    delivery.strength = max(delivery.strength, 1)
                    sightings.save(delivery)
                else:
                    label = Label.MOVED_TO_JUNK if delivery.in_junk else Label.RESCUED
                    award(visit, delivery, label, parse(fetched.raw), place.folder)


def change_sides(visit: Visit, delivery: Delivery, in_junk: bool) -> None:
    """The caller saves the delivery."""
    sightings = visit.store.sightings
    delivery.in_junk, delivery.ever_junk = in_junk, True
    for place in sightings.places_of(delivery.id):
        if place.gone:
            sightings.drop_place(place)
        elif place.task:
            sightings.set_task(place, Task.NONE)


def _watch_for_undeleting(visit: Visit, delivery: Delivery, flags: dict[Place, Flags]) -> None:
    """An original that is only marked as deleted can come back with no new key, and reverse the drag."""
    for place in visit.store.sightings.places_of(delivery.id):
        if flags.get(place, 0) & Flags.DELETED and (place.folder in visit.junk_ids) != delivery.in_junk:
            visit.store.sightings.put_places([place._replace(task=Task.CROSSED, seen_at=visit.now())])


def _open_crossings(visit: Visit) -> list[Place]:
    sightings = visit.store.sightings
    ours = {move.delivery for move in visit.store.journal.pending(visit.name)}
    marked = [place for task in CROSSINGS for place in sightings.with_task(visit.name, task)]
    crossings = []
    for place, flags in visit.present(place for place in marked if place.delivery not in ours).items():
        if not flags & Flags.DELETED:
            crossings.append(place)
        elif visit.now() - place.seen_at > COPY_EXPIRES:
            sightings.set_task(place, Task.DISCARDED)
    return crossings


def _look_at_other_places(visit: Visit, crossings: list[Place]) -> dict[Place, Flags]:
    sightings = visit.store.sightings
    others = {place for crossing in crossings for place in sightings.places_of(crossing.delivery)} - set(crossings)
    flags = visit.present(others)
    for folder in {place.folder for place in others if place not in flags} & visit.folders.keys():
        # If the folder was renumbered, the message is still in it under another key.
        scan(visit, folder)
    return flags


def _folders_left(visit: Visit, crossing: Place, flags: dict[Place, Flags], last_pass: float) -> set[int] | None:
    """The folders on the old side that no longer hold the message. None if this is no drag, or not yet."""
    sightings = visit.store.sightings
    side, places = crossing.folder in visit.junk_ids, sightings.places_of(crossing.delivery)
    origins = [place for place in places if (place.folder in visit.junk_ids) != side]
    twin = next((place for place in places if place not in origins and place.gone and place.task == Task.NONE), None)
    if twin:
        # It is a copy that was on this side already, under a new key.
        sightings.drop_place(twin)
        sightings.set_task(crossing, Task.NONE)
        return None
    holding = {place.folder for place in origins if not place.gone and not flags.get(place, 0) & Flags.DELETED}
    left = {place.folder for place in origins} - holding
    if not holding or left:
        return left
    delivery = sightings.delivery(crossing.delivery)
    # We had not looked here since the message arrived, so the copy may have been delivered with it.
    twin_from_birth = delivery.seen_at > last_pass and not (
        crossing.folder in visit.watched and delivery.margin is not None
    )
    if twin_from_birth or visit.now() - crossing.seen_at > COPY_EXPIRES:
        sightings.set_task(crossing, Task.NONE)
    return None


def _renames(visit: Visit, left_from: dict[Place, set[int]], last_pass: float) -> set[tuple[int, int]]:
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
            # Servers and clients make Junk anew as soon as it is renamed, and new spam fills it.
            scan(visit, source, relist=True)
            stayed, went = visit.store.sightings.fate(source, seen_before=last_pass)
            # A few rescues before the rest is purged are no rename. Purges that we never saw must not hide one.
            others = stayed if count > TOO_MANY_FOR_DRAGS else stayed + max(0, went - count)
            renamed = count >= SHARE_FOR_A_RENAME * (count + others)
        else:
            renamed = False
        if renamed:
            renames.add((source, target))
    return renames
