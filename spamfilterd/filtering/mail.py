"""One message as every entry point hands it on: its bytes, what a reader sees, and who it is."""

from typing import NamedTuple

from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message


class Mail(NamedTuple):
    raw: bytes
    message: Message
    identity: bytes

    @classmethod
    def read(cls, raw: bytes) -> Mail:
        return cls(raw, parse(raw), identity(raw))
