"""An account is known by its mailbox, whatever it is called."""

import shutil
import time
from pathlib import Path

import pytest

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.learning.labels import Label
from spamfilterd.message.identity import identity
from spamfilterd.sync.once import catch_up
from spamfilterd.sync.options import Options
from spamfilterd.sync.registry import REMOVED_AFTER, drop_removed, register
from tests.support.cli import configure, spamfilterd
from tests.support.mail import GTUBE, ham, spam
from tests.support.users import MaildirUser
from tests.support.world import DAY, World


@pytest.fixture
def lived(tmp_path, user):
    """A world in which one message is junked and one was rescued."""
    world = World(tmp_path / "home", user)
    world.lay_history(3)
    world.junked, world.rescued = (world.deliver(spam(number, text=f"{GTUBE} {number}")) for number in (1, 2))
    world.sync()
    world.drag(world.rescued, "INBOX")
    world.sync()
    yield world
    world.close()


def sync_as(world, **users):
    """Rewrites the config and syncs each account. Returns the folders that were read as history."""
    configure(Path(world.home.folder), **users)
    world.filter.reload()
    read = []
    for name in users:
        assert not catch_up(world.filter, name, Options(progress=lambda folder, *_: read.append(folder))).error
    return read


def test_a_rename_keeps_undo_and_repeats_no_first_run(lived):
    learnt_at = lived.store.accounts.health("main").learnt_at
    configure(Path(lived.home.folder), private=lived.user)
    assert "private/Junk: put back" in spamfilterd("undo", home=lived.home.folder).out
    assert lived.where(lived.junked) == ["INBOX"]
    assert not sync_as(lived, private=lived.user)
    assert list(lived.store.accounts.all()) == ["private"]
    assert lived.store.accounts.health("private").learnt_at == learnt_at
    assert {event.account for event in lived.store.events.latest(-1)} == {"private"}


def test_two_accounts_can_swap_names(lived, tmp_path):
    other = MaildirUser(tmp_path / "other")
    other.deliver(ham(5), flags="S")
    assert sync_as(lived, main=lived.user, second=other)
    assert not sync_as(lived, main=other, second=lived.user)
    assert [move.account for move in lived.store.journal.standing()] == ["second"]
    assert list(lived.store.accounts.all()) == ["main", "second"]


def test_a_name_that_pointed_elsewhere_for_a_while_gets_its_data_back(lived, tmp_path):
    sync_as(lived, main=MaildirUser(tmp_path / "typo"))
    assert not lived.store.journal.standing("main")
    assert not sync_as(lived, main=lived.user)
    assert len(lived.store.journal.standing("main")) == 1


def test_a_sync_under_the_old_name_stops(lived):
    with lived.connect() as stale:
        sync_as(lived, private=lived.user)
        with pytest.raises(MailboxError, match="renamed"):
            stale.reconcile()
    assert not lived.store.folders.of("main")


def test_the_spelling_of_a_mailbox_does_not_matter_and_two_accounts_may_share_one(lived, tmp_path):
    def serial(name, **accounts):
        return register(lived.home, lived.store, name, accounts)

    (tmp_path / "link").symlink_to(tmp_path / "mail")
    plain, linked = Account(maildir=str(tmp_path / "mail")), Account(maildir=f"{tmp_path}/link/")
    first = serial("b", b=plain)
    assert serial("b", b=linked) == first
    assert serial("a", a=plain, b=plain) != first == serial("b", a=plain, b=plain)
    login = {"password_command": "true"}
    assert serial("c", c=Account(host="IMAP.example.org", user="Me", port=143, **login)) == serial(
        "d", d=Account(host="imap.example.org", user="me", **login)
    )


def test_a_removed_account_goes_after_a_month_but_for_labels_and_rescues(lived):
    store, accounts, now = lived.store, lived.filter.settings.accounts, time.time()
    labels = store.examples.counts()
    assert not drop_removed(store, {}, now) and not drop_removed(store, {}, now + DAY)
    assert not drop_removed(store, accounts, now + DAY)
    # The month starts again, however long nothing has run.
    now += 2 * REMOVED_AFTER
    assert not drop_removed(store, {}, now) and store.journal.standing()
    assert drop_removed(store, {}, now + REMOVED_AFTER) == ["main"]
    for table in ("accounts", "folders", "copies", "deliveries", "moves", "events"):
        assert not store.db.value(f"SELECT count(*) FROM {table}"), table
    assert not store.db.value("SELECT count(*) FROM meta WHERE name LIKE '%@%'")
    assert store.examples.counts() == labels and lived.label(lived.rescued) is Label.RESCUED
    assert store.deliveries.is_spared(identity(lived.rescued))
    lived.sync()
    assert lived.where(lived.rescued) == ["INBOX"]


def test_a_run_deletes_what_has_been_missing_for_a_month(lived, tmp_path):
    configure(Path(lived.home.folder), other=MaildirUser(tmp_path / "other"))
    assert "deleted" not in spamfilterd("run", "--once", home=lived.home.folder).out
    lived.store.accounts.set_missing_since("main", lived.store.accounts.all()["main"].missing_since - REMOVED_AFTER)
    assert "main: out of the config for a month" in spamfilterd("run", "--once", home=lived.home.folder).out
    assert list(lived.store.accounts.all()) == ["other"]


def test_a_maildir_that_has_moved_keeps_undo(tmp_path, maildir_user):
    home = tmp_path / "home"
    configure(home, main=maildir_user)
    maildir_user.deliver(spam(1, text=GTUBE))
    spamfilterd("run", "--once", home=home)
    moved = MaildirUser(shutil.move(maildir_user.path, tmp_path / "elsewhere"))
    configure(home, main=moved)
    spamfilterd("undo", home=home)
    assert moved.where(GTUBE.encode()) == ["INBOX"]
