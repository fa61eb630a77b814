import contextlib

import msgspec
import pytest

from spamfilterd.mailboxes.connect import open_mailbox


@pytest.fixture
def connect():
    """Opens an account, with some settings changed, until the test ends."""
    with contextlib.ExitStack() as stack:

        def opened(account, *, read_only=False, watch=False, **settings):
            mailbox = open_mailbox(msgspec.structs.replace(account, **settings), read_only=read_only, watch=watch)
            stack.callback(mailbox.close)
            return mailbox

        yield opened


@pytest.fixture
def mail():
    return lambda word: f"From: ann@example.org\r\nSubject: {word}\r\n\r\nAbout <{word}>.\r\n".encode()
