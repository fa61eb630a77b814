"""Claims under contention, servers that keep no keywords, and a Maildir's file of marks."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.imap import claims
from spamfilterd.mailboxes.interface import Marks
from spamfilterd.mailboxes.maildir import marks
from tests.support.cli import configure, spamfilterd
from tests.support.dovecot import Dovecot
from tests.support.users import ImapUser, User

ANN, BOB = "0000000a", "0000000b"


def race(user, connect, mail, count=30):
    """Two installations claim and move each message at the same moment."""
    user.create_folder("Junk")
    for number in range(count):
        user.deliver(mail(number))
    keys, start = connect(user.account).keys("INBOX"), threading.Barrier(2, timeout=60)

    def junk(mailbox, owner):
        won = []
        for key in keys:
            start.wait()
            claimed = mailbox.claim("INBOX", [key], owner)
            mailbox.move("INBOX", claimed, "Junk")
            won += claimed
        return won

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(junk, [connect(user.account), connect(user.account)], [ANN, BOB])
    assert not set(first) & set(second)
    assert len(user.messages("Junk")) == len(first + second) >= count - 1
    assert len(user.messages()) == count


def test_racing_installations_never_both_win(user_of_each_server, connect, mail):
    race(user_of_each_server, connect, mail)


def test_nor_do_they_in_a_maildir(maildir_user, connect, mail):
    race(maildir_user, connect, mail)


def test_a_race_without_move_duplicates_nothing(connect, mail):
    with Dovecot(capabilities="IMAP4rev1 UIDPLUS") as server:
        race(ImapUser(server), connect, mail)


@pytest.mark.parametrize(
    ("owner", "rival", "withdraws", "wins"), [(ANN, BOB, True, True), (ANN, BOB, False, False), (BOB, ANN, True, False)]
)
def test_only_the_lower_owner_waits_for_its_rival(serve, connect, mail, monkeypatch, owner, rival, withdraws, wins):
    monkeypatch.setattr(claims, "PATIENCE", 30 if withdraws else 0.05)
    server = serve()
    server.box("INBOX").add(mail("one"))
    [(_, keywords)] = server.contents("INBOX")

    def fetch(peer, arguments):
        peer.do_uid_fetch(arguments)
        if withdraws:
            keywords.discard(f"sfd-claim-{rival}")
        return "OK done"

    server.script["UID STORE"] = lambda *_: keywords.add(f"sfd-claim-{rival}")
    server.script["UID FETCH"] = fetch
    assert connect(server.account).claim("INBOX", ["7:1"], owner) == (["7:1"] if wins else [])
    assert (f"sfd-claim-{owner}" in keywords) == wins


@pytest.mark.parametrize("way", ["says so", "refuses", "forgets"])
def test_a_server_that_keeps_no_keywords_grants_every_claim(serve, connect, mail, way):
    server = serve()
    server.box("INBOX").add(mail("one"))
    if way == "says so":
        server.permanent_flags = r"\Seen \Deleted $MDNSent"
    server.script["UID STORE"] = lambda *_: "OK done" if way == "forgets" else "BAD Command Argument Error. 11"
    mailbox = connect(server.account)
    mailbox.mark("INBOX", ["7:1"], Marks.MOVED)
    assert mailbox.claim("INBOX", ["7:1"], ANN) == ["7:1"]
    assert mailbox.keeps_marks() == any("STORE" in command for command in server.heard) == (way != "says so")


def test_doctor_says_when_no_marks_are_kept(serve, tmp_path):
    server, user = serve(), User()
    server.permanent_flags, user.account = r"\Seen \Deleted", server.account
    configure(tmp_path, main=user)
    assert "keeps no keywords of ours" in spamfilterd("doctor", home=tmp_path).out


def test_marks_made_over_imap_show_in_the_servers_maildir(imap_user, dovecot, connect, mail):
    imap_user.deliver(mail("one"))
    remote = connect(imap_user.account)
    remote.claim("INBOX", remote.keys("INBOX"), ANN)
    local = connect(Account(maildir=str(dovecot.maildir(imap_user.name))))
    keys = local.keys("INBOX")
    assert [message.marks for message in local.fetch("INBOX", keys)] == [Marks.MOVED]
    assert local.claim("INBOX", keys, BOB) == []


def test_the_file_is_bounded_and_claims_evict_no_rescue(maildir_user, connect, mail, monkeypatch):
    monkeypatch.setattr(marks, "SIZE_LIMIT", 1000)
    maildir_user.deliver(mail("rescued"), "Archive")
    mailbox, reader = connect(maildir_user.account), connect(maildir_user.account)
    mailbox.mark("Archive", mailbox.keys("Archive"), Marks.MOVED)
    for number in range(40):
        maildir_user.deliver(mail(number))
        keys = mailbox.claim("INBOX", mailbox.keys("INBOX"), ANN)
        assert [message.marks for message in reader.fetch("INBOX", keys)] == [Marks.MOVED]
        assert (maildir_user.path / marks.FILE_NAME).stat().st_size <= 1000
        maildir_user.empty("INBOX")
    assert reader.claim("Archive", reader.keys("Archive"), ANN) == []


@pytest.mark.parametrize("limit", [100, 1000])
def test_a_full_disk_or_a_cut_line_damages_nothing(maildir_user, connect, mail, monkeypatch, limit):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for word in ("one", "two"):
        maildir_user.deliver(mail(word))
    mailbox, file = connect(maildir_user.account), maildir_user.path / marks.FILE_NAME
    keys = mailbox.keys("INBOX")
    mailbox.claim("INBOX", keys[:1], ANN)
    before = file.read_bytes()
    with monkeypatch.context() as full, pytest.raises(MailboxError, match="disk space"):
        full.setattr(marks, "SIZE_LIMIT", limit)
        full.setattr(os, "fsync", refuse)
        mailbox.claim("INBOX", keys, ANN)
    assert [path.read_bytes() for path in maildir_user.path.glob("spamfilterd*")] == [before]
    file.write_bytes(before + before[:20])
    assert mailbox.claim("INBOX", keys, BOB) == keys[1:]
    assert connect(maildir_user.account).claim("INBOX", keys, ANN) == keys[:1]
