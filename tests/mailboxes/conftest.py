import contextlib

import msgspec
import pytest

from spamfilterd.mailboxes.connect import open_mailbox
from tests.support.scripted_imap import ScriptedImap


@pytest.fixture
def connect():
    """Opens an account, with some settings changed, until the test ends."""
    with contextlib.ExitStack() as stack:

        def opened(account, *, read_only=False, watch=False, ledger=None, **settings):
            mailbox = open_mailbox(
                msgspec.structs.replace(account, **settings), read_only=read_only, watch=watch, ledger=ledger
            )
            stack.callback(mailbox.close)
            return mailbox

        yield opened


@pytest.fixture
def serve():
    """Starts a scripted IMAP server, and checks at the end that it was sent nothing harmful."""
    servers = []
    with contextlib.ExitStack() as stack:

        def started(*arguments, **options):
            servers.append(stack.enter_context(contextlib.closing(ScriptedImap(*arguments, **options))))
            return servers[-1]

        yield started
    heard = [command for server in servers for command in server.heard]
    assert not {"EXPUNGE", "CLOSE", "UID EXPUNGE"}.intersection(heard)
    assert not [command for command in heard if len(command) > 950 or "RFC822" in command or "BODY[" in command]


@pytest.fixture
def mail():
    return lambda word: f"From: ann@example.org\r\nSubject: {word}\r\n\r\nAbout <{word}>.\r\n".encode()
