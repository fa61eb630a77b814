"""File names, keywords, faults and events in a Maildir."""

import bz2
import errno
import gzip
import os
import shutil
import socket
import threading
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st
from watchdog.events import EventsLostEvent

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.mailboxes.maildir import changes, filenames, storage, watcher
from spamfilterd.message.limits import READ_LIMIT
from tests.support.users import ImapUser


@pytest.fixture
def user(maildir_user):
    maildir_user.create_folder("Junk")
    return maildir_user


def names_in(folder):
    return [f"{path.parent.name}/{path.name}" for path in folder.glob("[cn][ue][rw]/*")]


def junk_everything(mailbox):
    return mailbox.move("INBOX", mailbox.keys("INBOX"), mailbox.junk_folder(create=True))


@pytest.mark.parametrize(
    ("old", "ending"),
    [
        ("new/1.x.host,S=56,W=60", ",S=56,W=60"),
        ("new/1.x.host,U=3:2,", ":2,"),
        ("cur/1.x.host,U=3,FMD5=7e33429f656f1e6e9d79b29c3f82c57e,S=9:2,FS", ",S=9:2,FS"),
        ("cur/1.x.host,U=3;2,S", ";2,S"),
        ("cur/1.x.host:1,experimental", ":1,experimental"),
    ],
)
def test_a_moved_file_gets_a_fresh_name(user, connect, old, ending):
    (user.path / old).write_bytes(b"Subject: x\n\n")
    inode = (user.path / old).stat().st_ino
    junk_everything(connect(user.account))
    [new] = names_in(user.path / ".Junk")
    assert new.startswith(old[:4]) and new.endswith(ending)
    assert not any(part in new for part in ("1.x.host", "U=", "FMD5"))
    assert (user.path / ".Junk" / new).stat().st_ino == inode


def test_dovecot_sees_the_same_keywords_after_a_move(dovecot, connect, mail):
    owner = ImapUser(dovecot)
    owner.create_folder("Junk")
    client = owner.client()
    client.append("Junk", mail("there"), ["Later", "$Work"])
    client.append("INBOX", mail("moved"), ["\\Seen", "$Work", "Urgent"])
    client.select_folder("Junk")
    top = dovecot.maildir(owner.name)
    junk_everything(connect(Account(maildir=str(top))))
    client.noop()
    flags = [set(flags) - {b"\\Recent"} for flags in client.get_flags(client.search()).values()]
    assert flags == [{b"Later", b"$Work"}, {b"\\Seen", b"$Work", b"Urgent"}]
    connect(Account(maildir=str(top)), junk="Déchets/Neu").junk_folder(create=True)
    client.subscribe_folder("Junk")
    connect(Account(maildir=str(top)), junk="Déchets/Zwei").junk_folder(create=True)
    assert {name for _, _, name in client.list_sub_folders()} == {"Junk", "Déchets/Zwei"}
    assert client.append("Déchets/Neu", mail("the server may write here"))


def test_keywords_wait_for_the_lock_and_for_room(user, connect, monkeypatch):
    monkeypatch.setattr(storage, "LOCK_PATIENCE", 0.02)
    (user.path / "dovecot-keywords").write_text("1 Urgent\n")
    (user.path / "cur/1:2,Sab").write_bytes(b"Subject: x\n\n")
    table, lock = user.path / ".Junk/dovecot-keywords", user.path / ".Junk/dovecot-uidlist.lock"
    mailbox = connect(user.account)
    table.write_text("".join(f"{number} k{number}\n" for number in range(26)))
    assert junk_everything(mailbox) == {}
    table.write_text("1 Other\n")
    lock.write_text(f"{os.getpid()}:{socket.gethostname()}")
    with pytest.raises(MailboxError, match="lock"):
        junk_everything(mailbox)
    os.utime(lock, (0, 0))
    junk_everything(mailbox)
    assert names_in(user.path / ".Junk")[0].endswith(":2,Sac")
    assert table.read_text() == "1 Other\n2 Urgent\n"


@pytest.mark.parametrize("watch", [False, True])
def test_a_name_that_is_not_utf8_has_a_storable_key(user, connect, mail, watch):
    (user.path / "cur/2.hôte:2,S").write_bytes(mail("two"))
    mailbox = connect(user.account, watch=watch)
    known = mailbox.keys("INBOX")
    (user.path / os.fsdecode(b"cur/1.h\xf4te:2,S")).write_bytes(mail("one"))
    keys = sorted({*known, *(mailbox.arrivals("INBOX") or mailbox.keys("INBOX"))})
    assert keys == sorted(mailbox.newest("INBOX", keys, 2)) == ["1.h/f4te", "2.hôte"]
    assert [message.key for message in mailbox.fetch("INBOX", keys)] == mailbox.claim("INBOX", keys, "0" * 8) == keys
    assert mailbox.flags("INBOX", keys) == dict.fromkeys(keys, Flags.SEEN)
    assert list(mailbox.move("INBOX", keys, "Junk")) == keys


@given(st.binary().filter(lambda name: b"/" not in name))
def test_every_file_name_survives_being_stored(name):
    key = os.fsdecode(name)
    assert filenames.unescape(filenames.escape(key).encode().decode()) == key


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EXDEV, errno.EACCES])
def test_a_failed_rename_leaves_the_message(user, connect, mail, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    user.deliver(mail("one"))
    monkeypatch.setattr(os, "rename", refuse)
    with pytest.raises(MailboxError, match=os.strerror(code)):
        junk_everything(connect(user.account))
    assert user.where("<one>") == ["INBOX"]


def test_a_file_renamed_at_the_last_moment_moves_with_its_new_flags(user, connect, mail, monkeypatch):
    def read_it_first(*arguments):
        monkeypatch.undo()
        user.set_flags("<one>", "S")
        os.rename(*arguments)

    user.deliver(mail("one"))
    monkeypatch.setattr(os, "rename", read_it_first)
    junk_everything(connect(user.account))
    assert [(held.folder, held.flags) for held in user.messages()] == [("Junk", "S")]


def test_a_listing_that_misses_a_file_does_not_make_it_gone(user, connect, monkeypatch):
    (user.path / "cur/1:2,Sxyz").touch()
    mailbox = connect(user.account)
    listdir, misses = os.listdir, [[], []]
    monkeypatch.setattr(os, "listdir", lambda path: misses.pop() if misses else listdir(path))
    assert mailbox.flags("INBOX", ["1"]) == {"1": Flags.SEEN}


def test_compressed_mail_is_read_and_odd_files_are_left_out(user, connect, mail):
    new = user.path / "new"
    (new / "gzip").write_bytes(gzip.compress(mail("one")))
    (new / "bzip2").write_bytes(bz2.compress(mail("two")))
    (new / "bomb").write_bytes(gzip.compress(bytes(1 << 20)) * 5000)
    (new / "cut").write_bytes(gzip.compress(mail("one"))[:20])
    (new / "zstd").write_bytes(zstd.compress(mail("four")))
    (new / "zstd-bomb").write_bytes(zstd.compress(bytes(1 << 20)) * 5000)
    (new / "zstd-damaged").write_bytes(b"\x28\xb5\x2f\xfd....")
    (new / "lz4").write_bytes(b"Dovecot-LZ4....")
    (new / ".hidden").write_bytes(mail("three"))
    (new / "empty").touch()
    (new / "directory").mkdir()
    (new / "link").symlink_to("nowhere")
    os.mkfifo(new / "pipe")
    mailbox = connect(user.account)
    fetched = {message.key: message.raw for message in mailbox.fetch("INBOX", mailbox.keys("INBOX"))}
    bombs = dict.fromkeys(["bomb", "zstd-bomb"], bytes(READ_LIMIT))
    assert fetched == {"gzip": mail("one"), "bzip2": mail("two"), "zstd": mail("four"), **bombs}


def test_a_missing_maildir_is_not_an_empty_one(user, connect):
    mailbox = connect(user.account, watch=True)
    shutil.rmtree(user.path)
    for call in (
        lambda: mailbox.keys("INBOX"),
        mailbox.folders,
        lambda: mailbox.wait(0),
        lambda: connect(user.account),
    ):
        with pytest.raises(MailboxError, match="does not exist; set `maildir`"):
            call()


@pytest.fixture
def patient(monkeypatch):
    """So that a busy machine's late events are not taken for lost ones."""
    monkeypatch.setattr(changes, "EVENT_LAG", 1.0)


def test_a_few_keys_are_handled_without_listing(user, connect, mail, monkeypatch, patient):
    for name in ("cur/old:2,Sq", "cur/doomed:2,S"):
        (user.path / name).write_bytes(mail("old"))
    mailbox = connect(user.account, watch=True)
    mailbox.keys("INBOX")
    monkeypatch.delattr(os, "listdir")
    (user.path / "tmp/fresh").write_bytes(mail("new"))
    (user.path / "cur/doomed:2,S").unlink()
    os.link(user.path / "tmp/fresh", user.path / "new/fresh")
    assert mailbox.arrivals("INBOX") == ["fresh"]
    (user.path / "new/fresh").rename(user.path / "cur/fresh:2,Fz")
    assert mailbox.flags("INBOX", ["old", "fresh", "doomed"]) == {"old": Flags.SEEN, "fresh": Flags.FLAGGED}
    assert len(list(mailbox.fetch("INBOX", ["old", "fresh"]))) == 2
    moved = mailbox.move("INBOX", ["fresh"], "Junk")
    assert mailbox.flags("INBOX", ["fresh"]) == {}
    assert mailbox.flags("Junk", [moved["fresh"]]) == {moved["fresh"]: Flags.FLAGGED}


def test_a_key_is_never_gone_while_its_flags_keep_changing(user, connect):
    names = [user.path / f"cur/1:2,S{letter}" for letter in "abc"]
    names[0].touch()
    mailbox = connect(user.account, watch=True)
    mailbox.keys("INBOX")

    def flicker():
        for turn in range(300):
            names[turn % 3].rename(names[(turn + 1) % 3])

    client = threading.Thread(target=flicker)
    client.start()
    while client.is_alive():
        assert mailbox.flags("INBOX", ["1"]) == {"1": Flags.SEEN}


def test_doubt_about_events_asks_for_a_listing(user, connect, mail, monkeypatch):
    mailbox = connect(user.account, watch=True)
    mailbox.keys("INBOX")
    mailbox._watcher.dispatch(EventsLostEvent(str(user.path)))
    assert mailbox.arrivals("INBOX") is mailbox.arrivals("INBOX") is None

    mailbox.keys("INBOX")
    user.deliver(mail("one"))
    with monkeypatch.context() as later:
        later.setattr(changes, "RELIST_INTERVAL", 0)
        assert mailbox.arrivals("INBOX") is None

    mailbox.keys("INBOX")
    while mailbox.wait(0.05):
        pass
    monkeypatch.setattr(watcher.Watcher, "dispatch", lambda *_: None)  # as when another NFS client delivers
    user.deliver(mail("two"))
    assert mailbox.wait(0)
    assert mailbox.arrivals("INBOX") is None


def test_without_watching_a_coarse_mtime_is_not_trusted_until_it_is_old(user, connect):
    mailbox = connect(user.account)
    for seconds, expected in ((int((user.path / "new").stat().st_mtime) + 1, None), (1000, [])):
        for part in ("new", "cur"):
            os.utime(user.path / part, (seconds, seconds))
        mailbox.keys("INBOX")
        assert mailbox.arrivals("INBOX") == expected


@pytest.mark.parametrize("event", ["made", "renamed", "tree deleted", "tree moved aside"])
def test_watching_follows_folders(user, connect, mail, patient, event):
    mailbox = connect(user.account, watch=True)
    mailbox.keys("Junk")
    if event == "renamed":
        user.rename_folder("Junk", "Later")
    elif event == "tree deleted":
        shutil.rmtree(user.path)
    elif event == "tree moved aside":
        user.path.rename(user.path.with_name("Old"))
    user.create_folder("INBOX")
    user.create_folder("Later")
    while mailbox.wait(0.2):
        pass
    mailbox.keys("Later")
    user.deliver(mail("one"), "Later")
    assert len(mailbox.arrivals("Later")) == 1


def test_it_polls_when_inotify_is_used_up(user, connect, mail, monkeypatch, caplog):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "inotify instance limit reached")

    monkeypatch.setattr(watcher.Observer, "schedule", refuse)
    mailbox = connect(user.account, watch=True)
    os.utime(user.path / "new", (0, 0))
    mailbox.keys("INBOX")
    user.deliver(mail("one"))
    assert mailbox.wait(0)
    assert "fs.inotify" in caplog.text
