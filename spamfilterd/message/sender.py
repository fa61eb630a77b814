"""The parts of a decoded From field. Never fails."""

import re
from typing import NamedTuple

_HOST = re.compile(r"[\w.-]*+")


class Sender(NamedTuple):
    name: str
    local: str
    host: str  # in lower case; empty if there is no address


def split_sender(field: str) -> Sender:
    before, at, after = field.rpartition("@")
    if not at:
        return Sender(field, "", "")
    name, _, local = before.rpartition("<" if "<" in before else " ")
    host = _HOST.match(after)
    return Sender(name.strip(), local, host[0].lower().strip(".") if host else "")
