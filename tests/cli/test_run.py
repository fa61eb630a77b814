"""`run`, `retrain`, `log` and `undo`, through the real program."""

import json
import signal
import time

import pytest

from tests.support.cli import Daemon, configure, eventually, spamfilterd
from tests.support.dovecot import Dovecot
from tests.support.mail import ham, marker, message, near_copy, spam
from tests.support.users import ImapUser


def verdict(home, raw):
    return spamfilterd("classify", "--check", home=home, stdin=raw, code=None).out.split()[0]


def log(home, *arguments):
    return [json.loads(line) for line in spamfilterd("log", "--json", *arguments, home=home).out.splitlines()]


def test_the_daemon_filters_two_accounts_and_learns_from_both(taught, maildir_user, imap_user):
    configure(taught, local=maildir_user, remote=imap_user)
    with Daemon(taught) as daemon:
        daemon.wait_for("watching", 2)
        for number, (user, topic) in enumerate([(maildir_user, "garden"), (imap_user, "sailing")]):
            missed = ham(number, text=message(topic, 1).decode().partition("\n\n")[2])
            user.deliver(missed)
            user.deliver(spam(number))
            eventually(lambda user=user, number=number: user.where(marker("pills", number)) == ["Junk"])
            user.drag(marker("work", number), "Junk")
            daemon.wait_for("you moved to Junk", number + 1)
            user.deliver(near_copy(missed, number))
            eventually(lambda user=user, number=number: user.where(marker("copy", number)) == ["Junk"])
        imap_user.drag(marker("pills", 1), "INBOX")
        daemon.wait_for("you took out of Junk")
        assert (verdict(taught, near_copy(spam(1), 9)), imap_user.where(marker("pills", 1))) == ("ham", ["INBOX"])
    assert not (taught / "spamd.sock").exists()


def test_retrain_alone_learns_drags_both_ways_and_moves_nothing(taught, user):
    configure(taught, main=user)
    missed, wanted = message("garden", 1), spam(1)
    user.deliver(missed)
    user.deliver(wanted, "Junk")
    user.deliver(spam(2))
    spamfilterd("retrain", home=taught)
    user.drag(marker("garden", 1), "Junk")
    user.drag(marker("pills", 1), "INBOX")
    assert "2 corrections" in spamfilterd("retrain", home=taught).out
    verdicts = [verdict(taught, each) for raw in (missed, wanted) for each in (raw, near_copy(raw, 1))]
    assert (verdicts, user.where(marker("pills", 2))) == (["spam", "spam", "ham", "ham"], ["INBOX"])


def test_rollback_restores_the_model_before_the_last_fit(taught):
    def score():
        return spamfilterd("classify", "--json", home=taught, stdin=message("garden", 2)).out

    spamfilterd("learn", "--spam", home=taught, stdin=message("garden", 1))
    before = score()
    spamfilterd("retrain", "--full", home=taught)
    assert score() != before
    spamfilterd("retrain", "--rollback", home=taught)
    assert score() == before
    assert "no earlier model" in spamfilterd("retrain", "--rollback", home=taught, code=1).err


def test_a_dry_run_changes_nothing(taught, user):
    configure(taught, main=user)
    user.deliver(spam(1))
    user.deliver(ham(1), flags="S")

    def everything():
        return user.folders(), user.messages(), {path.name: path.read_bytes() for path in taught.iterdir()}

    before = everything()
    assert "would junk 1 message" in spamfilterd("run", "--once", "--dry-run", home=taught).out
    assert everything() == before
    assert "junked 1 message" in spamfilterd("run", "--once", home=taught).out


def test_it_says_what_it_left_for_its_age(taught, maildir_user):
    configure(taught, main=maildir_user)
    maildir_user.deliver(spam(1), age=9 * 86400)
    assert "left 1 unread message" in spamfilterd("run", "--once", home=taught).out
    assert "junked 1 message" in spamfilterd("run", "--once", "--backlog", home=taught).out


def test_a_failing_account_is_one_line_and_stops_no_other(taught, maildir_user, imap_user, tmp_path):
    configure(taught, refused=imap_user, fine=maildir_user)
    with open(taught / "config.toml", "a") as config:
        config.write(f'[accounts.missing]\nmaildir = "{tmp_path}/absent"\n')
    with open(imap_user.account.password_file, "w") as secret:
        secret.write("wrong secret")
    maildir_user.deliver(spam(1))
    refused, missing = [
        line for line in spamfilterd("run", "--once", home=taught, code=1).err.splitlines() if "reading" not in line
    ]
    assert refused.startswith("spamfilterd: refused: ") and "wrong secret" not in refused
    assert missing.startswith("spamfilterd: missing: ") and "absent" in missing
    assert maildir_user.where(marker("pills", 1)) == ["Junk"]


def test_a_server_that_cannot_move_safely_moves_nothing(taught):
    with Dovecot(capabilities="IMAP4rev1") as server:
        user = ImapUser(server)
        configure(taught, main=user)
        user.deliver(spam(1))
        assert "UIDPLUS" in spamfilterd("run", "--once", home=taught, code=1).err
        assert [(held.folder, held.flags) for held in user.messages()] == [("INBOX", "")]


def test_the_daemon_reconnects_after_a_restart_and_a_renumbering(taught):
    with Dovecot() as server:
        user = ImapUser(server)
        configure(taught, main=user)
        with Daemon(taught) as daemon:
            daemon.wait_for("watching")
            for number, fault in enumerate([server.restart, lambda: user.renumber("INBOX")]):
                fault()
                user.deliver(spam(number))
                daemon.wait_for("junked", number + 1)
        assert [held.folder for held in user.messages()] == ["Junk", "Junk"]


def test_a_second_daemon_is_refused_and_sighup_reloads(taught, maildir_user):
    with Daemon(taught) as daemon:
        daemon.wait_for("listening")
        assert f"process {daemon.process.pid}" in spamfilterd("run", home=taught, code=1).err
        (taught / "config.toml").write_text("nonsense")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("the old settings stay in force")
        configure(taught, main=maildir_user)
        maildir_user.deliver(spam(1))
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for("junked")


def test_the_daemon_refits_by_itself_in_a_child(taught):
    with Daemon(taught) as daemon:
        daemon.wait_for("listening")
        (taught / "fit.model").unlink()
        eventually((taught / "fit.model").exists)
        assert verdict(taught, spam(1)) == "spam"
        with open(f"/proc/{daemon.process.pid}/maps") as maps:
            assert "sklearn" not in maps.read()


@pytest.fixture
def three_junked(taught, user):
    configure(taught, main=user)
    for number in range(3):
        user.deliver(spam(number, subject=f"offer {number} \x1b[2J"))
    spamfilterd("run", "--once", home=taught)
    return user


def test_log_lists_decisions_as_text(taught, three_junked):
    assert [(line["action"], line["verdict"], line["account"]) for line in log(taught)] == [
        ("junked", "spam", "main")
    ] * 3
    three_junked.deliver(ham(1))
    spamfilterd("run", "--once", home=taught)
    assert [line["action"] for line in log(taught, "--verdict", "ham", "--verdict", "unsure")] == ["kept"]
    assert [line["action"] for line in log(taught, "--verdict", "spam", "-n", 2)] == ["junked"] * 2
    shown = spamfilterd("log", "-n", 2, home=taught).out
    assert (shown.count("\n"), "\x1b" in shown) == (2, False)
    assert log(taught, "--since", time.strftime("%F", time.localtime(time.time() + 2 * 86400))) == []
    assert "is not a time" in spamfilterd("log", "--since", "soon", home=taught, code=2).err


def test_undo_puts_back_for_good_and_teaches_only_when_told(taught, three_junked):
    user, first = three_junked, log(taught)[0]
    probe = near_copy(spam(int(first["subject"].split()[1])), 1)
    spamfilterd("undo", home=taught)
    assert (len(user.messages("INBOX")), verdict(taught, user.messages("INBOX")[0].raw)) == (1, "spam")
    spamfilterd("undo", "--ham", first["id"], home=taught)
    assert verdict(taught, probe) != "spam"
    spamfilterd("undo", "--since", "1h", home=taught)
    spamfilterd("run", "--once", "--backlog", home=taught)
    assert [(held.folder, held.flags) for held in user.messages()] == [("INBOX", "")] * 3
    assert log(taught, "--action", "rescued") == []
    assert "no move to undo" in spamfilterd("undo", home=taught, code=1).err
