"""Runs the mutt recipe of docs/recipes.md, as printed, with real neomutt, mbsync and Dovecot."""

import json
import os
import pty
import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import PROGRAM, spamfilterd
from tests.support.mail import GTUBE, ham, marker, spam
from tests.support.manual import blocks


@pytest.fixture
def set_up(private_home, imap_user, monkeypatch):
    def set_up(without=""):
        server = imap_user.dovecot
        imap_user.create_folder("Junk")
        login = f"Host {server.host}\nPort {server.port}\nSSLType None\nAuthMechs LOGIN\n"
        login += f'User {imap_user.name}\nPass "{server.password}"'
        config, count = re.subn(r"Host .*\nUser .*\nPassCmd .*", login, blocks("recipes.md", "mbsyncrc")[0])
        assert count == 1
        (private_home / ".mbsyncrc").write_text(config.replace(without, ""))
        (private_home / ".muttrc").write_text(blocks("recipes.md", "muttrc")[0])
        subprocess.run(["sh", "-ec", blocks("recipes.md", "sh")[1]], stdin=subprocess.DEVNULL, check=True, timeout=300)

    monkeypatch.setenv("PATH", f"{Path(PROGRAM[0]).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "vt100")
    return set_up


def neomutt(keys):
    """Presses the keys and quits."""

    def discard_screen():
        with suppress(OSError):
            while os.read(master, 65536):
                pass

    master, terminal = pty.openpty()
    reader = threading.Thread(target=discard_screen)
    reader.start()
    try:
        command = ["neomutt", "-n", "-e", "set wait_key = no", "-e", f'push "{keys}<quit>"']
        subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=120)
    finally:
        os.close(terminal)
        reader.join()
        os.close(master)


def test_spam_and_corrections_reach_the_server(set_up, imap_user):
    def on_the_server():
        return [imap_user.where(marker(*each)) for each in (("pills", 1), ("work", 1), ("work", 2))]

    set_up()
    imap_user.deliver(spam(1, text=GTUBE), age=3600)
    imap_user.deliver(ham(1, subject="missed"))
    imap_user.deliver(ham(2))
    neomutt("G")
    assert on_the_server() == [["Junk"], ["INBOX"], ["INBOX"]]
    neomutt("<limit>~s missed<enter>S<change-folder>+Junk<enter><limit>!~s missed<enter>HG")
    assert on_the_server() == [["INBOX"], ["Junk"], ["INBOX"]]
    neomutt("G")
    actions = [json.loads(line)["action"] for line in spamfilterd("log", "--json").out.splitlines()]
    assert sorted(actions) == ["dragged-to-junk", "junked", "kept", "kept", "rescued"]
    assert on_the_server() == [["INBOX"], ["Junk"], ["INBOX"]]


def test_without_expunge_both_the_spam_stays_in_the_servers_inbox(set_up, imap_user):
    set_up(without="Expunge Both\n")
    imap_user.deliver(spam(1, text=GTUBE))
    neomutt("G")
    assert sorted(imap_user.where(marker("pills", 1))) == ["INBOX", "Junk"]
