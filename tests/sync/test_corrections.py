import time
from contextlib import closing

import pytest

from spamfilterd.learning.labels import Label
from spamfilterd.sync import scanning
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options
from spamfilterd.training.refitting import refit
from tests.support.cli import spamfilterd
from tests.support.mail import GTUBE, ham, message, near_copy, spam
from tests.support.world import DAY, World, marker_of


def junked(world, *numbers):
    mails = [world.deliver(spam(number)) for number in numbers]
    assert world.sync()["junked"] == len(mails)
    return mails


def corrections(world):
    return sum(count for label, count in world.store.examples.counts().items() if label.correction)


@pytest.mark.parametrize("target", ["Junk", "Junk/Old"])
def test_a_drag_to_junk_teaches_spam(world, target):
    missed = world.deliver(ham(1, text=message("garden", 1).decode().partition("\n\n")[2]))
    world.sync()
    assert world.verdict(near_copy(missed, 1)) != "spam"
    world.drag(missed, target)
    world.sync(moves=False)
    assert world.label(missed) is Label.MOVED_TO_JUNK
    assert (world.verdict(missed), world.verdict(near_copy(missed, 1))) == ("spam", "spam")


@pytest.mark.parametrize("target", ["INBOX", "Archive", "Sent"])
def test_a_rescue_teaches_ham_and_is_never_undone(world, target):
    (wanted,) = junked(world, 1)
    world.drag(wanted, target)
    world.sync()
    assert world.label(wanted) is Label.RESCUED
    assert (world.verdict(wanted), world.verdict(near_copy(wanted, 1))) == ("ham", "ham")
    if target != "INBOX":
        world.drag(wanted, "INBOX")
    world.user.renumber("INBOX")
    world.sync(backlog=True)
    assert world.where(wanted) == ["INBOX"]


def test_junk_to_trash_and_purging_teach_nothing(world):
    trashed, purged = junked(world, 1, 2)
    world.drag(trashed, "Trash")
    world.user.delete(marker_of(purged))
    world.sync()
    assert (world.label(trashed), world.label(purged)) == (None, None)
    world.drag(trashed, "INBOX")
    world.sync()
    assert (world.label(trashed), world.where(trashed)) == (Label.RESCUED, ["INBOX"])


def test_a_changed_mind_replaces_the_label_and_mends_the_model(world):
    wanted, others = world.deliver(ham(1)), [ham(n) for n in range(2, 30)]
    world.sync()
    world.drag(wanted, "Junk")
    world.sync()
    assert sum(world.verdict(raw) == "spam" for raw in others) <= len(others) // 2
    world.drag(wanted, "INBOX")
    world.sync()
    assert world.label(wanted) is Label.RESCUED
    assert {world.verdict(raw) for raw in others} == {"ham"}


def test_a_client_that_copies_first_and_deletes_later(world):
    (wanted,) = junked(world, 1)
    world.user.copy(marker_of(wanted), "INBOX")
    world.sync()
    world.user.renumber("Junk")
    world.sync()
    assert (world.where(wanted), world.label(wanted)) == (["INBOX", "Junk"], None)
    world.user.delete(marker_of(wanted), "Junk")
    world.sync()
    assert (world.where(wanted), world.label(wanted)) == (["INBOX"], Label.RESCUED)


@pytest.mark.parametrize("second_comes", ["with the first", "after the move", "as Junk is emptied"])
@pytest.mark.parametrize("days", [0, 4])
def test_a_second_delivery_is_no_rescue_when_junk_is_emptied(world, second_comes, days):
    bad = world.deliver(spam(1), age=5)
    if second_comes == "with the first":
        world.deliver(bad, age=5)
    assert world.sync()["junked"] == 1
    if second_comes != "with the first":
        world.deliver(bad)
    if second_comes == "after the move":
        world.sync()
    world.ahead = days * DAY
    world.user.empty("Junk")
    world.sync()
    world.user.set_flags(marker_of(bad), "S")
    for world.ahead in (5 * DAY, 10 * DAY):
        world.sync()
    assert (world.where(bad), world.label(bad), world.verdict(spam(2))) == (["INBOX"], None, "spam")


def test_a_second_delivery_in_the_same_second_is_told_by_its_missing_keyword(tmp_path, imap_user):
    with closing(World(tmp_path, imap_user)) as world:
        world.sync()
        bad = world.deliver(spam(1, text=GTUBE))
        world.sync()
        imap_user.deliver(bad, age=time.time() - imap_user.messages("Junk")[0].arrived)
        world.sync()
        imap_user.empty("Junk")
        world.sync()
        assert world.label(bad) is None


def test_one_of_two_deliveries_can_be_rescued(world):
    wanted = world.deliver(world.deliver(spam(1)))
    world.sync()
    world.drag(wanted, "Archive", "Junk")
    world.sync()
    assert world.label(wanted) is Label.RESCUED


def test_a_rescue_counts_though_junk_is_then_emptied(world):
    (wanted,) = junked(world, 1)
    world.drag(wanted, "INBOX")
    world.user.empty("Junk")
    world.sync()
    assert world.label(wanted) is Label.RESCUED


def test_mail_that_was_read_and_trashed_can_still_be_dragged_to_junk(world):
    missed = world.deliver(ham(1), flags="S", age=600)
    world.sync()
    for folder, label in (("Trash", Label.KEPT), ("Junk", Label.MOVED_TO_JUNK)):
        world.drag(missed, folder)
        world.sync()
        assert world.label(missed) is label


def test_a_folder_of_the_users_own_called_bulk_is_not_junk(world):
    news = [world.deliver(message("garden", number), "Bulk", flags="S") for number in range(30)]
    world.sync()
    later = [world.deliver(message("garden", number)) for number in range(30, 40)]
    assert world.sync()["junked"] == 0
    assert {world.label(raw) for raw in news + later} <= {Label.KEPT, None}


def test_undo_takes_a_label_out_of_the_fit(world):
    world.configure("starter = false\nthreshold = 0.5")
    (bad,) = junked(world, 1)
    world.ahead = 4 * DAY
    world.sync()
    refit(world.home, world.filter.settings, force=True)
    assert world.label(bad) is Label.LEFT_IN_JUNK
    spamfilterd("undo", home=world.home.folder)
    assert (world.where(bad), world.label(bad)) == (["INBOX"], None)
    with world.filter.learner() as learner:
        assert tuple(learner.counts) == (40, 40)


@pytest.mark.parametrize("junk_is_made_anew", [False, True])
def test_renaming_junk_is_no_mass_rescue(world, junk_is_made_anew):
    (bad,) = junked(world, 1)
    world.user.set_flags(marker_of(bad), "S")
    world.user.rename_folder("Junk", "Old stuff")
    if junk_is_made_anew:
        world.user.create_folder("Junk")
    for days in (0, 5, 10):
        world.ahead = days * DAY
        world.sync()
    assert (corrections(world), world.label(bad)) == (0, None)


def test_renaming_a_folder_into_junk_is_no_mass_correction(world):
    for number in range(5):
        world.deliver(ham(number), "Project")
    world.sync()
    world.user.rename_folder("Project", "Junk/Project")
    world.sync()
    assert corrections(world) == 0


def test_rescues_into_a_new_folder_count(world):
    for raw in junked(world, 1, 2, 3, 4):
        world.drag(raw, "Receipts")
    world.sync()
    assert corrections(world) == 4


def test_renumbering_and_emptying_change_nothing(world):
    before = world.store.examples.latest()
    for folder in ("INBOX", "Junk"):
        world.user.renumber(folder)
    assert not any(world.sync().values())
    world.user.delete("pills-")
    assert not any(world.sync().values())
    assert world.store.examples.latest() == before


def test_old_mail_that_we_never_read_is_weak_spam_when_it_turns_up_in_junk(new_world, monkeypatch):
    monkeypatch.setattr(scanning, "FOLDER_LIMIT", 1)
    world = new_world
    world.user.create_folder("Junk")
    old = world.deliver(spam(1), flags="S", age=90 * DAY)
    world.deliver(ham(1), flags="S", age=DAY)
    world.sync()
    world.drag(old, "Junk")
    world.sync()
    assert world.label(old) is Label.FOUND_IN_JUNK


def campaign(world, count):
    """Spam that looks like work, and so is missed."""
    first = ham(1, text=message("sailing", 1).decode().partition("\n\n")[2])
    mails = [world.deliver(raw) for raw in (first, *(near_copy(first, n) for n in range(count - 1)))]
    assert world.sync()["junked"] == 0
    return mails


def test_up_to_twenty_unread_follow_a_drag_and_return_when_it_is_reversed(world):
    dragged, read, *others = campaign(world, 25)
    world.user.set_flags(marker_of(read), "S")
    world.drag(dragged, "Junk")
    assert world.sync()["followed"] == 20
    assert world.where(read) == ["INBOX"]
    assert corrections(world) == 1
    world.drag(dragged, "INBOX")
    assert world.sync()["returned"] == 20
    assert [world.where(raw) for raw in others] == [["INBOX"]] * 23
    world.sync()
    assert corrections(world) == 1


def test_a_rescue_brings_back_its_like_and_not_other_spam(world):
    wanted = spam(1, text="".join(raw.decode().partition("\n\n")[2] for raw in (message("garden", 1), spam(1))))
    like, other = near_copy(wanted, 1), spam(2)
    for raw in (wanted, like, other):
        world.deliver(raw)
    world.sync()
    assert world.where(wanted) == world.where(like) == ["Junk"]
    world.drag(wanted, "INBOX")
    world.sync()
    assert (world.where(like), world.where(other), world.label(like)) == (["INBOX"], ["Junk"], None)


@pytest.mark.parametrize("filed_by", ["INBOX", "Junk"])
def test_a_backup_copy_never_makes_a_purge_look_like_a_rescue(world, filed_by):
    world.user.create_folder("Backup")
    with world.connect() as sync:
        sync.reconcile()
        bad = world.deliver(world.deliver(spam(1), "Backup"), filed_by)
        sync.quick_pass()
        sync.reconcile()
    assert world.where(bad) == ["Backup", "Junk"]
    world.user.delete(marker_of(bad), "Junk")
    for change in (
        lambda: None,
        lambda: world.user.renumber("Backup"),
        lambda: world.user.rename_folder("Backup", "Old"),
    ):
        change()
        world.sync()
    assert corrections(world) == 0


def test_a_rescue_counts_despite_a_backup_copy(world):
    wanted = world.deliver(world.deliver(spam(1), "Backup"))
    assert world.sync()["junked"] == 1
    world.drag(wanted, "INBOX", "Junk")
    world.sync()
    assert world.label(wanted) is Label.RESCUED


def test_renamed_junk_is_no_mass_rescue_though_new_spam_refills_it(world):
    world.user.rename_folder("Junk", "Old stuff")
    for number in range(15):
        world.deliver(spam(number), "Junk")
    world.sync()
    assert corrections(world) == 0


def test_a_few_rescues_into_a_new_folder_count_though_junk_is_then_emptied(world):
    for raw in junked(world, 1, 2, 3):
        world.drag(raw, "Club")
    world.user.delete("pills-", "Junk")
    world.sync()
    assert corrections(world) == 3


@pytest.mark.parametrize("reversal", ["undelete", "drag"])
def test_a_drag_that_only_marks_the_original_deleted_can_be_reversed(world, reversal):
    wanted = world.deliver(ham(1))
    world.sync()
    world.user.copy(marker_of(wanted), "Junk")
    world.user.set_flags(marker_of(wanted), "T", "INBOX")
    world.sync()
    assert world.label(wanted) is Label.MOVED_TO_JUNK
    if reversal == "undelete":
        world.user.set_flags(marker_of(wanted), "", "INBOX")
        world.user.delete(marker_of(wanted), "Junk")
    else:
        world.user.delete(marker_of(wanted), "INBOX")
        world.drag(wanted, "INBOX")
    world.sync()
    assert world.label(wanted) is Label.RESCUED


def test_our_move_is_not_the_users_in_a_second_account_on_the_same_mailbox(world):
    def look_through_the_other():
        with AccountSync("same", world.user.account, world.filter, Options(moves=False)) as sync:
            sync.reconcile()

    world.deliver(spam(1))
    look_through_the_other()
    assert world.sync()["junked"] == 1
    look_through_the_other()
    assert corrections(world) == 0


def test_what_was_learnt_from_a_folder_is_withdrawn_when_it_turns_out_not_to_be_junk(tmp_path, maildir_user):
    with closing(World(tmp_path / "state", maildir_user)) as world:
        news = world.deliver(message("garden", 1), "Bulk")
        world.sync()
        assert world.label(news) is Label.FOUND_IN_JUNK
        maildir_user.create_folder("Junk")
        world.sync()
        assert world.label(news) is None
