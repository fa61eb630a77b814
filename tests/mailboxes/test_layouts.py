"""Which directories of a tree are the account's folders, and where a new one goes."""

import pytest

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError


def lay_out(top, directories):
    for directory in directories:
        for part in ("cur", "new", "tmp"):
            (top / directory / part).mkdir(parents=True, exist_ok=True)


@pytest.mark.parametrize(
    ("directories", "given", "folders", "junk"),
    [
        (["M", "M/.A.B", "M/.Entw&APw-rfe", "Neighbour"], "M", ["A/B", "Entwürfe"], "M/.Junk"),
        (["M", "M/A/B", "M/INBOX/Sub"], "M", ["A/B", "INBOX/Sub"], "M/Junk"),
        (["M/Inbox", "M/Inbox/Sub", "M/A/B", "M/Été"], "M", ["A/B", "INBOX/Sub", "Été"], "M/Junk"),
        (["M/INBOX", "M/A", "M/A/.B", "M/.notmuch/x"], "M/INBOX/", ["A", "A/B"], "M/Junk"),
        (["M/INBOX", "M/A", "M/work/INBOX", "M/work/Junk", "M/bob", "M/bob/.Trash"], "M/INBOX", ["A"], "M/Junk"),
        (["M/inbox", "M/inbox/.Sent", "M/bob"], "M/inbox", ["Sent"], "M/inbox/.Junk"),
        (["Inbox", "Spam"], "Inbox", [], "Inbox/.Junk"),
    ],
    ids=["Maildir++", "Dovecot fs", "mbsync", "legacy", "other accounts", "a root called inbox", "in the home"],
)
def test_layouts(private_home, connect, directories, given, folders, junk):
    lay_out(private_home, directories)
    mailbox = connect(Account(maildir=f"{private_home}/{given}"))
    assert [folder.name for folder in mailbox.folders()] == ["INBOX", *folders]
    assert mailbox.junk_folder(create=True) == "Junk"
    assert all((private_home / junk / part).is_dir() for part in ("cur", "new", "tmp"))
    assert sorted(folder.name for folder in mailbox.folders()) == sorted(["INBOX", "Junk", *folders])


def test_links_make_no_second_folder_and_are_watched(tmp_path, connect):
    lay_out(tmp_path, ["real", "real/.Spam"])
    (tmp_path / "real/.Junk").symlink_to(".Spam")
    (tmp_path / "real/loop").symlink_to(".")
    (tmp_path / "link").symlink_to("real")
    mailbox = connect(Account(maildir=str(tmp_path / "link")), watch=True)
    assert [folder.name for folder in mailbox.folders()] == ["INBOX", "Spam"]
    (tmp_path / "link/new/1").touch()
    assert mailbox.wait(30)


@pytest.mark.parametrize("junk", ["../Out", "a.b", "/abs", "inbox", "Trash", "a\nb"])
def test_a_bad_junk_setting_creates_nothing(maildir_user, connect, junk):
    with pytest.raises(MailboxError, match="`junk`"):
        connect(maildir_user.account, junk=junk).junk_folder(create=True)
    assert maildir_user.folders() == ["INBOX"]


def test_a_directory_that_is_no_maildir_is_refused(tmp_path, connect):
    with pytest.raises(MailboxError, match="is not a Maildir"):
        connect(Account(maildir=str(tmp_path)))
