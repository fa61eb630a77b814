"""Logins, TLS and server settings, against Dovecot."""

import logging
import os

import pytest

from spamfilterd import shell
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.interface import Role
from tests.support.dovecot import Dovecot
from tests.support.users import ImapUser


@pytest.fixture(scope="module")
def secure():
    with Dovecot(
        tls=True, password='pä"ss\\wörd ', prefix="INBOX.", separator=".", special_use={"Mist": "\\Junk"}
    ) as it:
        yield it


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
def test_tls_is_verified(secure, connect, mail, tls):
    user = ImapUser(secure)
    way = {"tls": tls, "port": secure.tls_port if tls == "implicit" else secure.port}
    with pytest.raises(MailboxError, match=r"not trusted.*`ca_file`"):
        connect(user.account, ca_file=None, **way)
    with pytest.raises(MailboxError, match=r"not trusted.*mismatch"):
        connect(user.account, host="localhost", **way)
    mailbox = connect(user.account, watch=True, **way)
    assert not mailbox.wait(0.01)
    user.deliver(mail("one"))
    assert mailbox.wait(30)


def test_wrong_connection_settings_are_named(secure, dovecot, connect, tmp_path):
    account = ImapUser(secure).account
    (tmp_path / "empty.pem").write_text("not a certificate")
    for settings, expected in [
        ({"port": secure.port}, "starttls"),
        ({"port": dovecot.port, "tls": "starttls"}, "offers no STARTTLS"),
        ({"ca_file": str(tmp_path / "none.pem")}, "No such file.*`ca_file`"),
        ({"ca_file": str(tmp_path / "empty.pem")}, "no PEM certificate"),
    ]:
        with pytest.raises(MailboxError, match=expected):
            connect(account, **settings)


def test_a_prefix_and_special_use(secure, connect, mail):
    user = ImapUser(secure)
    user.deliver(mail("one"), "Listes/Été")
    user.create_folder("Junk")
    assert connect(user.account).junk_folder(create=True) == "Mist"
    assert connect(user.account, junk="INBOX.Junk").junk_folder(create=False) == "Junk"
    mailbox = connect(user.account, junk="Own/Caught")
    mailbox.move("Listes/Été", mailbox.keys("Listes/Été"), mailbox.junk_folder(create=True))
    assert user.where("<one>") == ["Own/Caught"]
    assert "INBOX.Own.Caught" in [name for _, _, name in user.client().list_sub_folders()]
    assert [name for name, role in mailbox.folders() if role is Role.JUNK] == ["Mist", "Own/Caught"]


def test_secrets_come_from_each_source_and_are_never_logged(imap_user, connect, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "mail").write_bytes(b"\xef\xbb\xbfcorrect horse\r\nnotes\r\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    for source in ({"credential": "mail"}, {"password_command": "echo correct horse; echo url: x"}):
        assert connect(imap_user.account, password_file=None, user="a user (odd)", **source).keys("INBOX") == []
    assert "horse" not in caplog.text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"password_command": "echo hunter2"}, "refused the login.*app password"),
        ({"token_command": "echo hunter2"}, "refused the login.*`token_command`"),
        ({"password_command": "echo hunter2; echo hunter2 >&2; exit 3"}, "exit code 3"),
        ({"password_command": "./no-such-program hunter2"}, "full path"),
        ({"password_command": "true"}, "empty"),
        ({"password_command": r"printf 'hunter2\377'"}, "UTF-8"),
        ({"password_file": "no-such-file"}, "No such file.*`password_file`"),
        ({"credential": "mail"}, "LoadCredential=NAME"),
    ],
)
def test_a_failed_login_is_one_line_without_the_secret(imap_user, connect, monkeypatch, source, expected):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    with pytest.raises(MailboxError, match=expected) as caught:
        connect(imap_user.account, **{"password_file": None, **source})
    assert "hunter2" not in str(caught.value)
    assert str(caught.value).isprintable()


def test_a_password_command_may_not_hang(imap_user, connect, monkeypatch):
    monkeypatch.setattr(shell, "COMMAND_SECONDS", 0.05)
    with pytest.raises(MailboxError, match="no answer"):
        connect(imap_user.account, password_file=None, password_command="exec sleep 600")


def test_a_token_is_fetched_for_each_connection(imap_user, dovecot, connect, tmp_path):
    command = f"echo run >> {tmp_path}/runs; echo {dovecot.token}"
    for _ in range(2):
        assert connect(imap_user.account, password_file=None, token_command=command).keys("INBOX") == []
    assert (tmp_path / "runs").read_text() == "run\nrun\n"


@pytest.mark.parametrize("capability", ["MOVE", "UIDPLUS", "IDLE"])
def test_moves_with_narrowed_capabilities(connect, mail, capability):
    with Dovecot(capabilities=f"IMAP4rev1 {capability}") as server:
        user = ImapUser(server)
        user.deliver(mail("marked by another client"), flags="T", age=100)
        user.deliver(mail("spam"), flags="S", age=50)
        marked, spam = user.messages()
        mailbox = connect(user.account)
        keys, junk = mailbox.keys("INBOX")[1:], mailbox.junk_folder(create=True)
        if capability == "IDLE":
            with pytest.raises(MailboxError, match="neither MOVE nor UIDPLUS"):
                mailbox.move("INBOX", keys, junk)
        else:
            assert mailbox.move("INBOX", keys, junk) == {keys[0]: mailbox.keys(junk)[0]}
            spam = spam._replace(folder="Junk")
        mailbox.close()
        assert user.messages() == [marked, spam]


def test_an_unreadable_message_spoils_no_other(imap_user, dovecot, connect, mail):
    for number in range(3):
        imap_user.deliver(mail(number))
    imap_user.close()
    for path in dovecot.maildir(imap_user.name).glob("[cn]*/*"):
        if path.read_bytes().endswith(b"<1>.\n"):
            os.chmod(path, 0)
    mailbox = connect(imap_user.account)
    assert [message.raw for message in mailbox.fetch("INBOX", mailbox.keys("INBOX"))] == [mail(0), mail(2)]


def test_a_cut_or_a_stopped_server_is_an_error_and_no_spin(connect, mail):
    with Dovecot() as server:
        user = ImapUser(server)
        user.deliver(mail("one"))
        mailbox = connect(user.account, watch=True)
        keys = mailbox.keys("INBOX")
        mailbox.wait(0)
        server.cut_connections(user.name)
        for _ in range(2):
            with pytest.raises(MailboxError, match="lost the connection"):
                mailbox.wait(3600)
        server.restart()
        assert connect(user.account).keys("INBOX") == keys
        assert user.where("<one>") == ["INBOX"]
