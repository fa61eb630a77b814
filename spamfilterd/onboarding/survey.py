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

    @property
    def junk_exists(self) -> bool:
        return any(folder.name == self.junk for folder in self.folders)


def survey(account: Account) -> Survey:
    with closing(open_mailbox(account, read_only=True)) as mailbox:
        if reason := mailbox.cannot_move():
            raise MailboxError(reason)
        folders = mailbox.folders()
        found = Survey(folders, watched(folders, account.watch), mailbox.junk_folder(create=False))
    if not found.watched:
        raise MailboxError(f"no folder matches {', '.join(account.watch)}; add INBOX to `watch`")
    return found


def location(account: Account) -> str:
    return account.maildir or f"{account.user} at {account.host}"
