import json
import shutil
import time

import pytest

from spamfilterd.home import Home
from spamfilterd.locks import daemon_lock
from spamfilterd.onboarding.overview import overview
from spamfilterd.store.copies import Copy, Status
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, short_home, spamfilterd
from tests.support.mail import GTUBE, ham, marker, message, spam
from tests.support.newcomer import contents


@pytest.fixture
def home(maildir_user):
    with short_home() as folder:
        configure(folder, "starter = false\nthreshold = 0.9999", mail=maildir_user)
        yield folder


def status(home, code):
    report = json.loads(spamfilterd("status", "--json", home=home, code=code).out)
    assert report["ok"] == (code == 0)
    return report


def test_before_any_set_up_it_points_to_init(private_home):
    out = spamfilterd("status").out
    assert "`spamfilterd init`" in out and "as bad as 50 spams" in out and not list(private_home.iterdir())


def test_the_exit_code_says_whether_mail_is_being_filtered(home):
    assert status(home, 3)["accounts"][0]["state"] == "new"
    with Daemon(home) as daemon:
        daemon.wait_for("watching")
        report = status(home, 0)
    assert report["daemon"] == {"running": True, "pid": daemon.process.pid}
    assert report["accounts"][0]["state"] == "ok" and report["accounts"][0]["last_sync"]
    assert "new mail is not filtered" in spamfilterd("status", home=home).out
    assert overview(Home(home), time.time() + 3600).is_unattended(time.time() + 3600)


def test_counts_threshold_and_whether_corrections_were_learnt(home, maildir_user):
    dragged = [message("garden", 1, subject="roses \x1b[2J"), message("sailing", 1)]
    for raw in (spam(1, text=GTUBE), ham(1), *dragged):
        maildir_user.deliver(raw)
    spamfilterd("run", "--once", home=home)
    for topic in ("garden", "sailing"):
        maildir_user.drag(marker(topic, 1), "Junk")
    spamfilterd("retrain", home=home)
    spamfilterd("learn", "--forget", stdin=dragged[1], home=home)
    before = contents(home)
    report, out = status(home, 0), spamfilterd("status", home=home).out
    assert contents(home) == before
    assert {"roses" in one["subject"]: one["learnt"] for one in report["corrections"]} == {True: True, False: False}
    assert report["threshold"]["spam"] == pytest.approx(0.9999) and report["model"]["spam"] == 1
    assert "1 junked, 3 kept, 2 corrected by you" in out and "at least 99.990% sure" in out
    assert "learnt as spam" in out and "taken back" in out and "\x1b" not in out


def test_a_failing_account_is_a_problem(home, maildir_user):
    shutil.rmtree(maildir_user.path)
    spamfilterd("run", "--once", home=home, code=1)
    report = status(home, 1)
    assert report["accounts"][0]["state"] == "failing" and "does not exist" in report["problems"][0]
    assert "FAILING" in spamfilterd("status", home=home, code=1).out


def test_a_daemon_that_has_stopped_syncing_is_a_problem(home):
    spamfilterd("run", "--once", home=home)
    tomorrow = time.time() + 86400
    assert not overview(Home(home), tomorrow).problems
    with daemon_lock(Home(home)):
        assert "has not synced it lately" in overview(Home(home), tomorrow).problems[0]


@pytest.mark.parametrize("name", ["config.toml", "mail.sqlite", "fit.model"])
def test_a_damaged_file_is_named_and_left_alone(home, name):
    (home / name).write_text("nothing that it can read, " * 100)
    before = contents(home)
    assert name in status(home, 1)["problems"][0] and contents(home) == before


def test_it_counts_what_became_of_the_mail_and_its_advice_can_be_followed(home, maildir_user):
    def advice():
        return status(home, 0)["advice"]

    assert status(home, 3)["advice"]["command"] == "spamfilterd service install"
    wanted = [ham(number, sender="club@example.org", text=f"{GTUBE} {number}") for number in (1, 2)]
    missed = [spam(number, sender="offers@example.com") for number in (1, 2)]
    maildir_user.deliver(message("garden", 1), "Junk")
    for raw in (*wanted, *missed, spam(3, text=GTUBE)):
        maildir_user.deliver(raw)
    spamfilterd("run", "--once", home=home)
    maildir_user.drag(marker("garden", 1), "INBOX")
    for number in (1, 2):
        maildir_user.drag(marker("work", number), "INBOX")
        maildir_user.drag(marker("pills", number), "Junk")
    spamfilterd("retrain", home=home)
    out = " ".join(spamfilterd("status", home=home).out.split())
    assert "Spam caught 1 Spam missed 2" in out and "Wanted mail rescued 2 (and 1 that it had not junked)" in out
    assert "2 wanted messages from club@example.org" in out
    assert "Allowed club@example.org" in spamfilterd(*advice()["command"].split()[1:], home=home).out
    assert "2 spams from offers@example.com" in advice()["text"]
    assert "Blocked offers@example.com" in spamfilterd(*advice()["command"].split()[1:], home=home).out
    assert "offers@example.com" not in advice()["text"]


def test_unsure_misses_lead_to_the_unsure_folder(home, maildir_user):
    with Store(Home(home)) as store:
        for identity in (b"one", b"two"):
            store.events.add(Event(time.time(), Action.KEPT, identity, account="mail", verdict="unsure"))
            store.events.add(Event(time.time(), Action.DRAGGED_TO_JUNK, identity, account="mail"))
    spamfilterd("run", "--once", home=home)
    out = " ".join(spamfilterd("status", home=home).out.split())
    assert "it was unsure of 2" in out and 'add `unsure = "Unsure"` to the account mail' in out


def test_it_tells_of_deferred_history_and_follows_a_rename_and_a_removal(home, maildir_user):
    spamfilterd("run", "--once", home=home)
    with Store(Home(home)) as store:
        store.copies.put([Copy(store.folders.of("mail")["INBOX", False], "key", None, Status.DEFERRED, 0.0)])
    configure(home, renamed=maildir_user)
    assert [(each["state"], each["deferred"]) for each in status(home, 0)["accounts"]] == [("ok", 1)]
    assert "1 old message, past the day's download budget" in spamfilterd("status", home=home).out
    configure(home)
    assert "mail: no longer in the config" in spamfilterd("status", home=home).out
