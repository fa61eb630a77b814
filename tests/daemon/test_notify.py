from contextlib import closing

import pytest

from spamfilterd.daemon.notify import notify_refused_login, send_due_notices
from tests.support.mail import GTUBE, spam
from tests.support.world import DAY, World


@pytest.fixture
def world(tmp_path, maildir_user):
    with closing(World(tmp_path / "state", maildir_user, f'notify_command = "cat >> {tmp_path}/told"')) as world:
        (tmp_path / "told").touch()
        world.sync()
        yield world


def told_after(world, tmp_path, days):
    send_due_notices(world.store, world.filter.settings, world.clock() + days * DAY)
    return (tmp_path / "told").read_text()


def test_the_digest_comes_weekly_and_mail_stays_text(world, tmp_path):
    assert told_after(world, tmp_path, -1) == ""
    world.deliver(spam(1, text=GTUBE, subject=f"$(touch {tmp_path}/ran)"))
    world.sync()
    assert told_after(world, tmp_path, 5) == ""
    digest = told_after(world, tmp_path, 7)
    assert "1 message to Junk" in digest and "$(touch" in digest and not (tmp_path / "ran").exists()
    assert told_after(world, tmp_path, 8) == told_after(world, tmp_path, 15) == digest


def test_an_account_that_fails_for_hours_is_reported_once(world, tmp_path):
    world.store.accounts.failed("main", "the login was refused", world.clock())
    assert told_after(world, tmp_path, 0.01) == ""
    assert told_after(world, tmp_path, 0.2).count("the login was refused") == 1
    assert told_after(world, tmp_path, 0.3).count("the login was refused") == 1


def test_a_refused_login_is_reported_at_once_and_once_for_each_spell(world, tmp_path):
    def refuse(days):
        world.store.accounts.failed("main", "the login was refused", world.clock() + days * DAY)
        notify_refused_login(world.filter.home, world.filter.settings, "main")
        return (tmp_path / "told").read_text().count("cannot log in to main.\n\nthe login was refused")

    assert [refuse(0), refuse(0.01)] == [1, 1]
    assert "has not filtered" not in told_after(world, tmp_path, 0.2)
    world.sync()
    assert refuse(1) == 2
