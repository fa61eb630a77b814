"""Two installations on one mailbox, and one that has lost its state."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import Marks
from tests.support.cli import spamfilterd
from tests.support.crashes import Crash, crashing
from tests.support.dovecot import Dovecot
from tests.support.mail import GTUBE, ham, spam
from tests.support.users import ImapUser
from tests.support.world import World, marker_of


@pytest.fixture
def pair(tmp_path, user):
    with closing(World(tmp_path / "a", user)) as a, closing(World(tmp_path / "b", user)) as b:
        user.create_folder("Junk")
        a.sync()
        b.sync()
        yield a, b


@pytest.fixture(scope="module")
def server_without_move():
    with Dovecot(capabilities="IMAP4rev1 UIDPLUS") as server:
        yield server


@pytest.fixture
def slow_pair(tmp_path, server_without_move):
    with closing(ImapUser(server_without_move)) as user:
        user.create_folder("Junk")
        with closing(World(tmp_path / "a", user)) as a, closing(World(tmp_path / "b", user)) as b:
            yield a, b


def always_spam(number):
    return spam(number, text=GTUBE)


@pytest.mark.parametrize("b_saw_it", ["never", "in the inbox", "in Junk"])
def test_a_rescue_stands_when_the_other_wakes(pair, b_saw_it):
    a, b = pair
    wanted = a.deliver(always_spam(1))
    if b_saw_it == "in the inbox":
        b.sync(moves=False)
    a.sync()
    if b_saw_it == "in Junk":
        b.sync()
    a.drag(wanted, "INBOX")
    b.sync(backlog=True)
    a.sync()
    assert (a.where(wanted), a.label(wanted)) == (["INBOX"], Label.RESCUED)
    assert b.label(wanted) is (Label.RESCUED if b_saw_it == "in Junk" else None)


def test_a_rescue_from_the_providers_filter_is_marked_for_the_other(pair):
    a, b = pair
    wanted = a.deliver(always_spam(1), "Junk")
    a.sync()
    a.drag(wanted, "INBOX")
    a.sync()
    b.sync()
    assert a.where(wanted) == ["INBOX"]


def test_the_others_moves_are_no_corrections_and_the_users_still_are(pair):
    a, b = pair
    bad = a.deliver(always_spam(1))
    a.sync(moves=False)
    b.sync()
    a.sync()
    assert (a.where(bad), a.label(bad)) == (["Junk"], None)
    spamfilterd("undo", home=b.home.folder)
    a.sync()
    assert (a.where(bad), a.label(bad)) == (["INBOX"], None)
    a.drag(bad, "Junk")
    for world in pair:
        world.sync()
        assert world.label(bad) is Label.MOVED_TO_JUNK


def test_the_others_return_is_no_rescue_when_its_mark_was_seen_before_the_move(pair):
    a, b = pair
    bad = a.deliver(always_spam(1))
    a.sync()
    with closing(a.connect()) as sync:  # as an attempt that was cut short leaves it
        sync.mailbox.mark("Junk", sync.mailbox.keys("Junk"), Marks.RETURNED)
    b.sync()
    spamfilterd("undo", home=a.home.folder)
    b.sync()
    assert (b.where(bad), b.label(bad)) == (["INBOX"], None)
    for folder, label in (("Junk", Label.MOVED_TO_JUNK), ("INBOX", Label.RESCUED)):
        a.drag(bad, folder)
        b.sync()
        assert b.label(bad) is label


@pytest.mark.parametrize("lost", ["everything", "since a backup"])
def test_a_rescue_outlives_the_database(tmp_path, user, lost):
    home = tmp_path / "home"
    with closing(World(home, user)) as world:
        world.sync()
        wanted = world.deliver(always_spam(1))
        world.sync(moves=False)
    shutil.copytree(home, tmp_path / "backup")
    with closing(World(home, user)) as world:
        world.sync()
        world.drag(wanted, "INBOX")
        world.sync()
    shutil.rmtree(home)
    if lost == "since a backup":
        shutil.copytree(tmp_path / "backup", home)
    with closing(World(home, user)) as world:
        other = world.deliver(always_spam(2))
        world.sync(backlog=True)
        assert (world.where(wanted), world.where(other)) == (["INBOX"], ["Junk"])


def test_two_at_once_on_a_server_without_move_make_no_duplicates(slow_pair):
    a, b = slow_pair
    with a.connect() as first, b.connect() as second, ThreadPoolExecutor(2) as threads:
        for start in range(0, 30, 5):
            for number in range(start, start + 5):
                a.deliver(always_spam(number))
            list(threads.map(lambda sync: sync.reconcile(), (first, second)))
        assert first.tally["junked"] + second.tally["junked"] == 30
    assert [held.folder for held in a.user.messages()] == ["Junk"] * 30


@pytest.mark.parametrize(("flags", "ends_in"), [("", "Junk"), ("S", "INBOX")])
def test_the_others_half_done_move_is_left_to_it(slow_pair, flags, ends_in):
    a, b = slow_pair
    a.deliver(ham(1))
    for world in slow_pair:
        world.sync()
    bad = a.deliver(always_spam(1))
    with a.connect() as sync, pytest.raises(Crash), crashing(sync.mailbox, 1, ["copy"]):
        sync.reconcile()
    a.user.set_flags(marker_of(bad), flags, "INBOX")
    b.sync()
    assert a.where(bad) == ["INBOX", "Junk"]
    a.sync()
    b.sync()
    assert (a.where(bad), a.label(bad), b.label(bad)) == ([ends_in], None, None)
