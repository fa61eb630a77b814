"""Edits of the config and rules, while the daemon runs."""

import os
import signal

import pytest

from spamfilterd.daemon.edits import SETTLE_SECONDS, EditWatcher, edits_held_back
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from tests.support.cli import Daemon, configure, eventually, short_home
from tests.support.mail import GTUBE, ham, marker, spam
from tests.support.users import MaildirUser

BLOCK = '[[rule]]\naction = "block"\ndomain = "example.net"\n'


@pytest.fixture
def home():
    with short_home() as folder:
        configure(folder)
        yield folder


def is_ready_in_time(watcher):
    assert not watcher.is_edit_ready(0)
    return watcher.is_edit_ready(SETTLE_SECONDS)


def test_an_edit_is_ready_once_the_file_has_been_left_alone(home):
    watcher = EditWatcher(Home(home))
    assert not is_ready_in_time(watcher)
    for step in range(3):
        (home / "rules.toml").write_text(BLOCK[: 10 + step])
        assert not watcher.is_edit_ready(step * SETTLE_SECONDS)
    assert watcher.is_edit_ready(3 * SETTLE_SECONDS)
    watcher.mark_applied()
    assert not is_ready_in_time(watcher)


def test_an_edit_behind_a_link_is_seen(home, tmp_path):
    (home / "rules.toml").symlink_to(tmp_path / "dotfile")
    (tmp_path / "dotfile").write_text(BLOCK)
    watcher = EditWatcher(Home(home))
    (tmp_path / "new").write_text(BLOCK)
    os.replace(tmp_path / "new", tmp_path / "dotfile")
    assert is_ready_in_time(watcher)


def test_a_file_that_is_still_open_is_waited_for_and_named_once(home, caplog):
    watcher = EditWatcher(Home(home))
    with open(home / "rules.toml", "w") as file:
        print(BLOCK, file=file, flush=True)
        assert not is_ready_in_time(watcher) and not watcher.is_edit_ready(100)
    assert watcher.is_edit_ready(101) and caplog.text.count("rules.toml is still being written") == 1


def test_where_every_file_looks_open_none_is_waited_for(home):
    with open(home / "config.toml", "a"):
        watcher = EditWatcher(Home(home))
        (home / "rules.toml").write_text(BLOCK)
        assert is_ready_in_time(watcher)


def test_edits_can_be_held_back(home):
    watcher = EditWatcher(Home(home))
    with edits_held_back(Home(home)):
        (home / "rules.toml").write_text(BLOCK)
        assert not is_ready_in_time(watcher)
    assert watcher.is_edit_ready(1)


def test_the_model_is_loaded_again_only_for_a_setting_of_its_own(home, maildir_user):
    def reloaded():
        filter.reload()
        with filter.learner() as learner:
            return learner

    with Filter(Home(home)) as filter:
        first = reloaded()
        (home / "rules.toml").write_text(BLOCK)
        configure(home, main=maildir_user)
        assert reloaded() is first and filter.rules.rule and filter.settings.accounts
        configure(home, "starter = false\nuse_headers = false")
        assert reloaded() is not first


def test_rules_apply_and_a_bad_or_failed_save_changes_nothing(home, maildir_user):
    def is_blocked(number):
        maildir_user.deliver(ham(number, sender="shop@example.net"))
        return eventually(lambda: maildir_user.where(marker("work", number)) == ["Junk"])

    configure(home, main=maildir_user)
    with Daemon(home) as daemon:
        daemon.wait_for("watching")
        (home / "rules.toml").write_text(BLOCK)
        daemon.wait_for("reloaded")
        assert is_blocked(1)
        (home / "rules.toml").write_text(BLOCK[:-5])
        daemon.wait_for("not valid TOML")
        assert is_blocked(2)
        (home / "config.toml").write_text("")
        daemon.wait_for("is empty or gone")
        assert is_blocked(3)
        (home / "rules.toml").write_text(BLOCK)
        configure(home, main=maildir_user)
        daemon.wait_for("reloaded", 2)
    assert (daemon.log.count("not valid TOML"), daemon.log.count("watching")) == (1, 1)


def test_only_the_accounts_that_changed_are_connected_anew(home, tmp_path, imap_user):
    old, new, moved = (MaildirUser(tmp_path / name) for name in ("old", "new", "moved"))
    configure(home, same=imap_user, dropped=old, edited=new)
    with Daemon(home) as daemon:
        daemon.wait_for("watching", 3)
        configure(home, "starter = false\nfalse_positive_cost = 20", same=imap_user, edited=moved, added=new)
        daemon.wait_for("watching", 5)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("reloaded", 2)
        for number, user in enumerate((old, imap_user, new, moved)):
            user.deliver(spam(number, text=GTUBE))
        daemon.wait_for("junked", 3)
        assert old.where(marker("pills", 0)) == ["INBOX"]
        starts = [daemon.log.count(f"{name}: watching") for name in ("same", "dropped", "edited", "added")]
    assert starts == [1, 1, 2, 1]
