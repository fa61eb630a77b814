"""`backup`, `restore` and `reset`"""

import json
import shutil
import zipfile

import pytest

from spamfilterd.config import load_settings
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.locks import daemon_lock
from spamfilterd.maintenance.reset import reset
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, eventually, spamfilterd
from tests.support.mail import GTUBE, ham, marker, message, spam
from tests.support.newcomer import Terminal, contents, give_history
from tests.support.users import MaildirUser
from tests.support.world import World

CONFIG = """\
notify_command = "curl -H 'Authorization: SECRET-notify' example.org"   # SECRET-comment
[accounts.file]
host = "a.example.org"
user = "me"
password_file = "{home}/a.password"
ca_file = "{outside}/ca.pem"
[accounts.outside]
host = "b.example.org"
user = "me"
password_file = "{outside}/a.password"
[accounts.mistaken]
host = "c.example.org"
user = "me"
password_file = "SECRET-mistaken"
[accounts.command]
host = "d.example.org"
user = "me"
# password_command = "echo SECRET-old"
password_command = "echo SECRET-command"
[accounts.token]
host = "e.example.org"
user = "me"
token_command = "echo SECRET-token-command"
[accounts."signed in"]
host = "imap.gmail.com"
user = "me"
client_id = "mine"
"""


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture
def home_with_secrets(tmp_path):
    """Nothing connects to its hosts."""
    home = tmp_path / "home"
    home.mkdir()
    (home / "config.toml").write_text(CONFIG.format(home=home, outside=tmp_path))
    files = {"home/a.password": "SECRET-a", "a.password": "SECRET-b", "home/me@imap.gmail.com.token": "SECRET-token"}
    for name, text in (files | {"home/config.toml.old": "SECRET-old", "ca.pem": "certificate"}).items():
        (tmp_path / name).write_text(text)
    return home


def score(home, raw):
    return json.loads(spamfilterd("classify", "--json", home=home, stdin=raw).out)["score"]


def counts(home):
    with Store(Home(home)) as store:
        return store.examples.counts()


def test_a_backup_holds_no_secret_and_restore_says_what_to_supply(home_with_secrets, archive, tmp_path):
    spamfilterd("backup", archive, home=home_with_secrets)
    with zipfile.ZipFile(archive) as saved:
        assert not [name for name in saved.namelist() if b"SECRET" in saved.read(name)]
    assert archive.stat().st_mode & 0o777 == 0o600
    out = spamfilterd("restore", archive, home=tmp_path / "new").out
    accounts = load_settings(str(tmp_path / "new/config.toml")).accounts
    assert len(accounts) == 6 and all(f"  {name}: " in out for name in accounts) and "notify_command" in out
    assert accounts["file"].password_file == str(tmp_path / "new/a.password")
    assert accounts["file"].ca_file == str(tmp_path / "new/ca.pem")


def test_secrets_come_along_when_asked_for(home_with_secrets, archive, tmp_path):
    spamfilterd("backup", "--with-secrets", archive, home=home_with_secrets)
    new = tmp_path / "new"
    spamfilterd("restore", archive, home=new)
    accounts, files = load_settings(str(new / "config.toml")).accounts, {str(p): c for p, c in contents(new).items()}
    paths = (accounts["file"].password_file, accounts["outside"].password_file, accounts["signed in"].token_file)
    assert [files[path] for path in paths] == [b"SECRET-a", b"SECRET-b", b"SECRET-token"]
    assert accounts["command"].password_command == "echo SECRET-command"
    assert b"# SECRET-comment" in files[str(new / "config.toml")]
    assert {path.stat().st_mode & 0o077 for path in [new, *new.iterdir()]} == {0}


def test_another_machine_goes_on_where_a_running_one_was(taught, archive, tmp_path, private_home, monkeypatch):
    user = MaildirUser(private_home / "Maildir")
    configure(taught, main=user)
    spamfilterd("block", "example.com", home=taught)
    with Daemon(taught) as daemon:
        user.deliver(spam(1))
        daemon.wait_for("junked")
        spamfilterd("backup", archive, home=taught)
    expected = score(taught, spam(2))
    shutil.move(private_home, tmp_path / "other")
    monkeypatch.setenv("HOME", str(tmp_path / "other"))
    spamfilterd("restore", archive)
    assert score(None, spam(2)) == pytest.approx(expected) and spamfilterd("block", "--list").out == "example.com\n"
    spamfilterd("undo")
    assert MaildirUser(tmp_path / "other/Maildir").where(marker("pills", 1)) == ["INBOX"]


def test_restoring_over_a_home_asks_and_keeps_its_config_and_later_rescues(taught, archive, maildir_user):
    configure(taught, "starter = false  # mine", main=maildir_user)
    spamfilterd("block", "example.com", home=taught)
    spamfilterd("backup", archive, home=taught)
    before, config = counts(taught), (taught / "config.toml").read_text()
    spamfilterd("block", "example.net", home=taught)
    maildir_user.deliver(raw := spam(1))
    spamfilterd("run", "--once", home=taught)
    spamfilterd("undo", "--ham", home=taught)
    assert "--yes" in spamfilterd("restore", archive, home=taught, code=1).err and counts(taught) != before
    with daemon_lock(Home(taught)):
        assert "stop it first" in spamfilterd("restore", "--yes", archive, home=taught, code=1).err
    assert "mail.sqlite.old" in spamfilterd("restore", "--yes", archive, home=taught).out
    assert counts(taught) == before and (taught / "config.toml").read_text() == config
    assert "example.net" in (taught / "rules.toml.old").read_text()
    assert "example.net" not in (taught / "rules.toml").read_text()
    with Store(Home(taught)) as store:
        assert store.deliveries.is_spared(identity(raw))


def test_a_damaged_database_is_never_backed_up_and_is_replaced_by_a_restore(taught, archive):
    spamfilterd("backup", archive, home=taught)
    before, saved = counts(taught), archive.read_bytes()
    (taught / "mail.sqlite").write_bytes(b"damaged " * 1000)
    assert "is damaged" in spamfilterd("backup", archive, home=taught, code=1).err and archive.read_bytes() == saved
    spamfilterd("restore", "--yes", archive, home=taught)
    assert counts(taught) == before and (taught / "mail.sqlite.old").read_bytes() == b"damaged " * 1000


def test_a_wrong_file_changes_nothing(taught, archive):
    spamfilterd("backup", archive, home=taught)
    whole, before = archive.read_bytes(), contents(taught)
    assert "is not a backup" in spamfilterd("backup", taught / "config.toml", home=taught, code=1).err
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"flipped" + whole[middle + 7 :]):
        archive.write_bytes(damaged)
        assert "is damaged" in spamfilterd("restore", "--yes", archive, home=taught, code=1).err
    assert {path: content for path, content in contents(taught).items() if path.suffix != ".lock"} == {
        path: content for path, content in before.items() if path.suffix != ".lock"
    }


def test_reset_asks_first_and_leaves_the_model_of_a_new_home(taught, tmp_path):
    before = counts(taught)
    assert "--yes" in spamfilterd("reset", home=taught, code=1).err
    for answer, code, expected in (("", 130, before), ("y", 0, {})):
        with Terminal("reset", "--home", taught) as terminal:
            terminal.answer("Forget what was learnt?", answer)
            assert "200 examples" in terminal.finish(code)
        assert counts(taught) == expected
    configure(tmp_path / "new")
    assert score(taught, spam(1)) == score(tmp_path / "new", spam(1))


def test_after_a_reset_folders_are_learnt_again_and_rescues_and_undo_stand(tmp_path, user):
    world = World(tmp_path / "home", user)
    world.lay_history(3)
    junked, rescued = (world.deliver(spam(number, text=f"{GTUBE} {number}")) for number in (1, 2))
    world.sync()
    world.drag(rescued, "INBOX")
    world.sync()
    spamfilterd("learn", "--spam", home=world.home.folder, stdin=ham(9))
    reset(world.home)
    assert not world.store.examples.counts() and world.verdict(rescued) == "ham"
    assert not world.sync(backlog=True)["dragged-to-junk"]
    assert world.store.examples.counts() == {Label.KEPT: 3, Label.FOUND_IN_JUNK: 3}
    spamfilterd("undo", home=world.home.folder)
    assert world.where(junked) == world.where(rescued) == ["INBOX"]
    world.close()


def test_a_running_daemon_follows_a_reset(taught, maildir_user):
    configure(taught, main=maildir_user)
    give_history(maildir_user, 3)
    with Daemon(taught) as daemon:
        daemon.wait_for("watching")
        spamfilterd("reset", "--yes", home=taught)
        maildir_user.deliver(message("garden", 1, text=GTUBE))
        daemon.wait_for("watching", 2)
        eventually(lambda: maildir_user.where(marker("garden", 1)) == ["Junk"])
    assert counts(taught) == {Label.KEPT: 3, Label.FOUND_IN_JUNK: 3}
