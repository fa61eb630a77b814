"""The running daemon and `evaluate` make the same of the same labelled mail."""

import subprocess

import pytest

from spamfilterd.config import Settings
from spamfilterd.evaluation.dataset import own_mail
from spamfilterd.evaluation.replay import replay
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.identity import identity
from spamfilterd.store.events import Action
from spamfilterd.store.store import Store
from spamfilterd.training import refitting
from spamfilterd.training.live_model import LiveModel
from spamfilterd.training.trainer import starter_for
from tests.support.cli import Daemon, configure, eventually, short_home, spamfilterd
from tests.support.mail import message
from tests.support.users import MaildirUser


def spamc(home, raw, *flags):
    subprocess.run(["spamc", "-x", "-U", home / "spamd.sock", *flags], input=raw, capture_output=True, timeout=60)


def test_the_daemon_and_evaluate_give_the_same_scores_and_cuts():
    """Some labels are weak, so that the later fits hold mail out."""
    with short_home() as home:
        user, settings = MaildirUser(home / "Maildir"), Settings()
        user.create_folder("Junk")
        configure(home, "", main=user)
        with Daemon(home) as daemon, Store(Home(home)) as store, Store(Home(home)) as watcher:
            daemon.wait_for("watching")
            model = LiveModel(Home(home), settings, watcher)
            for number in range(44):
                topic = ("work", "garden", "pills", "work")[number % 4]
                raw = message(topic, number, age=1000 - number)
                spamc(home, raw, "-c")
                eventually(lambda raw=raw: store.events.about(identity(raw)))
                if number % 8 == 2:
                    user.deliver(raw, "Junk")
                else:
                    spamc(home, raw, "-L", "spam" if topic == "pills" else "ham")
                eventually(lambda raw=raw: store.examples.label(identity(raw)))
                eventually(lambda: not refitting.is_due(model))
            checks = store.events.latest(-1, [Action.CHECKED])
            assert Label.FOUND_IN_JUNK in store.examples.counts() and daemon.log.count("refitted") >= 3
            played = replay(own_mail(store).items, settings, starter=starter_for(settings))
        assert [event.score for event in checks] == pytest.approx(played.scores.tolist(), abs=1e-6)
        assert [event.cut for event in checks] == pytest.approx(played.spam_cuts.tolist(), abs=1e-6)
        spamfilterd("evaluate", "--scores", home / "scores", home=home)
        written = [float(line.split()[0]) for line in (home / "scores").read_text().splitlines()]
        assert written == pytest.approx([event.score for event in checks], abs=1e-6)
