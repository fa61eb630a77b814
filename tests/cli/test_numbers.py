"""A number from `log` in place of a PATH."""

import json

import pytest

from spamfilterd.home import Home
from spamfilterd.store import events
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, spamfilterd
from tests.support.mail import ham, marker, message, spam


@pytest.fixture
def run(taught):
    return lambda *arguments, **options: spamfilterd(*arguments, home=taught, **options)


def log(run):
    return [json.loads(line) for line in run("log", "--json").out.splitlines()]


def judged(run, taught, user, *mails):
    """Their numbers."""
    configure(taught, main=user)
    for raw in mails:
        user.deliver(raw)
    run("run", "--once")
    return [next(line["id"] for line in log(run) if line["subject"].encode() in raw) for raw in mails]


def test_a_number_finds_its_message_wherever_it_went_and_explain_tells_then_from_now(run, taught, user):
    (number,) = judged(run, taught, user, message("garden", 1))
    then = json.loads(run("explain", "--json", number).out)
    assert then["events"][0]["reasons"]["parts"]["text"] == pytest.approx(then["parts"]["text"], abs=0.01)
    user.drag(marker("garden", 1), "Archive")
    assert "Learnt 1 message as spam" in run("learn", "--spam", number).out
    now = json.loads(run("explain", "--json", number).out)
    assert (now["verdict"], now["label"], now["text"]) == ("spam", "told-spam", then["text"])
    assert now["events"][0] == then["events"][0] and now["events"][1]["action"] == "told-spam"
    out = run("explain", number).out
    assert out.startswith("Today: spam") and f"It scored {then['score']:+.2f} then" in out
    assert run("classify", "--check", number).out.startswith("spam")
    assert [(held.folder, held.flags) for held in user.messages()] == [("Archive", "")]


def test_a_deleted_message_has_its_past_and_a_label_can_still_change(run, taught, maildir_user):
    learnt, unlearnt = judged(run, taught, maildir_user, spam(1), spam(2))
    run("learn", "--spam", learnt)
    maildir_user.empty("Junk")
    done = run("explain", unlearnt)
    assert "is in no folder" in done.err and "It scored +" in done.out and "Today" not in done.out
    assert "is in no folder" in run("learn", "--spam", unlearnt, code=1).err
    assert "is in no folder" in json.loads(run("classify", "--json", unlearnt, code=1).out)["error"]
    assert "Learnt 1 message as ham" in run("learn", "--ham", learnt).out
    assert "Forgot 1 message" in run("learn", "--forget", learnt).out
    assert "no such number" in run("explain", 10**30, code=1).err


def test_a_file_of_that_name_comes_first(run, taught, maildir_user, tmp_path, monkeypatch):
    (number,) = judged(run, taught, maildir_user, spam(1))
    monkeypatch.chdir(tmp_path)
    (tmp_path / str(number)).write_bytes(ham(1))
    assert json.loads(run("explain", "--json", number).out)["verdict"] == "ham"


def test_undo_ham_after_a_plain_undo_learns_that_message_and_moves_no_other(run, taught, maildir_user):
    def labels():
        return [json.loads(run("explain", "--json", number).out)["label"] for number in numbers]

    numbers = judged(run, taught, maildir_user, spam(1), spam(2))
    run("undo", numbers[0])
    assert "put back already" in run("undo", numbers[0], code=1).err
    run("undo", numbers[1])
    maildir_user.deliver(spam(3))
    run("run", "--once")
    run("undo", "--ham")
    assert labels() == [None, "rescued"]
    run("undo", "--ham", numbers[0])
    assert labels() == ["rescued", "rescued"] and maildir_user.where(marker("pills", 3)) == ["Junk"]


def test_log_and_explain_tell_of_an_allow_rule_that_a_forged_sender_lost(run, taught, maildir_user):
    run("allow", "boss@example.org")
    forged = spam(1, sender="boss@example.org", headers="Authentication-Results: mx.example.org; dmarc=fail\n")
    (number,) = judged(run, taught, maildir_user, forged)
    said = "allowed senders (allow) was ignored: the sender looks forged, as DMARC failed"
    assert said in run("log").out and f"Rule          {said}\n" in run("explain", number).out
    assert maildir_user.where(marker("pills", 1)) == ["Junk"]


def test_classify_keeps_its_reasons_with_and_without_a_daemon(run, taught):
    run("classify", stdin=spam(1))
    with Daemon(taught) as daemon:
        daemon.wait_for("listening")
        run("classify", stdin=spam(2))
    assert [bool(line["reasons"]["words"]) for line in log(run)] == [True, True]


def test_only_the_latest_events_keep_their_reasons(tmp_path, monkeypatch):
    monkeypatch.setattr(events, "REASONS_LIMIT", 10)
    with Store(Home(tmp_path)) as store, store.transaction():
        for _ in range(1000):
            store.events.add(events.Event(0.0, events.Action.KEPT, reasons="{}"))
        assert [event.id for event in store.events.latest(-1) if event.reasons] == list(range(991, 1001))
