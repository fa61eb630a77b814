"""Mail that real procmail has had tagged, or that real mbsync has brought."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from spamfilterd.learning.labels import Label
from tests.support.cli import PROGRAM, spamfilterd
from tests.support.mail import GTUBE, ham, marker, near_copy, spam
from tests.support.sync_tools import Mbsync
from tests.support.world import DAY, World, marker_of


@pytest.fixture
def world(tmp_path, maildir_user):
    with closing(World(tmp_path / "state", maildir_user)) as world:
        world.lay_history()
        yield world


def procmail(world, raw, spam_to, ham_to="INBOX"):
    folders = [f"{world.user.folder_path(name)}/" for name in (spam_to, ham_to)]
    recipe = Path(world.home.data("rc"))
    recipe.write_text(
        f"DEFAULT={folders[1]}\n:0fw\n| {PROGRAM[0]} classify --home {world.home.folder}\n"
        f":0\n* ^X-Spam-Flag: YES\n{folders[0]}\n"
    )
    subprocess.run(["procmail", "-m", recipe], input=raw, check=True, timeout=120)
    return raw


@pytest.mark.parametrize("folder", ["Quarantine", "INBOX"])
@pytest.mark.parametrize("junk_is_busy", [False, True])
def test_tagged_spam_that_a_recipe_files_outside_junk_is_no_rescue(world, folder, junk_is_busy):
    mails = [procmail(world, spam(number), folder) for number in range(3)]
    for raw in mails:
        world.user.set_flags(marker_of(raw), "S")
    if junk_is_busy:
        world.deliver(spam(50), "Junk")
    for world.ahead in (0, 9 * DAY):
        world.sync(moves=False)
    assert [world.label(raw) for raw in mails] == [None] * 3


def test_tagged_spam_that_has_not_been_in_junk_is_moved_there(world):
    bad = procmail(world, spam(1), "INBOX")
    world.sync()
    assert world.where(bad) == ["Junk"]


@pytest.mark.parametrize(("seen_in_junk", "label"), [(True, Label.RESCUED), (False, Label.PRESUMED_RESCUED)])
def test_retrain_learns_a_drag_out_of_junk(world, seen_in_junk, label):
    wanted = procmail(world, spam(1), "Junk")
    if seen_in_junk:
        world.sync(moves=False)
    world.drag(wanted, "INBOX")
    world.sync()
    world.user.set_flags(marker_of(wanted), "S")
    spamfilterd("retrain", home=world.home.folder)
    assert (world.where(wanted), world.label(wanted)) == (["INBOX"], label)
    assert "spam" not in (world.verdict(wanted), world.verdict(near_copy(wanted, 1)))
    assert "you took out of Junk" in spamfilterd("log", home=world.home.folder).out


def test_what_another_rule_files_in_junk_is_no_drag_and_has_no_followers(world):
    filed = procmail(world, ham(1), "Junk", ham_to="Junk")
    caught = procmail(world, spam(1), "Junk")
    like = world.deliver(near_copy(filed, 1))
    tally = world.sync()
    assert (world.label(filed), world.label(caught)) == (Label.FOUND_IN_JUNK, None)
    assert (world.where(like), tally["dragged-to-junk"], tally["followed"]) == (["INBOX"], 0, 0)


def test_a_placeholder_is_neither_moved_nor_learnt(tmp_path, imap_user):
    imap_user.create_folder("Junk")
    imap_user.deliver(spam(1, subject=GTUBE, text="padding " * 9 + "\n" + ("x" * 70 + "\n") * 3400))
    imap_user.deliver(spam(2, text=GTUBE))
    before = {held.raw for held in imap_user.messages()}
    mbsync = Mbsync(imap_user, tmp_path, near="MaxSize 100k")
    mbsync.run()
    mbsync.config_table = lambda: f'maildir = "{mbsync.path}"'
    with closing(World(tmp_path / "state", mbsync)) as world:
        assert world.sync()["junked"] == 1
        for placeholder in mbsync.path.glob("INBOX/new/*"):
            placeholder.rename(placeholder.parent.parent / "cur" / f"{placeholder.name.partition(':')[0]}:2,S")
        for world.ahead in (0, 9 * DAY):
            world.sync()
        assert world.store.examples.counts().get(Label.KEPT) is None
    mbsync.run()
    assert [imap_user.where(marker("pills", number)) for number in (1, 2)] == [["INBOX"], ["Junk"]]
    assert imap_user.messages("INBOX")[0].raw in before


def test_drags_on_the_server_are_learnt_through_mbsync(tmp_path, imap_user):
    imap_user.create_folder("Junk")
    wanted, missed = spam(1, text=GTUBE), ham(1)
    for raw in (wanted, missed):
        imap_user.deliver(raw)
    mbsync = Mbsync(imap_user, tmp_path)
    mbsync.config_table = lambda: f'maildir = "{mbsync.path}"'
    with closing(World(tmp_path / "state", mbsync)) as world:
        for _ in range(2):
            mbsync.run()
            world.sync()
        imap_user.drag(marker_of(wanted), "INBOX")
        imap_user.drag(marker_of(missed), "Junk")
        for _ in range(2):
            mbsync.run()
            world.sync()
        assert (world.label(wanted), world.label(missed)) == (Label.RESCUED, Label.MOVED_TO_JUNK)
    assert [imap_user.where(marker_of(raw)) for raw in (wanted, missed)] == [["INBOX"], ["Junk"]]
