"""What an idle account costs, and how soon a change in it is noticed."""

import msgspec
import pytest

from spamfilterd.mailboxes.imap import polling
from spamfilterd.mailboxes.interface import Flags
from spamfilterd.store.database import MEMORY, Database

PASS = 20  # seconds


class Watcher:
    """Calls a mailbox as the daemon does, on a clock that it puts forward."""

    def __init__(self, server, connect, monkeypatch, watched=("INBOX",), **options):
        self.server, self.now, self.known, self.recent = server, 0.0, {}, []
        monkeypatch.setattr(polling, "monotonic", lambda: self.now)
        self.connect = lambda: connect(msgspec.structs.replace(server.account, watch=watched), watch=True, **options)
        self.mailbox = self.connect()
        self.passes(1)

    def passes(self, count):
        """Returns the folders where something new was found."""
        found = []
        for _ in range(count):
            for folder, _ in self.mailbox.folders():
                keys = self.mailbox.arrivals(folder) if folder in self.known else None
                keys = self.mailbox.keys(folder) if keys is None else keys
                if set(keys) - self.known.setdefault(folder, set()):
                    found.append(folder)
                self.known[folder].update(keys)
            self.flags = {
                name: self.mailbox.flags(name, sorted(self.known[name]), routine=True) for name in self.recent
            }
            self.mailbox.wait(0)
            self.now += PASS
        return found


@pytest.fixture(params=["LIST-STATUS", ""])
def account(request, serve, mail):
    def made(size):
        names = ["INBOX", "Junk", "Sent", "Trash", *(f"Folder {number:03}" for number in range(size - 4))]
        server = serve(f"IDLE MOVE UIDPLUS {request.param}", dict.fromkeys(names, ""))
        for box in server.boxes.values():
            box.add(mail("old"))
        return server

    return made


@pytest.mark.parametrize("size", [5, 30, 150])
def test_an_idle_account_costs_at_most_30_commands_a_minute(account, connect, monkeypatch, size):
    watcher = Watcher(account(size), connect, monkeypatch)
    watcher.recent = list(watcher.known)[:5]
    watcher.passes(3)
    for _ in range(12):
        watcher.server.heard.clear()
        assert watcher.passes(3) == []
        assert len([command for command in watcher.server.heard if command]) <= 30


def test_a_drag_into_or_out_of_junk_is_noticed_in_the_next_pass(account, connect, monkeypatch, mail):
    server = account(150)
    watcher, junk = Watcher(server, connect, monkeypatch), server.box("Junk")
    junk.next_uid += 10
    junk.add(mail("dragged in"))
    server.heard.clear()
    assert watcher.passes(1) == ["Junk"]
    assert len(server.heard) < 30  # a gap in the UIDs is no loss

    server.box("Folder 140").add(*junk.messages.pop(1))
    junk.add(mail("new spam, so that the count stays the same"))
    assert watcher.passes(1) == ["Folder 140", "Junk"]
    server.boxes["New"] = type(junk)()
    server.box("New").add(*junk.messages.popitem()[1])
    assert watcher.passes(1) == ["New"]


def test_every_folder_has_its_turn_and_a_watched_one_soon(account, connect, monkeypatch, mail):
    server = account(40)
    watcher = Watcher(server, connect, monkeypatch, watched=("INBOX", "Folder 020"))
    watcher.passes(6)
    for name in ("Folder 020", "Folder 035", "Trash"):
        server.box(name).add(mail("new"))
    found = watcher.passes(3)
    assert "Folder 020" in found
    assert sorted(found + watcher.passes(60)) == ["Folder 020", "Folder 035", "Trash"]


def test_a_new_connection_puts_off_quiet_folders_unless_junk_lost_a_message(account, connect, monkeypatch, request):
    server, ledger = account(150), Database(MEMORY)
    request.addfinalizer(ledger.close)
    watcher = Watcher(server, connect, monkeypatch, ledger=ledger)
    server.heard.clear()
    watcher.mailbox = watcher.connect()
    watcher.passes(1)
    assert len(server.heard) < 3 * polling.SMALL_ACCOUNT
    server.box("Folder 140").add(*server.box("Junk").messages.pop(1))
    watcher.mailbox = watcher.connect()
    assert watcher.passes(1) == ["Folder 140"]


def test_routine_flags_catch_up_and_others_are_fresh(account, connect, monkeypatch):
    watcher = Watcher(account(5), connect, monkeypatch)
    watcher.recent = ["Folder 000"]
    watcher.passes(3)
    watcher.server.contents("Folder 000")[0][1].add("\\Flagged")
    assert watcher.mailbox.flags("Folder 000", ["7:1"]) == {"7:1": Flags.FLAGGED}
    watcher.passes(4)
    assert watcher.flags == {"Folder 000": {"7:1": Flags.FLAGGED}}


def test_a_renumbering_that_makes_keys_go_missing_is_not_put_off(account, connect, monkeypatch):
    watcher = Watcher(account(150), connect, monkeypatch)
    watcher.passes(1)
    watcher.server.box("Folder 140").validity += 1
    assert watcher.mailbox.flags("Folder 140", ["7:1"]) == {}
    assert watcher.mailbox.arrivals("Folder 140") is None


def test_a_drag_out_of_unsure_is_noticed_in_the_next_pass(account, connect, monkeypatch):
    server = account(150)
    watcher = Watcher(server, connect, monkeypatch, unsure="Folder 100")
    server.heard.clear()
    watcher.passes(3)
    assert len([command for command in server.heard if command]) <= 30
    server.box("Folder 140").add(*server.box("Folder 100").messages.pop(1))
    assert watcher.passes(1) == ["Folder 140"]
