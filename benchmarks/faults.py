"""Delivers real mail to the daemon and corrects it, while processes, connections, the disk and UIDs fail.

    python -m benchmarks.faults [--messages N] [--faults N] [--daemons N] [KIND...]

Several daemons share the mailbox, each with a home of its own. It needs root, to mount a small disk that can fill up.
"""

import argparse
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.mailboxes import KINDS, contents, fingerprint, just_received, labelled_mail, mailbox
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity
from spamfilterd.store.deliveries import Stage
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, eventually, short_home, spamfilterd
from tests.support.mail import GTUBE
from tests.support.users import ImapUser, User

HISTORY = 1000
PROD_EVERY = 10.0  # seconds; a prod also ends an attempt that is under way
# Rescues are drawn from mail that always scores as spam, so only the record of the rescue keeps it out of Junk.
ALWAYS_SPAM = f"X-Test: {GTUBE}\n".encode()
LOCAL_FAULTS = {"kill -9": 14, "full disk": 4, "renumbering": 1}
SERVER_FAULTS = {"kill -9": 8, "cut connection": 5, "server restart": 3, "full disk": 3, "renumbering": 1}


@dataclass
class Installation:
    home: Path
    daemon: Daemon | None = None
    prodded_at: float = 0.0

    def start(self) -> None:
        if not self.daemon or self.daemon.process.poll() is not None:
            self.daemon = Daemon(self.home)
            self.daemon.wait_for("listening", seconds=600)

    def has_caught_up(self, latest: bytes) -> bool:
        """Whether it has finished its moves and dealt with the latest message."""
        assert self.daemon and self.daemon.process.poll() is None, "the daemon died by itself"
        with Store(Home(self.home), create=False) as store:
            health = store.accounts.health("main")
            stages = [each.state.stage for each in store.deliveries.of(identity(latest), Headers(latest).route())]
            if health.error and time.monotonic() > self.prodded_at + PROD_EVERY:
                self.prodded_at = time.monotonic()
                self.signal(signal.SIGHUP)  # rather than sit out its back-off
            idle = health.synced_at and not health.error and not store.journal.pending("main")
            return bool(idle and stages and Stage.NEW not in stages)

    def signal(self, number: int) -> None:
        assert self.daemon
        self.daemon.process.send_signal(number)


class Run:
    def __init__(self, user: User, homes: list[Path], disks: list[Path], seed: int) -> None:
        self.user, self.disks, self.chance = user, disks, random.Random(seed)
        self.installations = [Installation(home) for home in homes]
        self.sent: dict[bytes, str] = {}  # the flags of each message
        self.drags: dict[bytes, tuple[bytes, Label]] = {}
        self.faults: Counter[str] = Counter()
        self.interrupted_moves = 0
        self.latest = b""
        self.story: list[tuple[float, bytes, str, str]] = []  # each drag, with the fault before it

    def deliver(self, spam: bool, raw: bytes, *, history: bool) -> None:
        if not history:
            raw = ALWAYS_SPAM * (spam and self.chance.random() < 0.5) + just_received(raw)
        self.sent[fingerprint(raw)] = flags = "S" if history and not spam else ""
        self.latest = raw
        self.user.deliver(raw, "Junk" if history and spam else "INBOX", flags=flags, age=1e6 * history)

    def revive(self) -> None:
        """Returns when every daemon is at work, so that the next fault finds them there."""
        for each in self.installations:
            each.start()
        eventually(lambda: all(each.has_caught_up(self.latest) for each in self.installations), 600)

    def signal(self, number: int) -> None:
        for each in self.installations:
            each.signal(number)

    def round(self, mail: list[tuple[bool, bytes]]) -> None:
        odds = SERVER_FAULTS if isinstance(self.user, ImapUser) else LOCAL_FAULTS
        (fault,) = self.chance.choices(list(odds), list(odds.values()))
        self.faults[fault] += 1
        if fault == "renumbering":
            self.renew_download_budgets()
        with self.stores() as stores:  # opened first, since a held daemon may have the database locked
            # Held until the mail is in, so that the fault strikes while they work, and they race each other.
            self.signal(signal.SIGSTOP)
            for spam, raw in mail:
                self.deliver(spam, raw, history=False)
            self.strike(fault, stores)
            self.interrupted_moves += sum(len(store.journal.pending("main")) for store in stores)
            self.correct(stores, fault)
        self.revive()

    def renew_download_budgets(self) -> None:
        """A renumbered folder is read again, and twenty in one day would pause the daemon until the next."""
        with self.stores() as stores:
            for store in stores:
                store.db.execute("DELETE FROM meta WHERE name GLOB 'imap:*'")

    @contextmanager
    def stores(self) -> Iterator[list[Store]]:
        with ExitStack() as stack:
            yield [stack.enter_context(Store(Home(each.home), create=False)) for each in self.installations]

    def strike(self, fault: str, stores: list[Store]) -> None:
        if fault == "full disk":
            for disk in self.disks:
                with suppress(OSError), open(disk / "ballast", "wb", buffering=0) as ballast:
                    while True:
                        ballast.write(bytes(1 << 22))
        self.signal(signal.SIGCONT)
        aimed, deadline = self.chance.random() < 0.6, time.monotonic() + 0.8  # Dovecot tells of mail after 0.5 s
        moving: list[Installation] = []
        while aimed and time.monotonic() < deadline and not moving:
            time.sleep(0.0005)
            moving = [each for each, s in zip(self.installations, stores, strict=True) if s.journal.pending("main")]
        time.sleep(self.chance.uniform(0, 0.003 if aimed else 0.05))
        if fault == "kill -9":
            self.chance.choice(moving or self.installations).daemon.stop(signal.SIGKILL)
        elif fault == "cut connection":
            self.user.dovecot.cut_connections()
        elif fault == "server restart":
            self.user.dovecot.restart()
        elif fault == "renumbering":
            # On a Maildir this is a sync tool's doing, which does not race other programs for each file.
            self.signal(signal.SIGSTOP)
            self.user.renumber(self.chance.choice(["INBOX", "Junk"]))
            self.signal(signal.SIGCONT)
        else:
            time.sleep(0.2)
            for disk in self.disks:
                (disk / "ballast").unlink()

    def correct(self, stores: list[Store], fault: str) -> None:
        rescuing = self.chance.random() < 0.75
        source, target = ("Junk", self.chance.choice(["INBOX", "Archive"])) if rescuing else ("INBOX", "Junk")
        for handle, raw in _latest(self.user, source):
            name, who = fingerprint(raw), identity(raw)
            logs = ([(event.action, event.verdict) for event in store.events.about(who)] for store in stores)
            kept = all(log in ([("kept", "ham")], [("kept", "unsure")]) for log in logs)
            if name not in self.drags and (raw.startswith(ALWAYS_SPAM[:-1]) if rescuing else kept):
                if _drag(self.user, handle, source, target):
                    self.story.append((time.time(), who, target, fault))
                    self.drags[name] = (who, Label.RESCUED if rescuing else Label.MOVED_TO_JUNK)
                return

    def tell_story(self, who: bytes, stores: list[Store]) -> None:
        """Prints what happened to a message that has come to harm."""
        print(f"  {who.hex()}: {[line for line in self.story if line[1] == who]}")
        for number, store in enumerate(stores):
            print(f"    {number}: {[(event.at, event.action, event.rule) for event in store.events.about(who)]}")

    def damage(self) -> dict[str, int]:
        for each in self.installations:
            each.daemon.stop()
        for each in self.installations * 2:
            spamfilterd("run", "--once", home=each.home)
        found = contents(self.user)
        rescued = [name for name, (_, label) in self.drags.items() if label is Label.RESCUED]
        learnt = set()
        with self.stores() as stores:
            for store in stores:
                store.db.check()
                labels = store.examples.labels(store.examples.in_arrival_order().identities)
                learnt |= {(who, label) for who, label in labels.items() if label.certain}
            doubtful = {who for who, _ in learnt ^ set(self.drags.values())}
            doubtful |= {identity(held.raw) for held in self.user.messages() if len(found[fingerprint(held.raw)]) > 1}
            for who in doubtful:
                self.tell_story(who, stores)
        flags = [(flags, self.sent.get(name, flags)) for name, copies in found.items() for _, flags in copies]
        return {
            "lost": sum(name not in found for name in self.sent),
            "duplicated": sum(len(copies) > 1 for copies in found.values()),
            "altered": sum(name not in self.sent for name in found) + sum(now != then for now, then in flags),
            "marked read": sum("S" in now and "S" not in then for now, then in flags),
            "rescued and junked again": sum(folder == "Junk" for name in rescued for folder, _ in found.get(name, [])),
            "corrections forgotten": len(set(self.drags.values()) - learnt),
            "corrections invented": len(learnt - set(self.drags.values())),
        }


def _latest(user: User, folder: str) -> list[tuple[object, bytes]]:
    """A folder's last few arrivals, newest first."""
    if isinstance(user, ImapUser):
        client = user.client()
        count = client.select_folder(folder)[b"EXISTS"]
        fetched = client.fetch(client.search(f"{max(1, count - 10)}:*"), ["BODY.PEEK[]"])
        return [(uid, data[b"BODY[]"]) for uid, data in sorted(fetched.items(), reverse=True) if data.get(b"BODY[]")]
    latest = []
    for path in sorted(user.folder_path(folder).glob("new/*"), key=lambda path: path.name, reverse=True)[:10]:
        with suppress(FileNotFoundError):
            latest.append((path, path.read_bytes()))
    return latest


def _drag(user: User, handle: object, source: str, target: str) -> bool:
    """False if the daemon moved it first."""
    if isinstance(user, ImapUser):
        client = user.client()
        client._imap.untagged_responses.pop("COPYUID", None)
        client.move([handle], target)
        moved = "COPYUID" in client._imap.untagged_responses
        client.unselect_folder()
        return moved
    with suppress(FileNotFoundError):
        handle.rename(user.folder_path(target) / "cur" / f"{handle.name.partition(':')[0]}:2,")
        return True
    return False


def small_disk(stack: ExitStack, folder: Path) -> Path:
    owner = folder.stat()
    options = f"size=400m,uid={owner.st_uid},gid={owner.st_gid},mode=755"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
    stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return folder


def measure(kind: str, mail: list[tuple[bool, bytes]], faults: int, daemons: int, seed: int) -> bool:
    with ExitStack() as stack:
        home = small_disk(stack, stack.enter_context(short_home()))
        user = stack.enter_context(mailbox(kind, home))
        disks = [home, small_disk(stack, user.dovecot.root / "mail")] if isinstance(user, ImapUser) else [home]
        run = Run(user, [home / str(number) for number in range(daemons)], disks, seed)
        stack.callback(lambda: [each.daemon and each.daemon.stop(signal.SIGKILL) for each in run.installations])
        user.create_folder("Archive")
        for spam, raw in mail[:HISTORY]:
            run.deliver(spam, raw, history=True)
        for each in run.installations:
            configure(each.home, main=user)
        run.revive()
        later = mail[HISTORY:]
        for number in range(faults):
            run.round(later[number * len(later) // faults : (number + 1) * len(later) // faults])
        damage = run.damage()
    print(f"{kind}, {daemons} at once: {len(run.sent):,} messages, {len(run.drags)} corrections, {dict(run.faults)}")
    print(f"  {run.interrupted_moves} moves were under way when a fault struck")
    print("  " + ", ".join(f"{count} {what}" for what, count in damage.items()), flush=True)
    return not any(damage.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--daemons", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    distinct = {identity(raw): (spam, raw) for spam, raw in labelled_mail("driverdev")}
    mail = list(distinct.values())[: options.messages]
    results = [measure(kind, mail, options.faults, options.daemons, options.seed) for kind in options.kinds]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
