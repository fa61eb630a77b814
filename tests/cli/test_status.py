import json
import shutil
import time

import pytest

from spamfilterd.home import Home
from spamfilterd.locks import daemon_lock
from spamfilterd.onboarding.overview import overview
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
