import sqlite3
from contextlib import closing

import pytest

from spamfilterd.errors import NewerFormatError, UserError
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.record import Message
from spamfilterd.store import events
from spamfilterd.store.database import Database
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.schema import MIGRATIONS
from spamfilterd.store.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(Home(tmp_path)) as store:
        yield store


def lesson(name, label, arrived=0.0):
    return StoredExample.of(name, label, arrived, Message(text="x" * 2000))


@pytest.mark.parametrize(
    ("first", "second", "standing"),
    [
        (Label.KEPT, Label.ANSWERED, Label.ANSWERED),
        (Label.KEPT, Label.FOUND_IN_JUNK, Label.KEPT),
        (Label.ANSWERED, Label.MOVED_TO_JUNK, Label.MOVED_TO_JUNK),
        (Label.TOLD_SPAM, Label.ANSWERED, Label.TOLD_SPAM),
        (Label.MOVED_TO_JUNK, Label.RESCUED, Label.RESCUED),
        (Label.RESCUED, Label.TOLD_HAM, Label.RESCUED),
    ],
)
def test_which_label_stands(store, first, second, standing):
    store.examples.add(lesson(b"a", first))
    assert store.examples.add(lesson(b"a", second)) == (standing is second)
    assert store.examples.counts() == {standing: 1}


def test_an_evicted_rescue_keeps_its_label(store):
    for label in Label:
        store.examples.add(lesson(label.value.encode(), label))
    store.examples.evict([entry.seq for entry in store.examples.entries()])
    assert store.examples.counts() == {}
    assert store.examples.labels([label.value.encode() for label in Label]) == {b"rescued": Label.RESCUED}


def test_events_are_bounded(store, monkeypatch):
    monkeypatch.setattr(events, "EVENT_LIMIT", 10)
    with store.transaction():
        for at in range(2000):
            store.events.add(events.Event(at, events.Action.KEPT))
    assert [event.at for event in store.events.latest(-1)] == list(range(1990, 2000))


def test_a_migration_keeps_the_data_and_is_all_or_nothing(store):
    store.examples.add(lesson(b"a", Label.RESCUED))
    path, step = store.db.path, "ALTER TABLE labels ADD COLUMN note TEXT DEFAULT 'new';\n"
    with pytest.raises(sqlite3.OperationalError):
        Database(path, (*MIGRATIONS, f"{step}NONSENSE"))
    with closing(Database(path, (*MIGRATIONS, step))) as newer:
        assert newer.execute("SELECT label, note FROM labels").fetchall() == [("rescued", "new")]
    with pytest.raises(NewerFormatError):
        Database(path)


def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "other.sqlite"
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE theirs (a)")
    before = path.read_bytes()
    with pytest.raises(UserError, match="not a spamfilterd database"):
        Database(str(path))
    assert path.read_bytes() == before


def test_damage_deep_in_the_file_is_found(tmp_path):
    home = Home(tmp_path)
    with Store(home) as store, store.transaction():
        for number in range(500):
            store.examples.add(lesson(b"%d" % number, Label.KEPT))
    with open(home.database, "r+b") as file:
        file.seek(-8192, 2)
        file.write(b"\xff" * 4096)
    with pytest.raises((UserError, sqlite3.DatabaseError), match=r"damaged|malformed"):
        Store(home)
