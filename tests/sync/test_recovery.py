"""A crash at each step of a move, with each thing that may happen before the next start."""

from contextlib import closing
from unittest import mock

import pytest
from imapclient import IMAPClient

from spamfilterd.errors import MailboxError
from spamfilterd.learning.labels import Label
from tests.support.crashes import Crash, crashing
from tests.support.dovecot import Dovecot
from tests.support.mail import GTUBE, ham, spam
from tests.support.users import ImapUser
from tests.support.world import World, marker_of

BEFORE, AFTER = 0, 1
AFTER_THE_SECOND_FLAG = (2 + AFTER, ["add_flags"])  # the first is the claim
NOT_COPIED, COPIED, FLAGGED, MOVED = (BEFORE, ["move"]), (AFTER, ["copy"]), AFTER_THE_SECOND_FLAG, (AFTER, ["move"])


@pytest.fixture(scope="module")
def server_without_move():
    with Dovecot(capabilities="IMAP4rev1 UIDPLUS") as server:
        yield server


@pytest.fixture
def slow_world(tmp_path, server_without_move):
    with closing(ImapUser(server_without_move)) as user, closing(World(tmp_path, user)) as world:
        yield world


def crash_while_junking(world, step):
    world.sync()
    bad = world.deliver(spam(1, text=GTUBE))
    with world.connect() as sync, pytest.raises(Crash), crashing(sync.mailbox, *step):
        sync.reconcile()
    assert len(world.store.journal.pending("main")) == 1
    return bad


def state(world):
    return [(held.folder, held.flags) for held in world.user.messages()]


@pytest.mark.parametrize("step", [NOT_COPIED, COPIED, FLAGGED, MOVED])
def test_the_move_is_finished_once_and_spares_other_deleted_mail(slow_world, step):
    slow_world.deliver(ham(1), flags="T")
    bad = crash_while_junking(slow_world, step)
    slow_world.sync()
    assert (state(slow_world), slow_world.label(bad)) == ([("INBOX", "T"), ("Junk", "")], None)


@pytest.mark.parametrize(
    ("step", "renumber"), [(COPIED, False), (COPIED, True), (FLAGGED, False), (FLAGGED, True), (MOVED, False)]
)
def test_a_rescue_of_a_half_moved_message_stands(slow_world, step, renumber):
    bad = crash_while_junking(slow_world, step)
    slow_world.drag(bad, "INBOX", "Junk")
    if renumber:
        slow_world.user.renumber("INBOX")
    slow_world.sync()
    assert (state(slow_world), slow_world.label(bad)) == ([("INBOX", "")], Label.RESCUED)


@pytest.mark.parametrize(("step", "ends_in"), [(NOT_COPIED, "INBOX"), (COPIED, "INBOX"), (FLAGGED, "Junk")])
def test_a_renumbering_in_between_leaves_one_copy(slow_world, step, ends_in):
    bad = crash_while_junking(slow_world, step)
    slow_world.user.renumber("INBOX")
    slow_world.sync()
    assert (state(slow_world), slow_world.label(bad)) == ([(ends_in, "")], None)


def test_the_source_is_never_removed_without_its_copy(slow_world):
    bad = crash_while_junking(slow_world, COPIED)
    slow_world.user.delete(marker_of(bad), "Junk")
    slow_world.user.set_flags(marker_of(bad), "F")
    slow_world.sync()
    assert state(slow_world) == [("INBOX", "F")]


@pytest.mark.parametrize("step", [NOT_COPIED, MOVED])
def test_an_atomic_move_is_made_exactly_once(new_world, step):
    bad = crash_while_junking(new_world, step)
    new_world.sync()
    assert (state(new_world), new_world.label(bad)) == ([("Junk", "")], None)


def test_a_rescue_before_the_move_was_recorded_counts(new_world):
    bad = crash_while_junking(new_world, MOVED)
    new_world.drag(bad, "INBOX")
    new_world.sync()
    assert (state(new_world), new_world.label(bad)) == ([("INBOX", "")], Label.RESCUED)


@pytest.mark.parametrize("step", [COPIED, FLAGGED])
@pytest.mark.parametrize("renumbered", [None, "INBOX", "Junk"])
def test_a_half_moved_message_can_be_rescued_to_any_folder(slow_world, step, renumbered):
    slow_world.user.create_folder("Archive")
    bad = crash_while_junking(slow_world, step)
    if renumbered:
        slow_world.user.renumber(renumbered)
    slow_world.drag(bad, "Archive", "Junk")
    slow_world.sync()
    assert (state(slow_world), slow_world.label(bad)) == ([("Archive", "")], Label.RESCUED)


@pytest.mark.parametrize(
    ("folder", "flags", "expected"), [("Junk", "T", [("INBOX", ""), ("Junk", "T")]), ("INBOX", "RS", [("INBOX", "RS")])]
)
def test_what_the_user_did_to_one_half_is_respected(slow_world, folder, flags, expected):
    bad = crash_while_junking(slow_world, COPIED)
    slow_world.user.set_flags(marker_of(bad), flags, folder)
    slow_world.sync()
    assert state(slow_world) == expected


def test_refused_moves_invent_no_rescue_and_hold_up_no_learning(new_world):
    def refuse(*_):
        raise MailboxError("over quota")

    def sync_with_a_full_junk():
        with new_world.connect() as sync, pytest.raises(MailboxError):
            sync.mailbox.move = refuse
            sync.reconcile()

    wanted = new_world.deliver(ham(1), "Junk")
    new_world.sync()
    archived, left = (new_world.deliver(spam(number, text=GTUBE)) for number in (1, 2))
    sync_with_a_full_junk()
    new_world.drag(wanted, "INBOX")
    new_world.drag(archived, "Archive")
    sync_with_a_full_junk()
    assert (new_world.label(wanted), new_world.label(archived)) == (Label.RESCUED, None)
    new_world.sync()
    assert (new_world.where(archived), new_world.where(left)) == (["Archive"], ["Junk"])


def test_a_crash_between_the_claim_and_the_journal_only_delays_the_move(new_world):
    new_world.sync()
    bad = new_world.deliver(spam(1, text=GTUBE))
    with new_world.connect() as sync, pytest.raises(Crash), crashing(sync.mailbox, AFTER, ["claim"]):
        sync.reconcile()
    new_world.sync()
    assert (state(new_world), new_world.label(bad)) == ([("Junk", "")], None)


@pytest.mark.parametrize("target", ["INBOX", "Archive"])
def test_a_copy_whose_original_could_not_be_removed_can_be_rescued(slow_world, target):
    slow_world.sync()
    bad, add_flags = slow_world.deliver(spam(1, text=GTUBE)), IMAPClient.add_flags

    def refuse_deleting(client, uids, flags, **options):
        if flags == ["\\Deleted"]:
            raise IMAPClient.Error("[OVERQUOTA] Not enough disk quota")
        return add_flags(client, uids, flags, **options)

    with mock.patch.object(IMAPClient, "add_flags", refuse_deleting), pytest.raises(MailboxError):
        slow_world.sync()
    slow_world.drag(bad, target, "Junk")
    slow_world.sync()
    assert (state(slow_world), slow_world.label(bad)) == ([(target, "")], Label.RESCUED)


def test_nothing_is_moved_while_a_passing_fault_keeps_it_from_being_claimed(slow_world):
    slow_world.sync()
    slow_world.deliver(spam(1, text=GTUBE))
    fault = IMAPClient.Error("[SERVERBUG] Internal error occurred")
    with mock.patch.object(IMAPClient, "add_flags", side_effect=fault), pytest.raises(MailboxError):
        slow_world.sync()
    assert state(slow_world) == [("INBOX", "")]
    slow_world.sync()
    assert state(slow_world) == [("Junk", "")]
