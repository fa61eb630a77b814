import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from spamfilterd import SpamFilter
from spamfilterd.config import Settings
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.home import Home
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner
from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training import refitting, schedule, trainer
from spamfilterd.training.live_model import save_checkpoint
from spamfilterd.training.refitting import Outcome
from tests.support.cli import configure
from tests.support.mail import ham, message, spam

SPAM = [spam(number) for number in range(100)]
PROBES = [message(topic, 77) for topic in ("work", "pills", "garden", "sailing")]


@pytest.fixture
def running(tmp_path, monkeypatch):
    configure(tmp_path)
    with SpamFilter(tmp_path) as running:
        running.learn(*map(ham, range(100)), spam=False)
        running.learn(*SPAM, spam=True)
        # As when a daemon runs: routine refits are not made on the spot.
        monkeypatch.setattr("spamfilterd.filtering.filter.daemon_pid", lambda home: 1)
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
    save_checkpoint(Home(tmp_path), Settings(starter=False))
    assert newly_started(tmp_path) == expected
    (tmp_path / "damaged").write_bytes(b"damaged")
    os.replace(tmp_path / "damaged", tmp_path / "checkpoint.model")
    assert newly_started(tmp_path) == running.classify_many(PROBES) == expected


def test_a_label_given_during_a_fit_counts_after_the_swap(running, tmp_path, monkeypatch):
    real = trainer.refit

    def slow_fit(*arguments, **options):
        running.learn(message("garden", 1), spam=True)
        return real(*arguments, **options)

    monkeypatch.setattr(trainer, "refit", slow_fit)
    with Filter(Home(tmp_path)) as filter:
        assert refitting.refit(filter.home, filter.settings, force=True) is Outcome.FITTED
        with filter.learner() as learner:
            assert tuple(learner.counts) == (100, 101)


def add_weak(folder, topic, label, count=300):
    with Store(Home(folder)) as store, store.transaction():
        for raw in (message(topic, number) for number in range(1000, 1000 + count)):
            store.examples.add(StoredExample.of(identity(raw), label, 0, parse(raw)))
        store.fits.ask_for_fresh_fit()


@pytest.fixture
def backwards(monkeypatch):
    """Makes every fit that is given weak labels learn the opposite."""
    real = trainer.refit

    def refit(examples, **options):
        if not all(example.label.strength for example in examples):
            examples = [Example(e.message, Label.TOLD_HAM if e.label.spam else Label.TOLD_SPAM) for e in examples]
        return real(examples, **options)

    monkeypatch.setattr(trainer, "refit", refit)


def test_a_fit_on_inverted_weak_labels_is_refused(tmp_path):
    configure(tmp_path)
    with SpamFilter(tmp_path) as api, Filter(Home(tmp_path)) as filter:
        api.learn(*map(ham, range(12)), spam=False)
        add_weak(tmp_path, "work", Label.FOUND_IN_JUNK)
        add_weak(tmp_path, "pills", Label.KEPT)
        assert filter.refit_if_due() is Outcome.REFUSED
        assert "spam" not in {each.verdict for each in api.classify_many(map(ham, range(500, 600)))}
        assert filter.refit_if_due() is Outcome.NOT_DUE


def test_a_sound_fit_is_accepted_and_learns_what_was_held_out(running, tmp_path):
    add_weak(tmp_path, "garden", Label.KEPT)
    with Filter(Home(tmp_path)) as filter:
        assert filter.refit_if_due() is Outcome.FITTED
        with filter.learner() as learner:
            assert tuple(learner.counts) == (400, 100)


def test_a_refused_fit_leaves_the_old_model_and_the_new_certain_labels(running, tmp_path, backwards):
    add_weak(tmp_path, "garden", Label.FOUND_IN_JUNK)
    running.learn(message("sailing", 1), spam=True)
    with Filter(Home(tmp_path)) as filter, filter.learner() as learner:
        assert tuple(learner.counts) == (100, 101)
    assert [each.verdict for each in newly_started(tmp_path)[:2]] == ["ham", "spam"]


def test_a_refused_fit_does_not_swallow_a_forget(running, tmp_path, backwards):
    add_weak(tmp_path, "garden", Label.KEPT)
    assert running.forget(SPAM[1]) == 1
    with Filter(Home(tmp_path)) as filter, filter.learner() as learner:
        assert tuple(learner.counts) == (100, 99)
    assert not (tmp_path / "previous.model").exists()


@pytest.mark.parametrize("written", ["fit", "checkpoint"])
def test_scoring_goes_on_while_a_model_is_fitted_and_saved(running, tmp_path, monkeypatch, written):
    real, free = Learner.save, []

    def save(*arguments):
        with ThreadPoolExecutor(1) as other:
            free.append(other.submit(lambda: filter._lock.acquire(blocking=False) and not filter._lock.release()))
        real(*arguments)

    monkeypatch.setattr(Learner, "save", save)
    monkeypatch.setattr(schedule, "is_fit_due", lambda *_: False)
    running.learn(*(message("garden", number) for number in range(20)), spam=False)
    with Filter(Home(tmp_path)) as filter:
        if written == "fit":
            (tmp_path / "fit.model").unlink()
        filter.judge([Mail.read(ham(1))])
        filter.refit_if_due()
    assert [each.result() for each in free] == [True]
    assert (tmp_path / f"{written}.model").exists()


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


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_a_model_that_has_learnt_shrinks_again_and_scores_the_same(running, tmp_path, monkeypatch, disk_is_full):
    running.learn(message("garden", 1), spam=True)
    mails = [Mail.read(raw) for raw in PROBES]
    with Filter(Home(tmp_path), sparse=True) as filter:
        before, model = filter.judge(mails), filter.live_model()
        assert not model.ready().own.is_sparse
        if disk_is_full:
            monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
        model.shrink()
        assert model.ready() is None if disk_is_full else model.ready().own.is_sparse
        assert filter.judge(mails) == before
