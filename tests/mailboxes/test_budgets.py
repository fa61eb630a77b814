"""Refused logins, the day's bytes, and throttles."""

import time

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.imap import budgets
from spamfilterd.mailboxes.interface import LoginRefused, OverBudget, Paused
from spamfilterd.store.database import MEMORY, Database


@pytest.fixture
def ledger():
    database = Database(MEMORY)
    yield database
    database.close()


@pytest.fixture
def clock(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def logins(server):
    return sum(command.startswith(("LOGIN", "AUTHENTICATE")) for command in server.heard)


@pytest.mark.parametrize("reply", ["NO [AUTHENTICATIONFAILED] no", "NO LOGIN failed", "NO [EXPIRED] old", "BAD no"])
def test_a_refused_secret_is_tried_three_times_an_hour_and_a_new_one_at_once(
    serve, ledger, connect, clock, tmp_path, reply
):
    server, file = serve(), tmp_path / "password"
    server.script["LOGIN"] = lambda _, arguments: None if "right" in arguments else reply
    file.write_text("wrong")
    for _ in range(360):
        with pytest.raises(LoginRefused, match="refused the login"):
            connect(server.account, ledger=ledger, password_command=None, password_file=str(file))
        clock[0] += 10
    assert logins(server) == 3
    file.write_text("right")
    for _ in range(2):
        connect(server.account, ledger=ledger, password_command=None, password_file=str(file))


def test_a_token_that_is_new_every_time_is_held_back_too(serve, ledger, connect, clock):
    server = serve()
    server.script["AUTHENTICATE"] = lambda *_: "NO AUTHENTICATE failed."
    for number in range(10):
        with pytest.raises(LoginRefused):
            connect(server.account, ledger=ledger, password_command=None, token_command=f"echo {number}")
        clock[0] += 60
    assert logins(server) == 3


@pytest.mark.parametrize(
    "reply", ["NO [UNAVAILABLE] later", "NO [LIMIT] later", "NO Too many simultaneous connections"]
)
def test_the_servers_own_fault_is_no_refusal(serve, ledger, connect, reply):
    server = serve()
    server.script["LOGIN"] = lambda *_: reply
    with pytest.raises(MailboxError) as caught:
        connect(server.account, ledger=ledger)
    assert not isinstance(caught.value, LoginRefused)
    server.script.clear()
    connect(server.account, ledger=ledger)


def test_history_stops_before_new_mail_does_and_goes_on_the_next_day(serve, ledger, connect, mail, clock, monkeypatch):
    monkeypatch.setattr(budgets, "HISTORY_BYTES", 150_000)
    monkeypatch.setattr(budgets, "DAILY_BYTES", 250_000)
    server = serve()
    server.box("INBOX").add(mail("large") + b"x" * 100_000)

    def download(history):
        mailbox = connect(server.account, ledger=ledger)
        try:
            return len(list(mailbox.fetch("INBOX", ["7:1"], history=history)))
        finally:
            mailbox.close()

    assert download(history=True) == download(history=True) == 1
    with pytest.raises(OverBudget, match="old mail is read on after") as caught:
        download(history=True)
    assert caught.value.until == int(clock[0]) + budgets.DAY
    assert download(history=False) == 1
    with pytest.raises(Paused) as caught:
        download(history=False)
    assert not isinstance(caught.value, OverBudget)
    clock[0] = caught.value.until
    assert download(history=True) == 1


@pytest.mark.parametrize("verb", ["UID FETCH", "EXAMINE"])
@pytest.mark.parametrize(
    ("reply", "pause"),
    [
        ("NO [OVERQUOTA] Account exceeded command or bandwidth limits.", 60),
        ("NO [OVERQUOTA] later", 60),
        ("NO Some messages could not be FETCHed (Failure) [THROTTLED]", 60),
        ("BAD Request is throttled. Suggested Backoff Time: 299000 milliseconds", 299),
        ("NO Server Unavailable. 15", 60),
        ("NO [LIMIT] Rate limit hit.", 60),
        ("* BYE [OVERQUOTA] Account exceeded command or bandwidth limits.\r\n* OK", 60),
    ],
)
def test_a_throttle_is_a_pause_and_no_unreadable_message(serve, connect, mail, clock, verb, reply, pause):
    server = serve()
    for number in range(3):
        server.box("Junk").add(mail(number))
    mailbox = connect(server.account)
    keys = mailbox.keys("Junk")
    server.heard.clear()
    server.script[verb] = lambda peer, _: peer.say(reply) if reply.startswith("*") else reply
    with pytest.raises(Paused, match="is throttling this account") as caught:
        list(mailbox.fetch("Junk", keys))
    assert caught.value.until == clock[0] + pause
    assert sum(command.startswith(verb) for command in server.heard) == 1


def test_a_full_account_is_no_throttle(serve, connect, mail):
    server = serve()
    server.box("INBOX").add(mail("one"))
    server.script["UID MOVE"] = lambda *_: "NO [OVERQUOTA] Quota exceeded"
    with pytest.raises(MailboxError, match="free some space"):
        connect(server.account).move("INBOX", ["7:1"], "Junk")
