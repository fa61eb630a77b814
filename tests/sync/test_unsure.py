"""An account with an Unsure folder. The subject sets the verdict, so that no label can change it."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from spamfilterd.filtering.filter import Filter
from spamfilterd.learning.labels import Label
from tests.support.cli import spamfilterd
from tests.support.crashes import Crash, crashing
from tests.support.mail import GTUBE, ham, message, spam
from tests.support.world import DAY, World, marker_of


def doubtful(number, **options):
    return message("garden", number, subject="doubtful", **options)


@pytest.fixture
def world(tmp_path, user, monkeypatch):
    decide = Filter.decide

    def doubting(self, learner, mails, scores):
        pairs = zip(mails, decide(self, learner, mails, scores), strict=True)
        verdicts = {"doubtful": "unsure", "fine": "ham"}
        return [each._replace(verdict=verdicts.get(mail.message.subject, each.verdict)) for mail, each in pairs]

    monkeypatch.setattr(Filter, "decide", doubting)
    user.account = replace(user.account, unsure="Unsure")
    with closing(World(tmp_path / "state", user)) as world:
        world.sync()
        yield world


def test_only_new_unsure_mail_goes_there(world):
    cases = {
        doubtful(1): ("", 0, "Unsure"),
        doubtful(2): ("F", 0, "INBOX"),
        doubtful(3): ("S", 3600, "INBOX"),
        doubtful(4): ("", 9 * DAY, "INBOX"),
        ham(1, subject="fine"): ("", 0, "INBOX"),
        spam(1, text=GTUBE): ("", 0, "Junk"),
    }
    for raw, (flags, age, _) in cases.items():
        world.deliver(raw, flags=flags, age=age)
    assert world.sync(backlog=True)["set-aside"] == 1
    assert [world.where(raw) for raw in cases] == [[folder] for _, _, folder in cases.values()]


@pytest.mark.parametrize(
    ("target", "label"),
    [
        ("Junk", Label.MOVED_TO_JUNK),
        ("INBOX", Label.TOLD_HAM),
        ("Archive", Label.TOLD_HAM),
        ("Trash", None),
        (None, None),
    ],
)
def test_moving_it_on_is_a_certain_label_and_leaving_it_is_none(world, target, label):
    raw = world.deliver(doubtful(1))
    world.sync()
    if target:
        world.drag(raw, target)
    world.sync()
    world.user.set_flags(marker_of(raw), "S")
    for world.ahead in (DAY, 9 * DAY):
        world.sync()
    assert (world.where(raw), world.label(raw)) == ([target or "Unsure"], label)


def test_what_was_taken_out_is_not_put_back_by_another_installation(world, tmp_path):
    raw = world.deliver(doubtful(1))
    world.sync()
    world.drag(raw, "INBOX")
    with closing(World(tmp_path / "other", world.user)) as other:
        other.sync()
    assert world.where(raw) == ["INBOX"]


def test_renaming_it_labels_nothing(world):
    mails = [world.deliver(doubtful(number)) for number in range(4)]
    world.sync()
    world.user.rename_folder("Unsure", "Later")
    world.sync()
    assert {world.label(raw) for raw in mails} == {None}


@pytest.mark.parametrize("countdown", [0, 1])
def test_a_crash_moves_it_once_and_undo_puts_it_back(world, countdown):
    raw = world.deliver(doubtful(1))
    with world.connect() as sync, pytest.raises(Crash), crashing(sync.mailbox, countdown, ["move"]):
        sync.reconcile()
    world.sync()
    assert world.where(raw) == ["Unsure"]
    spamfilterd("undo", home=world.home.folder)
    world.sync()
    assert (world.where(raw), world.label(raw)) == (["INBOX"], None)
