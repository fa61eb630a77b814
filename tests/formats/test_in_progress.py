"""A home that commit 7dc9a6d left in the middle of its work goes on from there.

Its spam, by number: 1 is too old, 2 was rescued, 3 and 4 lie in Junk, 5 was put back by `undo`, 6 was tagged and
lies in the inbox, 7 was moved just before a crash, and 8 has only been seen by `retrain`.
"""

import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from spamfilterd.learning.labels import Label
from spamfilterd.message.identity import identity
from tests.support.cli import spamfilterd
from tests.support.mail import marker
from tests.support.users import MaildirUser
from tests.support.world import World

TABLES = {"labels": "seq, identity, label, arrived", "examples": "*", "spared": "*", "moves": "*"}
TABLES["events"] = "id, at, action, identity, sender, subject, account, folder, verdict, score, cut, rule"


def rows(home):
    with closing(sqlite3.connect(home / "mail.sqlite")) as database:
        return {table: database.execute(f"SELECT {names} FROM {table}").fetchall() for table, names in TABLES.items()}


@pytest.fixture
def world(tmp_path):
    with tarfile.open(Path(__file__).with_name("in-progress-1.txz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "mail.sqlite")) as database, database:
        database.execute("UPDATE accounts SET location = ?", (str(tmp_path / "Maildir"),))
        (then,) = database.execute("SELECT synced_at FROM accounts").fetchone()
    before = rows(tmp_path)
    with closing(World(tmp_path, MaildirUser(tmp_path / "Maildir"))) as world:
        assert all(before.values()) and rows(tmp_path) == before
        world.ahead = then + 60 - time.time()
        yield world


def places(world):
    return [world.user.where(marker("pills", number))[0] for number in range(1, 9)]


def label(world, number):
    (held,) = [held for held in world.user.messages() if marker("pills", number) in held.raw]
    return world.store.examples.label(identity(held.raw))


def test_the_work_goes_on_and_nothing_is_done_twice(world):
    tally = world.sync()
    assert places(world) == ["INBOX", "INBOX", "Junk", "Junk", "INBOX", "INBOX", "Junk", "Junk"]
    assert +tally == {"junked": 2}
    world.sync(backlog=True)
    assert places(world)[:6] == ["Junk", "INBOX", "Junk", "Junk", "INBOX", "INBOX"]


def test_drags_made_before_the_upgrade_count(world):
    for number in (3, 7):
        world.user.drag(marker("pills", number), "INBOX")
    world.sync()
    assert [label(world, number) for number in (2, 3, 4, 7)] == [Label.RESCUED, Label.RESCUED, None, Label.RESCUED]


def test_undo_takes_its_moves(world):
    spamfilterd("undo", "--since", "2020-01-01", home=world.home.folder)
    assert places(world)[2:4] == ["INBOX", "INBOX"]
