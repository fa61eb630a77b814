"""`spamfilterd serve`, as a real process."""

import grp
import itertools
import json
import os
import re
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from spamfilterd.home import Home
from spamfilterd.locks import locked
from spamfilterd.message.identity import identity
from spamfilterd.store.store import Store
from tests.support.cli import eventually, short_home, spamfilterd
from tests.support.mail import GTUBE, ham, message, near_copy, spam, write_folder
from tests.support.spamd import Server, ask
from tests.support.users import MaildirUser

OK = b"SPAMD/1.1 0 EX_OK"
LETTER = message("garden", 1)


@pytest.fixture
def folder():
    with short_home() as folder:
        yield folder


@pytest.fixture
def server(folder):
    with Server(folder, "--allow-tell") as server:
        yield server


def homes(server):
    return sorted(path.name for path in server.users.iterdir() if path.is_dir() and path.name[0] != ".")


def rule(action, domain):
    return f'[[rule]]\naction = "{action}"\ndomain = "{domain}.example.org"\n'


def teach_many(home, folder):
    for kind, make in (("ham", ham), ("spam", spam)):
        spamfilterd("learn", f"--{kind}", write_folder(folder / kind, map(make, range(30))), home=home)


def test_a_label_reaches_its_user_alone_and_makes_the_home(server):
    copy = near_copy(LETTER, 1)
    before = server.points("alice", copy)
    assert server.tell("alice", LETTER, "forget").startswith(OK) and before < 5 and not homes(server)
    spamc = ["spamc", "-x", "-U", server.socket, "-u", "Alice", "-L", "spam"]
    assert b"successfully" in subprocess.run(spamc, input=LETTER, capture_output=True, check=True).stdout
    assert server.points("ALICE", copy) >= 5 and homes(server) == ["alice"]
    assert [server.points(user, copy) for user in ("bob", None, "../users/alice", "alice/")] == [before] * 4
    assert server.tell(None, LETTER).startswith(b"SPAMD/1.0 67 TELL needs a User")
    assert b"DidRemove" in server.tell("alice", LETTER, "forget") and server.points("alice", copy) == before


def test_names_that_differ_in_their_last_byte_are_two_users(server):
    server.tell("voilà", LETTER)  # C3 A0 and C3 85, which end in white space when read as Latin-1
    assert server.points("VOILÀ", LETTER) >= 5 > server.points("voilÅ", LETTER)


def test_many_clients_at_once_each_get_what_the_commands_give_in_that_home(server, folder):
    teach_many(server.users / "taught", folder)
    server.tell("taught", message("sailing", 1))
    server.tell("told", LETTER)
    (server.users / "plain").mkdir()
    (server.users / "plain/config.toml").write_text("use_headers = false\nstarter = false\n")
    server.tell("plain", ham(1))
    probes = [ham(50), spam(50), near_copy(LETTER, 1), near_copy(message("sailing", 1), 1)]
    expected = {}
    for user in ("taught", "told", "plain", "new"):
        home = folder / "empty" if user == "new" else server.users / user
        for raw in probes:
            expected[user, raw] = float(re.search(r"score=(\S+)", spamfilterd("classify", home=home, stdin=raw).out)[1])
    with ThreadPoolExecutor(16) as pool:
        asked = list(expected) * 20
        assert list(pool.map(lambda each: server.points(*each), asked)) == [expected[each] for each in asked]
    assert len(set(expected.values())) > 10


def test_the_commands_work_on_a_users_home_and_the_sites_rules_lie_beneath(server):
    server.tell("alice", spam(1))
    home, sail = server.users / "alice", message("sailing", 1)
    (server.users / "rules.toml").write_text(rule("block", "garden") + rule("allow", "sailing"))
    for user in ("alice", "bob"):
        assert b"RULE_BLOCK" in server.check(user, LETTER) and b"RULE_ALLOW" in server.check(user, sail)
    assert "site: rule 1" in spamfilterd("explain", home=home, stdin=LETTER).out
    spamfilterd("allow", "garden.example.org", home=home)
    spamfilterd("block", "sailing.example.org", home=home)
    assert b"RULE_ALLOW" in server.check("alice", LETTER) and b"RULE_BLOCK" in server.check("alice", sail)
    assert b"RULE_BLOCK" in server.check("bob", LETTER)
    eventually(lambda: len(spamfilterd("log", "--json", home=home).out.splitlines()) == 5)
    assert f"is running, as process {server.process.pid}" in " ".join(spamfilterd("status", home=home).out.split())
    checks = " ".join(spamfilterd("doctor", home=home).out.split())
    assert "2 of the site's" in checks and checks.endswith("Nothing failed.")
    (home / "rules.toml").write_text("broken")
    assert b"RULE_ALLOW" in server.check("alice", LETTER) and "old settings stay in force" in server.log
    spamfilterd("block", "--list", home=server.users)


def test_the_sites_config_lies_beneath_each_users(server):
    for user in ("alice", "bob"):
        server.tell(user, spam(1))
    (server.users / "bob/config.toml").write_text("false_positive_cost = 50\n")
    before = [server.points(user, LETTER) for user in ("alice", "bob", "new")]
    (server.users / "config.toml").write_text("false_positive_cost = 5000\n")
    after = [server.points(user, LETTER) for user in ("alice", "bob", "new")]
    assert [round(old - new) for old, new in zip(before, after, strict=True)] == [5, 0, 5]


def test_a_fit_is_made_when_due_and_one_that_hangs_delays_no_verdict(server):
    server.tell("alice", ham(0), "ham")
    with locked(Home(server.users / "alice"), "fit"):
        for number in range(12):
            server.tell("alice", spam(number))
        server.tell("bob", LETTER)
        assert server.points("alice", near_copy(spam(1), 1)) >= 5 and server.points("bob", LETTER) >= 5
        assert not (server.users / "alice/fit.model").exists()
    server.wait_for("alice: refitted the model")
    assert server.points("alice", near_copy(spam(1), 1)) >= 5


def test_a_damaged_home_fails_its_user_alone_and_is_taken_up_once_mended(server, folder):
    for user in ("database", "config", "model"):
        teach_many(server.users / user, folder) if user == "model" else (server.users / user).mkdir()
    (server.users / "database/mail.sqlite").write_bytes(b"not a database" * 1000)
    (server.users / "config/config.toml").write_text("threshold = 7")
    (server.users / "model/fit.model").write_bytes(b"cut short")
    for user, cause in [("database", b"is damaged"), ("config", b"`threshold`")] * 2:
        assert (reply := server.check(user, LETTER)).startswith(b"SPAMD/1.0 70") and cause in reply
    assert server.log.count("is damaged (") == 1 and server.tell("database", LETTER).startswith(b"SPAMD/1.0 70")
    assert server.points("model", spam(77)) >= 5 > server.points("other", LETTER)
    for name in ("database/mail.sqlite", "config/config.toml"):
        (server.users / name).unlink()
        assert server.points(name.partition("/")[0], LETTER) < 5


def test_a_locked_home_delays_no_verdict_and_no_other_users_label_or_log(server):
    for user in ("alice", "bob"):
        server.tell(user, spam(1))

    def logged(user):
        with Store(Home(server.users / user), create=False) as store:
            return store.events.counts(0).get("checked")

    with closing(sqlite3.connect(server.users / "alice/mail.sqlite")) as other, ThreadPoolExecutor(4) as pool:
        other.execute("BEGIN IMMEDIATE")
        waiting = [pool.submit(server.tell, "alice", spam(number)) for number in range(2, 6)]
        assert server.points("alice", spam(1)) >= 5 and server.tell("bob", LETTER).startswith(OK)
        assert server.points("bob", LETTER) >= 5 and eventually(lambda: logged("bob"))
        eventually(lambda: sum(each.done() for each in waiting) == 3)
        other.rollback()
        assert sorted(each.result()[:12] for each in waiting) == [b"SPAMD/1.0 75"] * 3 + [OK[:12]]
    eventually(lambda: logged("alice"))


def test_a_home_can_be_restored_or_removed_while_it_is_served(server, folder):
    server.tell("alice", LETTER)
    home = server.users / "alice"
    spamfilterd("backup", folder / "backup", home=home)
    server.tell("alice", LETTER, "ham")
    assert server.points("alice", LETTER) < 5
    spamfilterd("restore", "--yes", folder / "backup", home=home)
    assert server.points("alice", LETTER) >= 5
    eventually(lambda: shutil.rmtree(home, ignore_errors=True) or not home.exists())
    assert server.points("alice", LETTER) < 5 and not homes(server)


def test_more_users_than_can_be_loaded_and_no_more_than_allowed(folder):
    with Server(folder, "--allow-tell", "--max-users", "30", files=1024) as server, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda number: server.tell(f"u{number}", message("garden", number)), range(34)))
        refused = [reply for reply in replies if not reply.startswith(OK)]
        assert refused == [b"SPAMD/1.0 73 No room for another user: --max-users is 30\r\n"] * 4
        asked = [(user, message("garden", int(user[1:]))) for user in homes(server)] * 3
        assert len(asked) == 90 and all(points >= 5 for points in pool.map(lambda each: server.points(*each), asked))
        assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)[0] == 1024
        eventually(lambda: len(os.listdir(f"/proc/{server.process.pid}/fd")) < 80)


def test_a_kill_loses_no_confirmed_label(server):
    confirmed, numbers = [], itertools.count()

    def tell():
        with suppress(OSError):
            while server.process.poll() is None:
                user, raw = f"u{(number := next(numbers)) % 5}", spam(number)
                if b"DidSet" in server.tell(user, raw):
                    confirmed.append((user, raw))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(8):
            pool.submit(tell)
        eventually(lambda: len(confirmed) > 40)
        server.stop(signal.SIGKILL)
    for user, raw in confirmed:
        with Store(Home(server.users / user)) as store:
            assert store.examples.label(identity(raw))
    with Server(server.users.parent) as again:
        assert b"USER_SAID_SPAM" in again.check(*confirmed[-1])


def test_by_default_only_the_owner_may_connect_and_nobody_may_teach(folder):
    with Server(folder) as server:
        assert [path.stat().st_mode & 0o777 for path in (server.users, server.socket)] == [0o700, 0o600]
        assert server.tell("alice", LETTER).startswith(b"SPAMD/1.0 77 TELL is off") and not homes(server)
        assert server.log.count("listening") == 1
        assert "already using" in spamfilterd("serve", "--users", server.users, code=1).err
        taken = spamfilterd("serve", "--users", folder / "other", "--socket", server.socket, code=1)
        assert "another program is listening" in taken.err and server.points("alice", LETTER) < 5
    assert not server.socket.exists()


def test_a_group_reaches_the_socket_and_no_home(folder):
    group = grp.getgrnam("mail") if os.getuid() == 0 else grp.getgrgid(os.getgid())
    with Server(folder, "--group", group.gr_name, "--allow-tell") as server:
        server.tell("alice", LETTER)
        found = [path.stat() for path in (server.users, server.socket, server.users / "alice")]
    assert [each.st_mode & 0o777 for each in found] == [0o710, 0o660, 0o700]
    assert found[0].st_gid == found[1].st_gid == group.gr_gid


def test_tcp_admits_the_listed_addresses_alone(folder):
    with Server(folder, "--listen", "127.0.0.1:0", "--allow-from", "127.0.0.2/31") as server:
        server.wait_for("port")
        address = ("127.0.0.1", int(re.search(r"port (\d+)", server.log)[1]))
        assert b"Spam: True" in ask(address, "CHECK", "alice", spam(1, text=GTUBE), source="127.0.0.3")
        with socket.create_connection(address, timeout=60) as client:
            assert client.recv(100).startswith(b"SPAMD/1.0 77 Your address is not allowed")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--listen", "0.0.0.0:0"], "name those that may connect"),
        (["--listen", "7830"], "is not HOST:PORT"),
        (["--listen", "127.0.0.1:0", "--allow-from", "10.0.0.1/8"], "has host bits set"),
        (["--allow-from", "127.0.0.1"], "needs --listen"),
        (["--group", "no-such-group"], "there is no group"),
        (["--socket", __file__], "is not a socket"),
    ],
)
def test_an_unsafe_or_mistaken_start_is_refused(folder, arguments, words):
    done = spamfilterd("serve", "--users", folder, *arguments, code=None)
    assert done.returncode and words in done.err


def test_each_maildir_teaches_its_user_and_is_left_as_it_is(folder):
    alice, bob = (MaildirUser(folder / "mail/example.org" / name / "Maildir") for name in ("Alice", "bob"))
    for user, wanted, unwanted in ((alice, "garden", "sailing"), (bob, "sailing", "garden")):
        user.create_folder("Junk")
        for number in range(30):
            user.deliver(message(wanted, number, age=1e6), "INBOX", flags="S", age=1e6)
            user.deliver(message(unwanted, number, age=1e6), "Junk", age=1e6)
        user.deliver(spam(1, text=GTUBE))
    MaildirUser(folder / "mail/example.org/broken/Maildir")
    (folder / "users/broken@example.org").mkdir(parents=True)
    (folder / "users/broken@example.org/config.toml").write_text("broken")
    before = sorted((folder / "mail").rglob("*"))
    with Server(folder, "--maildir", folder / "mail/%d/%n/Maildir") as server:
        server.wait_for("read the Maildirs")
        assert sorted((folder / "mail").rglob("*")) == before and "is not valid TOML" in server.log
        probe = message("sailing", 99)
        assert server.points("alice@example.org", probe) > 5 + server.points("bob@example.org", probe)
        alice.drag(b"<garden-3@", "Junk")
        server.process.send_signal(signal.SIGHUP)
        server.wait_for("read the Maildirs", 2)
        (dragged,) = (held.raw for held in alice.messages("Junk") if b"<garden-3@" in held.raw)
        assert b"USER_SAID_SPAM" in server.check("alice@example.org", dragged)
        status = json.loads(spamfilterd("status", "--json", home=server.users / "alice@example.org").out)
        assert (status["model"]["ham"], status["model"]["spam"], status["accounts"][0]["state"]) == (29, 31, "ok")
