"""Records a message that has turned up under a new key, and what that alone tells of it."""

from typing import NamedTuple

from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import Fetched, Flags, Role, is_from_sync_tool
from spamfilterd.message.headers import Headers, message_ids
from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event
from spamfilterd.store.sightings import Delivery, Place, Task
from spamfilterd.sync.labelling import award, earned_by_flags
from spamfilterd.sync.visit import DAY, Visit

STRAIGHT_FROM_CLASSIFY = 2.0  # seconds


class Scan(NamedTuple):
    folder: int
    first_run: bool
    history: bool  # the mail was there before we looked, and a sync may have reset its dates
    new_folder: bool
    live: bool  # found as it arrived, not by a listing


def record(visit: Visit, scan: Scan, fetched: Fetched, message: Message | None) -> bool:
    """Whether it was labelled. `message` is given if it has been parsed already."""
    sightings = visit.store.sightings
    headers = Headers(fetched.raw)
    who, route = identity(fetched.raw), headers.route()
    in_junk = scan.folder in visit.junk_ids
    delivery = next((known for known in sightings.deliveries_of(who, route) if known.account == visit.name), None)
    label = None
    if delivery is None:
        delivery = Delivery(who, route, visit.name, _arrived(scan, fetched, headers), visit.now(), in_junk, in_junk)
        label = _first_label(visit, scan, delivery, fetched, headers)
        sightings.save(delivery)

    task = Task.NONE
    if in_junk != delivery.in_junk:
        task = Task.CROSSED_INTO_NEW_FOLDER if scan.new_folder else Task.CROSSED
        if not in_junk:
            sightings.spare(who)
    elif scan.folder in visit.watched and delivery.margin is None and not delivery.ever_junk:
        task = Task.JUDGE
    if task and not (scan.history and fetched.flags):
        visit.hold(scan.folder, fetched)
    sightings.put_places([Place(scan.folder, fetched.key, delivery.id, task, visit.now())])
    return label is not None and award(visit, delivery, label, message or parse(fetched.raw), scan.folder)


def _arrived(scan: Scan, fetched: Fetched, headers: Headers) -> float:
    """Syncing resets a file's time, so history, and what a sync tool has brought, goes by its headers too."""
    if scan.history:
        return min(fetched.arrived, headers.received_at() or _written_at(headers))
    if is_from_sync_tool(fetched.key):
        return min(fetched.arrived, headers.received_at() or fetched.arrived)
    return fetched.arrived


def _written_at(headers: Headers) -> float:
    """Mail with no date at all counts as old."""
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(headers.first("date")).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def _first_label(visit: Visit, scan: Scan, delivery: Delivery, fetched: Fetched, headers: Headers) -> Label | None:
    if fetched.flags & (Flags.DELETED | Flags.DRAFT):
        return None
    if visit.folders[scan.folder].role is Role.SENT:
        recipients = [address for name in ("to", "cc", "bcc") for address in headers.addresses(name)]
        visit.store.contacts.note_sent(headers.addresses("from"), recipients, message_ids(headers.first("message-id")))
        return Label.SENT
    note = visit.store.events.tagged_at(delivery.identity)
    if delivery.in_junk and note and note.verdict == "spam":
        # Our own verdict put it here, so it earns a label only as what we junk does.
        delivery.margin = (note.score or 0.0) - (note.cut or 0.0)
        return None
    if delivery.in_junk:
        return Label.MOVED_TO_JUNK if _was_dragged(visit, scan, fetched, note) else Label.FOUND_IN_JUNK
    if note and note.verdict == "spam" and headers.first("x-spam-flag") == "YES":
        # The delivery agent filed it in Junk, unless we see it come straight here.
        straight = scan.live and not fetched.flags and visit.now() - note.at < STRAIGHT_FROM_CLASSIFY
        delivery.tagged = delivery.ever_junk = not straight
    if fetched.flags & Flags.SEEN:
        delivery.read_at = delivery.arrived
    if scan.history:
        return earned_by_flags(visit, delivery, fetched.flags, settled=scan.first_run)
    # Mail that is read already must first be scored, to see whether the model takes it for spam.
    return None


def _was_dragged(visit: Visit, scan: Scan, fetched: Fetched, note: Event | None) -> bool:
    """Whether a message that we first see in Junk is known to have been outside it."""
    if note is not None:
        return True
    learnt_at = visit.store.accounts.health(visit.name).learnt_at
    predates_us = not scan.history and learnt_at is not None and fetched.arrived < learnt_at - DAY
    return predates_us and visit.store.sightings.has_unread_history(visit.name)
