"""Every use of imapclient's and imaplib's private parts. Failures are theirs: OSError and IMAPClient.Error.

imapclient drops COPYUID, a refusal's text and notices that come beside IDLE's go-ahead, and imaplib's buffer hides
notices from poll(). tests/mailboxes/test_internals.py fails when a release changes what is used here.
"""

from collections.abc import Callable
from typing import Any

from imapclient import IMAPClient

from spamfilterd.mailboxes.imap.wire import Reader


class Internals:
    def __init__(self, client: IMAPClient) -> None:
        self._imap = client._imap
        self._imap.debug = 0  # or imapclient formats every message body for its debug log

    def authenticate(self, mechanism: str, answer: Callable[[bytes], bytes]) -> None:
        self._imap.authenticate(mechanism, answer)

    def take_over_stream(self, reader: Reader) -> None:
        """Reads through `reader` from now on, and sends text as Latin-1, so that folder names go back byte for byte."""
        self._imap.read, self._imap.readline = reader.read, reader.readline
        self._imap._encoding = "latin-1"

    def run(self, verb: str, *arguments: str) -> None:
        """Sends a command as it is given. NO raises, as BAD does, and leaves any untagged replies to be taken."""
        result, lines = self._imap.xatom(verb, *arguments)
        if result != "OK":
            raise IMAPClient.Error(lines[-1])

    def take(self, kind: str) -> list[Any]:
        """Removes and returns the untagged replies, or response codes, of that kind."""
        return [reply for reply in self._imap.untagged_responses.pop(kind, []) if reply]

    def take_all(self) -> dict[str, list[Any]]:
        """Empties the store of untagged replies, which would grow for ever. A BYE stays, to fail the next command."""
        replies: dict[str, list[Any]] = self._imap.untagged_responses
        self._imap.untagged_responses = {"BYE": replies["BYE"]} if "BYE" in replies else {}
        return replies

    def start_idle(self) -> bytes:
        """Returns the command's tag once the server has given the go-ahead."""
        tag: bytes = self._imap._command("IDLE")
        while self.read_reply():
            if self._imap.tagged_commands[tag]:
                raise IMAPClient.Error(self._imap.tagged_commands.pop(tag)[1][0])
        return tag

    def read_reply(self) -> bool:
        """Reads and stores one reply. False if it was a go-ahead."""
        reply = self._imap._get_response()
        self._imap._check_bye()
        return reply is not None

    def end_idle(self, tag: bytes) -> None:
        if self._imap.tagged_commands[tag] is None:  # some servers end it by themselves
            self._imap.send(b"DONE\r\n")
        self._imap._command_complete("IDLE", tag)
