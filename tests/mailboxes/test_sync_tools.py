"""Maildirs that real mbsync and offlineimap keep in step with Dovecot."""

import pytest

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.maildir.sync_tools import SYNCED_FILE
from tests.support.cli import spamfilterd
from tests.support.sync_tools import Mbsync, Offlineimap
from tests.support.users import MaildirUser


def junk_everything(mailbox):
    return mailbox.move("INBOX", mailbox.keys("INBOX"), mailbox.junk_folder(create=True))


def test_mbsync_carries_a_move_to_the_server_and_a_large_original_survives(imap_user, connect, mail, tmp_path):
    large = mail("large") + b"0123456789\r\n" * 20_000
    imap_user.create_folder("Junk")
    imap_user.deliver(large)
    imap_user.deliver(mail("spam"), flags="S")
    mbsync = Mbsync(imap_user, tmp_path, near="MaxSize 100k")
    mbsync.run()
    mailbox = connect(mbsync.account)
    assert len(junk_everything(mailbox)) == 1
    [placeholder] = mailbox.fetch("INBOX", mailbox.keys("INBOX"))
    assert placeholder.placeholder and placeholder.synced

    [file] = mbsync.path.glob("INBOX/new/*")
    file.rename(mbsync.path / "INBOX/cur" / f"{file.name}F")
    mbsync.run()
    assert [(held.folder, held.raw) for held in imap_user.messages("INBOX")] == [("INBOX", large)]
    assert imap_user.where("<spam>") == ["Junk"]
    [real] = mailbox.fetch("INBOX", mailbox.keys("INBOX"))
    assert real.key != placeholder.key and not real.placeholder and b"<large>" in real.raw


# Each makes a tool that syncs Spam, and would not bring a local Junk to the server.
NO_JUNK = "folderfilter = lambda name: name != 'Junk'"
FOUND_RECORDS = {
    "Create Near": lambda user, home: Mbsync(user, home),
    "central state": lambda user, home: Mbsync(user, home, "Patterns *\nCreate Near"),
    "Patterns": lambda user, home: Mbsync(user, home, "Patterns * !Junk\nCreate Both\nSyncState *"),
    "folderfilter": lambda user, home: Offlineimap(user, home, remote=NO_JUNK),
    "metadata": lambda user, home: Offlineimap(user, home, "metadata = ~/state", NO_JUNK),
}
HIDDEN_RECORDS = {
    "mbsync": lambda user, place: Mbsync(user, place, f"Patterns *\nCreate Near\nSyncState {place}/state/"),
    "offlineimap": lambda user, place: Offlineimap(user, place, f"metadata = {place}/state", NO_JUNK),
}


@pytest.mark.parametrize("kind", FOUND_RECORDS)
def test_spam_goes_only_to_a_folder_that_reaches_the_server(imap_user, connect, mail, private_home, kind):
    imap_user.deliver(mail("spam"))
    tool = FOUND_RECORDS[kind](imap_user, private_home)
    tool.run()
    mailbox = connect(tool.account)
    with pytest.raises(MailboxError, match="create it on the server"):
        junk_everything(mailbox)
    assert not (tool.path / "Junk").exists()

    MaildirUser(tool.path / "Junk")
    tool.run(check=False)
    assert "is not known to sync" in mailbox.cannot_move()
    with pytest.raises(MailboxError, match="is not known to sync"):
        junk_everything(mailbox)

    imap_user.create_folder("Spam")
    tool.run(check=False)
    assert mailbox.cannot_move() is None
    assert '"Unsure"' in connect(tool.account, unsure="Unsure").cannot_move()
    with pytest.raises(MailboxError, match="create it on the server"):
        connect(tool.account, unsure="Unsure").unsure_folder(create=True)
    assert len(junk_everything(mailbox)) == 1
    tool.run(check=False)
    assert imap_user.where("<spam>") == ["Spam"]


@pytest.mark.parametrize("kind", HIDDEN_RECORDS)
def test_without_its_records_mail_from_the_tool_proves_a_folder_for_good(imap_user, connect, mail, tmp_path, kind):
    imap_user.deliver(mail("new"))
    imap_user.create_folder("Spam")
    tool = HIDDEN_RECORDS[kind](imap_user, tmp_path)
    tool.run()
    assert SYNCED_FILE in connect(tool.account).cannot_move()
    imap_user.deliver(mail("old"), "Spam")
    tool.run()
    assert connect(tool.account, read_only=True).cannot_move() is None
    assert not (tool.path / "Spam" / SYNCED_FILE).exists()
    assert connect(tool.account).cannot_move() is None
    imap_user.empty("Spam")
    tool.run()
    assert len(junk_everything(connect(tool.account))) == 1


def test_doctor_and_status_say_what_to_do(imap_user, mail, tmp_path):
    imap_user.deliver(mail("one"))
    mbsync = Mbsync(imap_user, tmp_path)
    mbsync.run()
    home = tmp_path / "home"
    home.mkdir()
    (home / "config.toml").write_text(f'[accounts.main]\nmaildir = "{mbsync.path}"\n')
    for command in (["doctor"], ["run", "--once"], ["status"]):
        done = spamfilterd(*command, home=home, code=None)
        assert "create it on the server" in " ".join((done.out + done.err).split())
        assert done.returncode or command == ["status"]
