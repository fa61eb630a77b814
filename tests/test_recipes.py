"""Runs the recipes of docs/recipes.md, as printed, under the real delivery agents."""

import os
import pwd
import re
import shutil
import subprocess

import pytest

from tests.support.cli import PROGRAM, Daemon, configure, short_home, spamfilterd
from tests.support.mail import GTUBE, ham, marker, spam
from tests.support.manual import blocks
from tests.support.users import MaildirUser

FROM_LINE = b"From sender@example.org Sat Jan  2 10:00:00 2027\n"
FORGED = "X-Spam-Flag: YES\nX-Spam-Status: Yes, score=99.0\n"


@pytest.fixture
def home(monkeypatch):
    with short_home() as folder:
        monkeypatch.setenv("HOME", str(folder))
        (folder / ".local/bin").mkdir(parents=True)
        (folder / ".local/bin/spamfilterd").symlink_to(PROGRAM[0])
        configure(folder / ".config/spamfilterd", main=MaildirUser(folder / "Maildir"))
        MaildirUser(folder / "Maildir").create_folder("Junk")
        yield folder


def procmail(home, recipe, raw, default="Maildir/"):
    (home / "rc").write_text(f"HOME={home}\nDEFAULT={home}/{default}\n{recipe}")
    subprocess.run(["procmail", "-m", home / "rc"], input=raw, check=True, timeout=120)


def maildrop(home, recipe, raw):
    (home / "rc").write_text(f'HOME="{home}"\n{recipe}to "{home}/Maildir/"\n')
    (home / "rc").chmod(0o600)
    subprocess.run(["maildrop", home / "rc"], input=raw, check=True, timeout=120)


def check_sorting(home, deliver):
    deliver(spam(1, text=GTUBE))
    deliver(ham(1, headers=FORGED))
    wanted, junk = MaildirUser(home / "Maildir").messages()
    assert (wanted.folder, re.findall(rb"X-Spam-(?:Flag|Status): \w+", wanted.raw)) == ("INBOX", [b"X-Spam-Status: No"])
    assert (junk.folder, b"required=5.0" in junk.raw) == ("Junk", True)


def test_procmail(home):
    check_sorting(home, lambda raw: procmail(home, blocks("recipes.md", "procmail")[0], FROM_LINE + raw))


def test_procmail_into_an_mbox_keeps_the_from_line_first(home):
    raw = FROM_LINE + ham(1)
    procmail(home, blocks("recipes.md", "procmail")[0], raw, default="mbox")
    delivered = (home / "mbox").read_bytes()
    assert delivered.startswith(FROM_LINE + b"X-Spam-") and re.sub(rb"X-Spam-.*\n", b"", delivered) == raw + b"\n"


def test_procmail_delivers_when_the_filter_is_broken(home):
    (home / ".config/spamfilterd/config.toml").write_text("broken")
    raw = ham(1)
    procmail(home, blocks("recipes.md", "procmail")[0], raw)
    assert [held.raw.rstrip() for held in MaildirUser(home / "Maildir").messages()] == [raw.rstrip()]


def test_a_procmail_user_corrects_with_retrain_alone(home):
    user = MaildirUser(home / "Maildir")
    for raw in (spam(1, text=GTUBE), ham(1)):
        procmail(home, blocks("recipes.md", "procmail")[0], FROM_LINE + raw)
    user.drag(marker("pills", 1), "Archive")
    user.set_flags(marker("pills", 1), "S")
    user.drag(marker("work", 1), "Junk")
    assert "1 wanted message and 1 spam, with 1 correction" in spamfilterd("retrain").out


def test_spamc(home):
    with Daemon(home, SPAMFILTERD_HOME="") as daemon:
        daemon.wait_for("watching")
        check_sorting(home, lambda raw: procmail(home, blocks("recipes.md", "procmail")[1], FROM_LINE + raw))


def test_maildrop(home):
    check_sorting(home, lambda raw: maildrop(home, blocks("recipes.md", "maildrop")[0], raw))


def test_sieve(home):
    """Dovecot refuses to run mail programs as root, and no other user may be able to run this Python.

    So the wrapper of the recipe reaches spamc here, and spamc a daemon that this user runs.
    """
    owner = pwd.getpwnam("dovecot") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    socket, program = home / ".local/state/spamfilterd/spamd.sock", home / ".local/bin/spamfilterd"
    program.unlink()
    (home / "programs").mkdir()
    scripts = {
        program: f"#!/bin/sh\nexec {shutil.which('spamc')} -x -U {socket}\n",
        home / "programs/spamfilterd": blocks("recipes.md", "sh")[0],
    }
    for path, text in scripts.items():
        path.write_text(text)
        path.chmod(0o755)
    (home / "main.sieve").write_text(blocks("recipes.md", "sieve")[0])
    (home / "dovecot.conf").write_text(
        f"mail_uid = {owner.pw_uid}\nmail_gid = {owner.pw_gid}\nfirst_valid_uid = 1\nssl = no\nplugin {{\n"
        f"sieve_plugins = sieve_extprograms\nsieve_extensions = +vnd.dovecot.filter\n"
        f"sieve_filter_bin_dir = {home}/programs\n}}\n"
    )
    configure(home / ".config/spamfilterd")

    def deliver(raw):
        (home / "message").write_bytes(raw)
        subprocess.run(["chown", "-R", str(owner.pw_uid), home], check=True)
        options = ["-c", home / "dovecot.conf", "-e", "-l", f"maildir:{home}/Maildir"]
        subprocess.run(["sieve-test", *options, home / "main.sieve", home / "message"], check=True, timeout=120)

    with Daemon(home, SPAMFILTERD_HOME="") as daemon:
        daemon.wait_for("listening")
        check_sorting(home, deliver)


def test_the_python_api_example(capsys):
    exec(blocks("api.md", "python")[0], {})
    assert capsys.readouterr().out == "spam you marked this message as spam\n"


def test_the_rules_example(tmp_path):
    (tmp_path / "rules.toml").write_text(blocks("rules.md", "toml")[0])
    output = spamfilterd("classify", home=tmp_path, stdin=ham(1, sender="shop@example.net")).out
    assert "tests=RULE_BLOCK" in output
