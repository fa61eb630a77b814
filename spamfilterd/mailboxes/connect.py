"""Opens an account with the back end that fits it. A failure is a MailboxError naming cause and fix."""

from spamfilterd.config import Account
from spamfilterd.mailboxes.interface import Ledger, Mailbox
lazy from spamfilterd.mailboxes.imap.mailbox import ImapMailbox
lazy from spamfilterd.mailboxes.maildir.mailbox import MaildirMailbox


def open_mailbox(
    account: Account, *, read_only: bool = False, watch: bool = False, ledger: Ledger | None = None
) -> Mailbox:
    """One connection: after a MailboxError, close it and open another.

    `read_only` refuses every change. With `watch`, `wait` hears of changes at once; without, it polls.
    `ledger` keeps an IMAP account's downloads and refused logins from one connection to the next.
    """
    if account.maildir:
        return MaildirMailbox(account.maildir, account.junk, account.unsure, read_only=read_only, watch=watch)
    return ImapMailbox(account, read_only=read_only, watch=watch, ledger=ledger)
