"""Maildirs that real mbsync and offlineimap keep in step with Dovecot."""

from tests.support.sync_tools import Mbsync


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
