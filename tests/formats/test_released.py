"""A home of each released format opens whole. `make.py` says what each holds."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity
from spamfilterd.store.schema import MIGRATIONS
from spamfilterd.store.store import Store
from tests.support.cli import spamfilterd
from tests.support.mail import ham, marker, message, near_copy, spam
from tests.support.users import MaildirUser

FIXTURES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def unpack(fixture, folder):
    with tarfile.open(fixture) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def home(request, tmp_path):
    return unpack(request.param, tmp_path)


def test_the_present_format_has_a_fixture(tmp_path):
    with closing(sqlite3.connect(unpack(FIXTURES[-1], tmp_path) / "mail.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)


def test_labels_contacts_and_sightings_are_whole(home):
    with Store(Home(home)) as store:
        labels = [example.label for example in store.examples.in_arrival_order() if example.message.text]
        assert sorted(labels, key=list(Label).index) == (
            [Label.RESCUED, Label.TOLD_SPAM, Label.SENT] + [Label.KEPT] * 40 + [Label.FOUND_IN_JUNK] * 40
        )
        assert store.contacts.sent_among([marker("work", 1).decode()])
        for held in MaildirUser(home / "Maildir").messages():
            assert store.deliveries.of(identity(held.raw), Headers(held.raw).route())


def test_the_model_and_the_rules_still_judge(home):
    probes = [ham(7), spam(7), near_copy(message("sailing", 1), 1), spam(8, sender="a@club.example.org")]
    lines = [json.loads(spamfilterd("classify", "--json", home=home, stdin=raw).out) for raw in probes]
    assert [line["verdict"] for line in lines] == ["ham", "spam", "spam", "ham"]


def test_a_rescue_stands_and_a_move_can_be_undone(home):
    user = MaildirUser(home / "Maildir")
    spamfilterd("run", "--once", "--backlog", home=home)
    assert user.where(marker("garden", 1)) == ["INBOX"]
    assert "you took out of Junk" in spamfilterd("log", home=home).out
    spamfilterd("undo", home=home)
    assert user.where(marker("pills", 1)) == ["INBOX"]
