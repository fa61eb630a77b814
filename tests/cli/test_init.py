"""Every test names a loopback host, so no preset or guessed one is ever looked up."""

import re
import shlex
import subprocess

import pytest

from spamfilterd.config import load_settings
from spamfilterd.home import Home
from tests.support.cli import Daemon, configure, short_home, spamfilterd
from tests.support.dovecot import Dovecot
from tests.support.mail import GTUBE, ham, marker, spam
from tests.support.newcomer import Terminal, contents, fake_systemctl, give_history
from tests.support.users import ImapUser, MaildirUser


@pytest.fixture(autouse=True)
def systemctl(tmp_path, monkeypatch):
    return fake_systemctl(tmp_path, monkeypatch)


def server(dovecot):
    return ["--host", dovecot.host, "--port", dovecot.port, "--tls", "none"]


def flags(user):
    if user.account.maildir:
        return [user.path]
    return [user.name, *server(user.dovecot), "--password-file", user.account.password_file]


def accounts():
    return load_settings(Home().config).accounts


def test_it_learns_and_previews_and_moves_nothing(user, systemctl):
    give_history(user)
    user.deliver(spam(100, subject="caught \x1b[2J red-handed", text=GTUBE))
    user.deliver(ham(100, subject="a new wanted one"))
    user.deliver(spam(101, age=30 * 86400), age=30 * 86400)
    before = user.messages()
    out = spamfilterd("init", *flags(user)).out
    assert list(accounts().values()) == [user.account]
    assert "Learnt from 40 wanted messages and 40 spams" in out
    assert re.search(r"caught \d+ of 10 spams\n.*junked none of 10 wanted", out)
    assert '1 new message to "Junk"' in out and "red-handed" in out and "\x1b" not in out
    assert "a new wanted one" not in out and "left 1 unread message" in out
    assert user.messages() == before and systemctl.read_text() == ""
    spamfilterd("run", "--once")
    assert user.where(marker("pills", 100)) == ["Junk"]


def test_no_folder_is_made_even_with_spam_waiting(user):
    user.deliver(spam(1, text=GTUBE))
    out = spamfilterd("init", *flags(user)).out
    assert '1 new message to "Junk"' in out and "starts cautiously" in out
    assert user.folders() == ["INBOX"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "give an ADDRESS or a MAILDIR"),
        (["me@example.org", "--host", "127.0.0.1"], "give --password-file, --password-command"),
        (["me@example.org", "--host", "127.0.0.1", "--provider", "outlook"], "give --client-id or --token-command"),
        (["me@example.org", "--host", "127.0.0.1", "--provider", "proton"], "give --ca-file"),
        (["me", "--host", "127.0.0.1", "--password-file", "a", "--credential", "b"], "give only one of"),
        (["no-such-folder"], "no-such-folder does not exist"),
        (["--maildir", "a", "--host", "127.0.0.1"], "--host is for IMAP"),
    ],
)
def test_a_missing_or_wrong_answer_is_named_and_nothing_is_written(private_home, arguments, advice):
    err = spamfilterd("init", *arguments, code=1).err
    assert advice in err and err.count("\n") == 1 and not list(private_home.iterdir())


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        (["--password-command", "echo wrong"], "refused the login"),
        (["--password-command", "echo correct horse", "--watch", "Nowhere"], '"Nowhere" does not exist'),
        (["--password-command", "echo correct horse", "--junk", "INBOX"], "spam cannot go to"),
        (["--password-command", "echo correct horse", "--unsure", "junk"], "is for spam; set `unsure`"),
    ],
)
def test_the_account_is_tried_before_anything_is_written(private_home, imap_user, more, advice):
    assert advice in spamfilterd("init", imap_user.name, *server(imap_user.dovecot), *more, code=1).err
    assert not list(private_home.iterdir())


def test_a_config_is_added_to_or_replaced_only_when_asked(tmp_path, maildir_user):
    old = "# my own words\nstarter = false\n\n[accounts.home]  # and more\n" + maildir_user.config_table()
    config, second = tmp_path / "config.toml", MaildirUser(tmp_path / "Second")
    config.write_text(old)
    assert "--yes adds" in spamfilterd("init", second.path, home=tmp_path, code=1).err
    assert "set up already" in spamfilterd("init", f"{maildir_user.path}/.", "-y", home=tmp_path, code=1).err
    assert "another --name" in spamfilterd("init", second.path, "-y", "--name", "home", home=tmp_path, code=1).err
    assert config.read_text() == old
    spamfilterd("init", second.path, "--yes", home=tmp_path)
    both = config.read_text()
    assert both.startswith(old) and list(load_settings(str(config)).accounts) == ["home", "home-2"]
    spamfilterd("init", second.path, "--force", home=tmp_path)
    assert load_settings(str(config)).accounts == {"home": second.account}
    assert (tmp_path / "config.toml.old").read_text() == both


def test_a_provider_that_purges_junk_gets_a_folder_of_our_own(imap_user):
    dovecot = imap_user.dovecot
    token = ["--token-command", f"echo {dovecot.token}"]
    out = spamfilterd("init", imap_user.name, "--provider", "gmail", *server(dovecot), *token).out
    assert "spam report" in out and "--junk" in out
    assert accounts()["gmail"].junk == "Suspected spam" and imap_user.folders() == ["INBOX"]


def test_on_a_terminal_a_failed_login_can_be_mended(private_home, systemctl):
    with Dovecot(tls=True) as dovecot:
        address = ImapUser(dovecot).name
        where = ["--host", dovecot.host, "--port", dovecot.tls_port]
        with Terminal("init", address, "--provider", "fastmail", *where) as terminal:
            terminal.answer("Password", "a wrong one")
            terminal.answer("try again", "")
            assert "is not trusted" in terminal.screen and not list(private_home.iterdir())
            terminal.answer("IMAP server", dovecot.host)
            terminal.answer("Port", "")
            terminal.answer("TLS", "")
            terminal.answer("Certificate", dovecot.ca_file)
            terminal.answer("User name", "")
            terminal.answer("Password", dovecot.password)
            terminal.answer('"Suspected spam" instead', "n")
            terminal.answer("unsure mail", "y")
            terminal.answer("user service", "y")
            assert dovecot.password not in terminal.finish()
    account = accounts()["fastmail"]
    assert account.unsure == "Unsure" and "unsure mail goes here" in terminal.screen
    assert (account.ca_file, account.junk) == (dovecot.ca_file, None) and "restart" in systemctl.read_text()
    holders = [str(path) for path, held in contents(private_home).items() if dovecot.password.encode() in held]
    assert holders == [account.password_file]


def test_the_service_runs_this_installation_on_this_home(private_home, maildir_user, systemctl):
    with short_home() as home:
        spamfilterd("init", maildir_user.path, "--service", "--home", home)
        steps = ["show-environment", "daemon-reload", "enable spamfilterd.service", "restart spamfilterd.service"]
        assert systemctl.read_text().splitlines() == [f"--user {step}" for step in steps]
        unit = private_home / ".config/systemd/user/spamfilterd.service"
        written = unit.read_text()
        maildir_user.deliver(spam(1, text=GTUBE))
        command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", written)[1])
        subprocess.run([*command, "--once"], env={"HOME": str(private_home)}, cwd="/", check=True)
    assert maildir_user.where(marker("pills", 1)) == ["Junk"]
    assert "for another --home" in spamfilterd("init", maildir_user.path, "--service", code=1).err
    assert unit.read_text() == written


def test_a_credential_is_handed_to_the_service(private_home, imap_user, tmp_path):
    (tmp_path / "mail").write_text(imap_user.dovecot.password)
    arguments = [imap_user.name, *server(imap_user.dovecot), "--credential", "mail", "--service"]
    spamfilterd("init", *arguments, CREDENTIALS_DIRECTORY=str(tmp_path))
    (drop_in,) = private_home.glob(".config/systemd/user/spamfilterd.service.d/*.conf")
    assert f"LoadCredential=mail:{tmp_path}/mail\n" in drop_in.read_text()


def test_a_service_that_does_not_start_is_an_error(maildir_user, tmp_path, monkeypatch):
    fake_systemctl(tmp_path, monkeypatch, '[ "$2" != restart ] || { echo Job failed >&2; exit 1; }')
    done = spamfilterd("init", maildir_user.path, "--service", code=1)
    assert "Job failed" in done.err and "journalctl" in done.err and "is running" not in done.out


def test_a_running_daemon_starts_on_the_account_only_after_the_preview(imap_user):
    imap_user.deliver(spam(1, text=GTUBE))
    # Each login takes longer than the daemon needs to notice the config.
    slow = ["--password-command", f"sleep 1.5; echo {imap_user.dovecot.password}"]
    with short_home() as home:
        configure(home)
        with Daemon(home) as daemon:
            daemon.wait_for("listening")
            out = spamfilterd("init", imap_user.name, *server(imap_user.dovecot), *slow, "-y", home=home).out
            assert '1 new message to "Junk"' in out and f"(process {daemon.process.pid}) filters this account" in out
            daemon.wait_for("junked")
