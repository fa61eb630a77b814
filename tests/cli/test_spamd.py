"""The daemon's socket, through Debian's spamc and through `classify`."""

import json
import re
import signal
import socket
import subprocess
import zlib

import pytest

from spamfilterd.daemon.protocol import MESSAGE_LIMIT
from tests.support.cli import Daemon, eventually, spamfilterd
from tests.support.mail import ham, message, near_copy, spam

HAM, SPAM = ham(1), spam(1)


@pytest.fixture
def daemon(taught):
    with Daemon(taught) as running:
        running.wait_for("listening")
        yield running


def spamc(home, raw, *flags):
    done = subprocess.run(
        ["spamc", "-x", "-U", home / "spamd.sock", *flags], input=raw, capture_output=True, timeout=60
    )
    return done.returncode, done.stdout


def connect(home):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(str(home / "spamd.sock"))
    return client


def ask(home, request):
    with connect(home) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").readline()


def test_every_verb_of_spamc(taught, daemon):
    assert (taught / "spamd.sock").stat().st_mode & 0o777 == 0o600
    assert spamc(taught, b"", "-K")[0] == 0
    code, output = spamc(taught, SPAM, "-c")
    assert code == 1 and re.fullmatch(rb"\d+\.\d/5\.0\n", output)
    assert spamc(taught, HAM, "-c")[0] == 0
    assert spamc(taught, SPAM, "-y")[1].strip() == b"MODEL_SPAM"
    assert b"spamfilterd: ham" in spamc(taught, HAM, "-R")[1]
    assert (b"spamfilterd: spam" in spamc(taught, SPAM, "-r")[1], spamc(taught, HAM, "-r")[1]) == (True, b"")
    tagged = spamfilterd("classify", home=taught, stdin=SPAM).stdout
    assert [spamc(taught, SPAM, *flags)[1] for flags in ([], ["--headers"])] == [tagged] * 2


def test_spamc_teaches(taught, daemon):
    odd = message("garden", 1)
    assert b"successfully" in spamc(taught, odd, "-L", "spam")[1]
    assert b"already" in spamc(taught, odd, "-L", "spam")[1]
    assert spamc(taught, near_copy(odd, 1), "-c")[0] == 1
    assert b"successfully" in spamc(taught, odd, "-L", "forget")[1]
    assert spamc(taught, near_copy(odd, 1), "-c")[0] == 0


def test_spamc_reports_and_revokes(taught, daemon):
    odd = message("garden", 1)
    for word, code in (("report", 1), ("report", 1), ("revoke", 0)):
        assert spamc(taught, odd, "-C", word) == (0, b"Message successfully reported/revoked\n")
        assert spamc(taught, odd, "-c")[0] == code


def test_every_verdict_and_label_is_in_the_log(taught, daemon):
    for flags in (["-c"], ["-R"], [], ["-L", "spam"], ["-C", "revoke"], ["-L", "forget"]):
        spamc(taught, SPAM, *flags)
    spamfilterd("classify", "--check", home=taught, stdin=SPAM)
    daemon.stop()
    events = map(json.loads, spamfilterd("log", "--json", home=taught).out.splitlines())
    assert sorted((event["action"], event["verdict"]) for event in events) == [
        *[("checked", "spam")] * 2,
        ("forgotten", None),
        ("tagged", "spam"),
        ("told-ham", None),
        ("told-spam", None),
    ]
    assert "you reported as spam: " in spamfilterd("log", home=taught).out


def test_classify_answers_the_same_with_a_daemon_a_frozen_one_and_none(taught, daemon):
    def answers():
        runs = [
            spamfilterd("classify", *flags, home=taught, stdin=SPAM, PYTHONPROFILEIMPORTTIME="1")
            for flags in ([], ["--check"])
        ]
        return [run.stdout for run in runs], any("numpy" in run.err or "click" in run.err for run in runs)

    served, loaded_libraries = answers()
    assert not loaded_libraries
    eventually(lambda: "tagged" in spamfilterd("log", home=taught).out)
    daemon.process.send_signal(signal.SIGSTOP)
    assert answers() == (served, True)
    daemon.stop(signal.SIGKILL)
    assert answers() == (served, True)


def test_classify_heeds_rules_that_the_daemon_has_not_reloaded(taught, daemon):
    (taught / "rules.toml").write_text('[[rule]]\naction = "allow"\ndomain = "pills.example.org"')
    spamfilterd("classify", "--check", home=taught, stdin=SPAM, code=1)


def test_slow_and_broken_clients_hold_up_no_other(taught, daemon):
    idle = [connect(taught) for _ in range(100)]
    for client in idle:
        client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 100\r\n\r\nhalf")
    bomb = zlib.compress(bytes(MESSAGE_LIMIT * 2))
    assert ask(taught, b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + bomb).startswith(
        b"SPAMD/1.0 65 Message is larger"
    )
    assert ask(taught, b"GET / HTTP/1.1\r\n\r\n").startswith(b"SPAMD/1.0 76 ")
    assert spamc(taught, SPAM, "-c")[0] == 1
    for client in idle:
        client.close()
