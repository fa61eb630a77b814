import os
from contextlib import closing
from unittest import mock

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.filtering.filter import Filter
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.interface import OverBudget
from spamfilterd.sync import scanning
from spamfilterd.sync.account import AccountSync
from spamfilterd.sync.options import Options, Stopped
from tests.support.mail import GTUBE, ham, message, spam
from tests.support.users import MaildirUser
from tests.support.world import DAY, World, marker_of


def test_new_spam_goes_to_junk_whole_and_wanted_mail_stays(world):
    bad, good = world.deliver(spam(1), age=3 * DAY), world.deliver(ham(1))
    (before,) = [held for held in world.user.messages("INBOX") if marker_of(bad) in held.raw]
    tally = world.sync()
    assert (tally["junked"], tally["kept"]) == (1, 1)
    assert before._replace(folder="Junk") in world.user.messages("Junk")
    assert (world.where(bad), world.where(good)) == (["Junk"], ["INBOX"])


def test_our_own_move_is_not_taken_for_the_users(world):
    bad = world.deliver(spam(1))
    world.sync()
    assert not any(world.sync().values())
    assert world.label(bad) is None


def test_only_new_mail_is_junked(world):
    cases = {
        ("", 8 * DAY): "INBOX",
        ("F", 0): "INBOX",
        ("RS", 0): "INBOX",
        ("T", 0): "INBOX",
        ("S", 3600): "INBOX",
        ("S", 30): "Junk",
        ("", 6 * DAY): "Junk",
    }
    mails = {case: world.deliver(spam(n, text=GTUBE), flags=case[0], age=case[1]) for n, case in enumerate(cases)}
    world.sync()
    assert {case: world.where(raw)[0] for case, raw in mails.items()} == cases


def test_first_run_goes_by_the_received_date_and_backlog_takes_the_rest(new_world):
    world = new_world
    synced, fresh = world.deliver(spam(1, text=GTUBE, age=30 * DAY)), world.deliver(spam(2, text=GTUBE))
    flagged = world.deliver(spam(3, age=30 * DAY, text=GTUBE), flags="F")
    world.lay_history()
    assert (world.where(synced), world.where(fresh)) == (["INBOX"], ["Junk"])
    for backlog, left in ((False, 1), (True, 0)):
        with world.connect(backlog=backlog) as sync:
            sync.reconcile()
            assert sync.left_for_age == left
    assert (world.where(synced), world.where(flagged)) == (["Junk"], ["INBOX"])


def test_a_first_run_with_backlog_downloads_a_message_once_and_holds_no_file(new_world):
    world = new_world
    old = world.deliver(spam(1, text=GTUBE), age=30 * DAY)
    with world.connect(backlog=True) as sync, mock.patch.object(sync.mailbox, "fetch", wraps=sync.mailbox.fetch) as spy:
        sync.reconcile()
    reads = sum(len(call.args[1]) for call in spy.call_args_list if call.args[0] == "INBOX")
    assert (world.where(old), reads) == (["Junk"], 2 if isinstance(world.user, MaildirUser) else 1)


def test_unwatched_folders_are_left_alone(world):
    bad = world.deliver(spam(1), "Lists/Other")
    world.sync()
    assert world.where(bad) == ["Lists/Other"]


def test_mail_that_retrain_saw_first_is_still_judged(world):
    bad = world.deliver(spam(1))
    world.sync(moves=False)
    assert world.where(bad) == ["INBOX"]
    world.sync()
    assert world.where(bad) == ["Junk"]


def test_junk_is_created_when_first_needed(new_world):
    bad = new_world.deliver(spam(1, text=GTUBE))
    new_world.sync()
    assert new_world.where(bad) == ["Junk"]


def test_a_second_delivery_of_junked_spam_is_junked_and_is_no_rescue(world):
    bad = world.deliver(spam(1))
    world.sync()
    world.deliver(b"Received: by another.example.org\n" + bad)
    world.sync()
    assert (world.where(bad), world.label(bad)) == (["Junk", "Junk"], None)


def test_a_message_that_breaks_the_scoring_holds_up_no_other(world, monkeypatch):
    poison, bad = world.deliver(spam(1, subject="poison")), world.deliver(spam(2))
    decide = Filter.decide

    def failing(self, learner, mails, scores):
        if any(mail.message.subject == "poison" for mail in mails):
            raise ZeroDivisionError
        return decide(self, learner, mails, scores)

    monkeypatch.setattr(Filter, "decide", failing)
    assert world.sync()["not-scored"] == 1
    assert (world.where(poison), world.where(bad)) == (["INBOX"], ["Junk"])


def test_a_broken_folder_stops_no_filtering(world, caplog):
    world.deliver(ham(1), "Broken")
    bad = world.deliver(spam(1))
    with world.connect() as sync:
        keys = sync.mailbox.keys

        def failing(folder):
            if folder == "Broken":
                raise MailboxError("Broken is corrupt")
            return keys(folder)

        sync.mailbox.keys = failing
        sync.reconcile()
        sync.reconcile()
    assert (world.where(bad), caplog.text.count("Broken is corrupt")) == (["Junk"], 1)


def test_first_run_reads_only_the_newest_and_resumes(new_world, monkeypatch):
    monkeypatch.setattr(scanning, "FOLDER_LIMIT", 6)
    monkeypatch.setattr("spamfilterd.sync.options.CHUNK", 2)
    world, progress = new_world, []
    mails = [world.deliver(ham(n), flags="S", age=(n + 5) * DAY) for n in reversed(range(10))][::-1]
    with pytest.raises(Stopped):
        world.sync(progress=lambda *step: progress.append(step), stopping=lambda: len(progress) == 2)
    assert progress == [("INBOX", 2, 6), ("INBOX", 4, 6)]
    assert world.sync()["learnt ham"] == 2
    assert [world.label(raw) for raw in mails] == [Label.KEPT] * 6 + [None] * 4


def test_backlog_reaches_mail_beyond_the_first_runs_limit(new_world, monkeypatch):
    monkeypatch.setattr(scanning, "FOLDER_LIMIT", 2)
    old = [new_world.deliver(spam(n, text=GTUBE, age=20 * DAY), age=20 * DAY) for n in range(5)]
    assert new_world.sync()["junked"] == 0
    new_world.sync(backlog=True)
    assert [new_world.where(raw) for raw in old] == [["Junk"]] * 5


def test_mail_dragged_from_another_accounts_junk_stays(world, tmp_path):
    other = MaildirUser(tmp_path / "other")

    def sync_other():
        with AccountSync("other", other.account, world.filter, Options(clock=world.clock)) as sync:
            sync.reconcile()

    sync_other()
    bad = world.deliver(spam(1))
    world.sync()
    world.ahead = 600
    other.deliver(bad)
    other.deliver(spam(2))
    sync_other()
    assert (other.where(marker_of(bad)), other.where(marker_of(spam(2)))) == (["INBOX"], ["Junk"])


def test_old_mail_that_mbsync_brings_later_is_not_junked(tmp_path, maildir_user):
    with closing(World(tmp_path / "state", maildir_user)) as world:
        world.sync()
        for number, age in enumerate([900 * DAY, 60]):
            (maildir_user.path / f"new/1.{number}.host,U={number + 1}:2,").write_bytes(
                spam(number, text=GTUBE, age=age)
            )
        world.sync()
        assert [world.where(spam(number)) for number in (0, 1)] == [["INBOX"], ["Junk"]]


def test_a_maildir_file_whose_name_is_not_utf_8_is_filtered(tmp_path, maildir_user):
    with closing(World(tmp_path / "state", maildir_user)) as world:
        world.sync()
        (maildir_user.path / os.fsdecode(b"new/not-utf-8-\xff")).write_bytes(spam(1, text=GTUBE))
        world.sync()
        assert world.where(spam(1)) == ["Junk"]


@pytest.mark.parametrize("keyword", ["$NotJunk", "NonJunk", "NotJunk"])
def test_mail_that_bears_a_not_junk_keyword_is_spared(world, keyword):
    spared, other = world.deliver(spam(1)), world.deliver(spam(2))
    world.user.set_keywords(marker_of(spared), [keyword])
    world.sync(backlog=True)
    assert (world.where(spared), world.where(other), world.label(spared)) == (["INBOX"], ["Junk"], None)


@pytest.mark.parametrize(("flags", "age"), [("S", 900 * DAY), ("S", 3600), ("", 8 * DAY)])
@pytest.mark.parametrize("dated_by", ["Received", "Date"])
def test_imported_mail_goes_by_the_date_in_its_header(world, flags, age, dated_by):
    old = spam(1, age=age)
    old = old if dated_by == "Received" else old.partition(b"\n")[2]
    world.user.import_undated(old, flags=flags)
    world.sync()
    assert world.where(old) == ["INBOX"]


def test_a_backdated_date_header_spares_no_spam(world):
    bad = world.deliver(spam(1).replace(b"\nDate: ", b"\nDate: Mon, 1 Jan 2001 00:00:00 +0000\nX-Was: "))
    world.sync()
    assert world.where(bad) == ["Junk"]


@pytest.mark.parametrize("behind", [3600, 3 * DAY, 400 * DAY])
def test_a_clock_that_is_behind_makes_no_mail_new(world, behind):
    world.ahead = -behind
    cases = [("S", 900), ("S", behind), ("", behind + 5 * DAY if behind > 2 * DAY else 8 * DAY)]
    world.user.deliver(ham(1))
    for number, (flags, age) in enumerate(cases):
        world.user.deliver(spam(number, age=age), flags=flags, age=age)
    assert world.sync()["junked"] == 0


def test_history_past_the_days_budget_waits_while_new_mail_is_filtered(new_world):
    world = new_world
    old = world.deliver(ham(1, age=9 * DAY), flags="S", age=9 * DAY)
    with world.connect() as sync:
        fetch, renewed = sync.mailbox.fetch, world.clock() + DAY

        def budgeted(folder, keys, history=False):
            if history and world.clock() < renewed:
                raise OverBudget("enough for today", renewed)
            return fetch(folder, keys)

        sync.mailbox.fetch = budgeted
        sync.reconcile()
        bad = world.deliver(spam(1, text=GTUBE))
        sync.reconcile()
        assert (world.where(bad), world.label(old)) == (["Junk"], None)
        world.ahead = 2 * DAY
        sync.reconcile()
    assert world.label(old) is Label.KEPT


def test_the_first_run_reads_junk_and_the_inbox_in_turns(new_world, monkeypatch):
    monkeypatch.setattr("spamfilterd.sync.options.CHUNK", 2)
    progress = []
    for number in range(4):
        for topic, folder in (("work", "INBOX"), ("pills", "Junk"), ("garden", "Archive")):
            new_world.deliver(message(topic, number), folder, flags="S")
    new_world.sync(progress=lambda folder, *_: progress.append(folder))
    assert progress == ["Junk", "INBOX", "Junk", "INBOX", "Archive", "Archive"]
