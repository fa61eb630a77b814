"""A read-only look at an account's folders. Whatever would stop the daemon raises MailboxError."""

from contextlib import closing
from typing import NamedTuple

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.connect import open_mailbox
from spamfilterd.mailboxes.interface import Folder
from spamfilterd.mailboxes.roles import watched


class Survey(NamedTuple):
    folders: list[Folder]
    watched: list[str]
    junk: str
    unsure: str | None

    def exists(self, name: str) -> bool:
        return any(folder.name == name for folder in self.folders)


def survey(account: Account) -> Survey:
    with closing(open_mailbox(account, read_only=True)) as mailbox:
        if reason := mailbox.cannot_move():
            raise MailboxError(reason)
        folders = mailbox.folders()
        junk, unsure = mailbox.junk_folder(create=False), mailbox.unsure_folder(create=False)
        found = Survey(folders, watched(folders, account.watch), junk, unsure)
    if not found.watched:
        raise MailboxError(f"no folder matches {', '.join(account.watch)}; add INBOX to `watch`")
    return found


def location(account: Account) -> str:
    return account.maildir or f"{account.user} at {account.host}"
