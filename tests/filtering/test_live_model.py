import os
import shutil

import pytest

from spamfilterd import SpamFilter
from spamfilterd.filtering import refitting
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.refitting import Outcome
from spamfilterd.home import Home
from spamfilterd.learning import refit as fitting
from spamfilterd.learning.labels import Example, Label
from tests.support.cli import configure
from tests.support.mail import ham, message, spam

PROBES = [message(topic, 77) for topic in ("work", "pills", "garden", "sailing")]


@pytest.fixture
def running(tmp_path, monkeypatch):
    configure(tmp_path)
    with SpamFilter(tmp_path) as running:
        running.learn(*map(ham, range(100)), spam=False)
        running.learn(*map(spam, range(100)), spam=True)
        # As when a daemon runs: routine refits are not made on the spot.
        monkeypatch.setattr("spamfilterd.filtering.teaching.daemon_pid", lambda home: 1)
        yield running


def newly_started(folder):
    with SpamFilter(folder) as fresh:
        return fresh.classify_many(PROBES)


def test_every_process_arrives_at_the_same_model(running, tmp_path):
    for number in range(30):
        running.learn(message("garden", number % 14), spam=number % 3 == 0)
        if number % 7 == 0:
            running.forget(message("garden", number // 2))
        assert running.classify_many(PROBES) == newly_started(tmp_path)
    running.learn(*(message("sailing", number) for number in range(20)), spam=True)
    expected = running.classify_many(PROBES)
    assert newly_started(tmp_path) == expected
    (tmp_path / "damaged").write_bytes(b"damaged")
    os.replace(tmp_path / "damaged", tmp_path / "checkpoint.model")
    assert newly_started(tmp_path) == running.classify_many(PROBES) == expected


def test_a_label_given_during_a_fit_counts_after_the_swap(running, tmp_path, monkeypatch):
    real = fitting.refit

    def slow_fit(*arguments, **options):
        running.learn(message("garden", 1), spam=True)
        return real(*arguments, **options)

    monkeypatch.setattr(fitting, "refit", slow_fit)
    with Filter(Home(tmp_path)) as filter:
        assert refitting.refit(filter.home, filter.settings, force=True) is Outcome.FITTED
        with filter.learner() as learner:
            assert tuple(learner.counts) == (100, 101)


def test_a_fit_that_does_clearly_worse_is_refused(running, tmp_path, monkeypatch):
    real, before = fitting.refit, running.classify_many(PROBES)

    def backwards(examples, **options):
        return real(
            [Example(e.message, Label.TOLD_HAM if e.label.spam else Label.TOLD_SPAM) for e in examples], **options
        )

    monkeypatch.setattr(fitting, "refit", backwards)
    with Filter(Home(tmp_path)) as filter:
        assert refitting.refit(filter.home, filter.settings, force=True) is Outcome.REFUSED
    assert newly_started(tmp_path) == before


def test_a_model_from_another_database_is_not_trusted(running, tmp_path, caplog):
    other = tmp_path / "other"
    configure(other)
    shutil.copy(tmp_path / "fit.model", other)
    assert "spam" not in {verdict.verdict for verdict in newly_started(other)}
    assert "not made from the database beside it" in caplog.text


def test_a_running_process_does_not_refit_back_to_its_old_settings(running, tmp_path):
    configure(tmp_path, "starter = false\nuse_headers = false")
    refitted, stamp = newly_started(tmp_path), (tmp_path / "fit.model").stat().st_mtime_ns
    assert running.classify_many(PROBES) == refitted
    assert (tmp_path / "fit.model").stat().st_mtime_ns == stamp
