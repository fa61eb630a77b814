"""Fails when a new Python or imapclient changes a private part that imap/internals.py relies on."""

import inspect
import re
from pathlib import Path

import pytest
from imapclient import IMAPClient

from spamfilterd.mailboxes.imap import internals, wire

CHANGED = "imaplib or imapclient has changed; mend spamfilterd/mailboxes/imap/internals.py"


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client(server):
    client = IMAPClient(*server.server_address, ssl=False, timeout=60)
    client.login("ann", "secret")
    yield client
    client.shutdown()


def test_every_private_part_still_exists(client):
    used = set(re.findall(r"self\._imap\.(\w+)", inspect.getsource(internals)))
    assert "_get_response" in used
    assert {name for name in used if not hasattr(getattr(client, "_imap", None), name)} == set(), CHANGED


def test_they_still_do_what_we_use_them_for(server, client):
    received, access = [], internals.Internals(client)
    access.take_over_stream(wire.Reader(client.socket(), received.append))
    server.script["NOOP"] = lambda peer, _: peer.say("* 1 FETCH (BODY[] {2}\r\nhi)") or "OK [COPYUID 7 1 2] done"
    access.run("NOOP", "\xe9")
    assert server.heard[-1] == "NOOP \xe9", CHANGED
    assert received, CHANGED
    assert access.take("FETCH") == [(b"1 (BODY[] {2}", b"hi"), b")"], CHANGED
    assert access.take("COPYUID") == [b"7 1 2"], CHANGED

    server.script["IDLE"] = lambda peer, _: peer.say("* 3 EXISTS")
    access.end_idle(access.start_idle())
    assert access.take_all()["EXISTS"] == [b"3"], CHANGED
    assert access.take_all() == {}, CHANGED


def test_no_other_file_uses_them():
    files = Path(internals.__file__).parents[2].rglob("*.py")
    assert [file.name for file in files if re.search(r"\._imap\b", file.read_text())] == ["internals.py"]
