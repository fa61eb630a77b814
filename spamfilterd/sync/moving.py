"""Makes our own moves: journal first, then the mailbox, then the record. `recovery` handles a crash in between."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilterd.errors import MailboxError
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.store.events import Action, Event
from spamfilterd.store.journal import TO_JUNK, Kind, Move
from spamfilterd.store.sightings import Delivery, Place, Task
from spamfilterd.sync.corrections import change_sides
from spamfilterd.sync.visit import DAY, MINUTE, Seen, Visit

NEW_FOR = 7 * DAY
JUST_ARRIVED = 5 * MINUTE

_ACTIONS: dict[str, Action] = {
    Kind.JUNK: Action.JUNKED,
    Kind.BACKLOG: Action.JUNKED,
    Kind.FOLLOW: Action.FOLLOWED,
    Kind.RETURN: Action.RETURNED,
    Kind.UNDO: Action.UNDONE,
}


class Plan(NamedTuple):
    seen: Seen
    kind: Kind
    event: Event
    target: str | None = None  # Junk, unless given
    cause: int | None = None


def may_junk(visit: Visit, delivery: Delivery, flags: Flags, kind: str) -> bool:
    """Only new mail is junked: providers purge Junk, so junking old mail destroys it."""
    age = visit.now() - delivery.arrived
    if flags & ~Flags.SEEN:
        return False
    if (flags & Flags.SEEN or delivery.read_at is not None) and (kind == Kind.FOLLOW or age > JUST_ARRIVED):
        return False
    return age <= NEW_FOR or kind == Kind.BACKLOG


def was_taken_out_of_junk(visit: Visit, delivery: Delivery) -> bool:
    """Or may have been: a message that lay in another account's Junk was probably dragged across."""
    sightings = visit.store.sightings
    return sightings.is_spared(delivery.identity) or any(
        other.ever_junk and other.account != visit.name and delivery.seen_at - other.seen_at > MINUTE / 2
        for other in sightings.deliveries_of(delivery.identity, delivery.route)
    )


def junk_target(visit: Visit) -> str:
    name = visit.mailbox.junk_folder(create=not visit.options.dry_run)
    if visit.folder_id(name) is None:
        visit.list_folders()
    return name


def begin(visit: Visit, plans: Sequence[Plan], junk: str = "") -> list[Move]:
    """Writes the journal. Call it in a durable transaction, and `carry_out` after that has ended."""
    store, moves = visit.store, []
    for (place, delivery, _), kind, event, target, cause in plans:
        event = visit.locate(event, place.folder)
        if visit.options.dry_run:
            visit.announce(event._replace(action=_ACTIONS[kind]))
            continue
        delivery.ever_junk = True
        store.sightings.save(delivery)
        number = store.events.add(event._replace(action=Action.MOVING))
        source, assigned = visit.folders[place.folder].name, delivery.id or 0
        move = Move(visit.name, assigned, kind, source, place.key, target or junk, cause, number, visit.now())
        moves.append(store.journal.begin(move))
    return moves


def carry_out(visit: Visit, moves: Sequence[Move]) -> None:
    routes: dict[tuple[str, str], list[Move]] = defaultdict(list)
    for move in moves:
        routes[move.source, move.target].append(move)
    for (source, target), group in routes.items():
        new_keys = _attempt(visit, source, group, target)
        with visit.store.transaction(durable=False):
            for move in group:
                if move.key in new_keys:
                    record_done(visit, move, new_keys[move.key])
                else:
                    record_abandoned(visit, move)
        # A copy that seems to stay behind, as in Gmail's All Mail, may have gone with the move.
        behind = (place for move in group for place in visit.store.sightings.places_of(move.delivery))
        visit.present((place for place in behind if place.folder != visit.folder_id(target)), forget=True)


def _attempt(visit: Visit, source: str, moves: list[Move], target: str) -> dict[str, str | None]:
    journal, keys = visit.store.journal, [move.key for move in moves]
    for move in moves:
        if move.refused:
            journal.set_refused(move, False)
    try:
        return visit.mailbox.move(source, keys, target)
    except MailboxError:
        # Noted if it can be, so that a later drag by the user is not taken for this move and a rescue.
        with suppress(MailboxError):
            flags = visit.mailbox.flags(source, keys)
            for move in moves:
                if not flags.get(move.key, Flags.DELETED) & Flags.DELETED:
                    journal.set_refused(move, True)
        raise


def record_done(visit: Visit, move: Move, new_key: str | None) -> None:
    store = visit.store
    delivery = store.sightings.delivery(move.delivery)
    if source := visit.folder_id(move.source):
        store.sightings.mark_gone(source, [move.key])
    change_sides(visit, delivery, in_junk=move.kind in TO_JUNK)
    if new_key is not None and (target := visit.folder_id(move.target)):
        store.sightings.put_places([Place(target, new_key, delivery.id, Task.NONE, visit.now())])
    if not delivery.in_junk:
        store.sightings.spare(delivery.identity)
        if store.examples.label(delivery.identity) is Label.LEFT_IN_JUNK:
            store.examples.forget(delivery.identity)
    store.sightings.save(delivery)
    store.journal.finish(move)
    store.events.conclude(move.event, _ACTIONS[move.kind])
    if event := store.events.numbered(move.event):
        visit.announce(event)


def record_abandoned(visit: Visit, move: Move) -> None:
    visit.store.journal.abandon(move)
    visit.store.events.conclude(move.event, Action.KEPT)
