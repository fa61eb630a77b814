"""One user's second week against real Dovecot, by the commands and settings that the manual shows."""

import json
import re
import shlex

from tests.support.cli import Daemon, eventually, short_home, spamfilterd
from tests.support.mail import ham, marker, spam
from tests.support.manual import DOCS
from tests.support.newcomer import give_history

MANUAL = "\n".join(page.read_text() for page in DOCS.glob("*.md"))


def shown(command, **replacements):
    """The arguments of a command that stands in the manual, with the user's own values put in."""
    assert re.search(rf"spamfilterd {re.escape(command)}(?![\w-])", MANUAL), command
    return [str(replacements.get(re.sub(r"\W", "_", f"_{word}"), word)) for word in shlex.split(command)]


def run(command, **replacements):
    return spamfilterd(*shown(command, **replacements)).out


def number_of(subject, *filters):
    """As read off the screen."""
    (line, *_) = (line for line in spamfilterd("log", *filters).out.splitlines() if subject in line)
    return line.split()[0]


def test_a_second_week(imap_user, monkeypatch):
    user, account = imap_user, imap_user.account

    def arrives(raw, folder):
        user.deliver(raw)
        identifier = re.search(rb"Message-ID: (\S+)", raw)[1]
        subject = re.search(rb"Subject: (.*)", raw)[1].decode()
        eventually(lambda: subject in spamfilterd("log").out and user.where(identifier) == [folder])

    def edit(old, new):
        assert old in config.read_text()
        reloads = daemon.log.count("reloaded")
        config.write_text(config.read_text().replace(old, new))
        daemon.wait_for("reloaded", reloads + 1)

    with short_home() as first_machine, short_home() as second_machine:
        monkeypatch.setenv("HOME", str(first_machine))
        config = first_machine / ".config/spamfilterd/config.toml"
        give_history(user)
        server = ["--host", account.host, "--port", account.port, "--tls", account.tls]
        server += ["--ca-file", account.ca_file] if account.ca_file else []
        spamfilterd("init", account.user, *server, "--password-file", account.password_file, "--name", "home", "--yes")

        with Daemon(first_machine, SPAMFILTERD_HOME="") as daemon:
            daemon.wait_for("watching")
            # Monday: an edit while it runs gives doubtful mail a folder.
            assert 'unsure = "Unsure"' in MANUAL and "threshold" in MANUAL
            edit("[accounts.home]", 'threshold = 0.999999\n[accounts.home]\nunsure = "Unsure"')
            daemon.wait_for("watching", 2)
            arrives(ham(101, subject="the agenda"), "INBOX")
            arrives(spam(101, subject="first doubt"), "Unsure")
            assert "first doubt" in run("log --verdict unsure") and "the agenda" not in run("log --verdict unsure")

            # Tuesday: sorting that folder teaches it, and `explain` has both sides of the story.
            user.drag(marker("pills", 101), "Junk")
            eventually(lambda: "learnt as spam" in run("status"))
            explained = run("explain 452", _452=number_of("first doubt"))
            assert explained.startswith("Today: spam") and re.search(r"set aside \(unsure .*\n  It scored", explained)

            # Wednesday: a newsletter that will not stop.
            arrives(ham(102, subject="issue 1", sender="news@letters.example.com"), "INBOX")
            reloads = daemon.log.count("reloaded")
            assert "would have junked 1 more message" in run("block 452", _452=number_of("issue 1"))
            daemon.wait_for("reloaded", reloads + 1)
            arrives(ham(103, subject="issue 2", sender="news@letters.example.com"), "Junk")
            arrives(ham(104, subject="issue 3", sender="news@letters.example.com"), "Junk")

            # Thursday: a better name for the account, and second thoughts about one issue.
            edit("[accounts.home]", "[accounts.private]")
            daemon.wait_for("private: watching")
            assert "reading" not in daemon.log and "private: learnt" not in daemon.log
            assert "private/Junk: put back" in spamfilterd("undo").out
            assert "Learnt as wanted mail" in spamfilterd("undo", "--ham").out
            assert (user.where(marker("work", 103)), user.where(marker("work", 104))) == (["Junk"], ["INBOX"])

            # Friday: a backup, with the daemon running.
            archive = first_machine / "spamfilterd.zip"
            run("backup spamfilterd.zip", _spamfilterd_zip=archive)
            before = json.loads(spamfilterd("status", "--json").out)
            assert before["results"].items() >= {"caught": 1, "spam_set_aside": 1, "rescued": 1, "missed": 0}.items()

        # The weekend: a new machine takes over.
        monkeypatch.setenv("HOME", str(second_machine))
        assert "private: put the password in" in run("restore spamfilterd.zip", _spamfilterd_zip=archive)
        run("doctor")
        with Daemon(second_machine, SPAMFILTERD_HOME="") as daemon:
            daemon.wait_for("private: watching")
            after = json.loads(spamfilterd("status", "--json").out)
            assert "reading" not in daemon.log and after["model"] == before["model"]
            arrives(ham(105, subject="issue 4", sender="news@letters.example.com"), "Junk")
            spamfilterd("undo", number_of("issue 2"))
            assert run("explain 452", _452=number_of("first doubt")).startswith("Today: spam")

    folders = {number: user.where(marker("work", number)) for number in (103, 104, 105)}
    assert folders == {103: ["INBOX"], 104: ["INBOX"], 105: ["Junk"]}
    assert len(user.messages()) == 86 and sum("S" in held.flags for held in user.messages()) == 40
