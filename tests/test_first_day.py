"""A new user's first day, against real Dovecot and Cyrus, with only the commands that the README shows."""

import os
import re

from tests.support.cli import Daemon, eventually, short_home, spamfilterd
from tests.support.mail import ham, marker, spam
from tests.support.newcomer import Terminal, fake_systemctl, give_history


def test_the_first_day(user_of_each_server, tmp_path, monkeypatch):
    user, server = user_of_each_server, user_of_each_server.dovecot
    calls = fake_systemctl(tmp_path, monkeypatch)
    give_history(user, 100)
    with short_home() as home:
        monkeypatch.setenv("HOME", str(home))
        with Terminal("init", user.name) as terminal:
            terminal.answer("IMAP server", server.host)
            terminal.answer("Port", server.port)
            terminal.answer("TLS", "none")
            terminal.answer("Password", server.password)
            terminal.answer("unsure mail", "")
            terminal.answer("user service", "")
            screen = terminal.finish()
        assert "Learnt from 100 wanted messages and 100 spams" in screen and "spamfilterd run" in screen
        assert server.password not in screen + (home / ".config/spamfilterd/config.toml").read_text()
        assert os.stat(home / ".config/spamfilterd/example.password").st_mode & 0o777 == 0o600
        assert "enable" not in calls.read_text()

        unwanted, offer = spam(500, subject="claim your casino bonus"), marker("pills", 500)
        with Daemon(None) as daemon:
            daemon.wait_for("watching")
            user.deliver(ham(500))
            user.deliver(unwanted)
            daemon.wait_for("junked")
            assert user.where(offer) == ["Junk"] and user.where(marker("work", 500)) == ["INBOX"]
            assert "1 junked, 1 kept" in spamfilterd("status").out
            assert "Nothing failed." in spamfilterd("doctor").out

            (tmp_path / "offer.eml").write_bytes(unwanted)
            explanation = spamfilterd("explain", tmp_path / "offer.eml").out
            assert "casino" in explanation and "junked" in explanation

            assert "Put back 1 message" in spamfilterd("undo").out
            user.deliver(ham(501))
            eventually(lambda: re.search("2 kept, 1 put back", spamfilterd("status").out))
            assert user.where(offer) == ["INBOX"]

            spamfilterd("report", "--output", tmp_path / "report.html")
            assert "casino" in (tmp_path / "report.html").read_text()
    assert len(user.messages()) == 203
