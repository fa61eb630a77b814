"""The real daemon, against a server that refuses its login or throttles it."""

import contextlib
import time
from types import SimpleNamespace

import msgspec
import pytest

from spamfilterd.daemon.worker import SECRET_POLL
from tests.support.cli import Daemon, configure, eventually, short_home, spamfilterd
from tests.support.mail import ham
from tests.support.scripted_imap import ScriptedImap
from tests.support.users import User


@pytest.fixture
def account():
    with contextlib.closing(ScriptedImap()) as server, short_home() as home:
        user, password, notices = User(), home / "password", home / "notices"
        password.write_text("wrong")
        user.account = msgspec.structs.replace(server.account, password_command=None, password_file=str(password))
        configure(home, f'starter = false\nnotify_command = "cat >> {notices}"', main=user)
        yield SimpleNamespace(server=server, home=home, password=password, notices=notices)


def test_a_refused_login_is_told_once_and_not_repeated_until_the_secret_changes(account):
    server = account.server
    server.script["LOGIN"] = lambda _, text: None if "right" in text else "NO [AUTHENTICATIONFAILED] Go away"
    with Daemon(account.home):
        eventually(lambda: account.notices.exists() and "Go away" in account.notices.read_text())
        time.sleep(1.5 * SECRET_POLL)
        assert "Go away" in spamfilterd("status", home=account.home, code=1).out
    with Daemon(account.home) as daemon:
        daemon.wait_for("not tried before")
        assert len(server.sessions) == 1
        account.password.write_text("right")
        daemon.wait_for("watching")
    assert account.notices.read_text().count("cannot log in") == 1


def test_a_throttle_pauses_the_account_and_loses_no_message(account):
    server, home = account.server, account.home
    server.box("INBOX").add(ham(1), ["\\Seen"])
    throttled_at = []

    def throttle(_, arguments):
        if "BODY" in arguments and len(throttled_at) < 2:
            throttled_at.append(time.monotonic())
            return "NO Request is throttled. Suggested Backoff Time: 2000 milliseconds"
        return None

    server.script["UID FETCH"] = throttle
    done = spamfilterd("run", "--once", home=home, code=None)
    assert done.returncode and "is throttling this account" in done.out + done.err
    with Daemon(home) as daemon:
        eventually(lambda: len(server.sessions) == 3)
        assert time.monotonic() - throttled_at[1] >= 2
        daemon.wait_for("watching")
        assert "learnt from 1 wanted message" in daemon.log and "cannot be read" not in daemon.log
