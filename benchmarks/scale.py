"""The daemon on a huge inbox beside a small one: the cost of a new message, of a correction, and of idling.

python -m benchmarks.scale [KIND...]
"""

import os
import sys
import time
from pathlib import Path

from benchmarks.mailboxes import mailbox
from benchmarks.processes import cpu_seconds, resident_megabytes
from tests.support.cli import Daemon, configure, short_home
from tests.support.mail import ham, marker, spam
from tests.support.users import ImapUser, User

SMALL, HUGE = 2_000, 200_000
ARRIVALS, APART = 100, 0.3  # far enough apart that the reconciliations which follow them are counted
IDLE_SECONDS = 90
MONTH = 30 * 86400


def fill_inbox(user: User, count: int) -> None:
    """Straight onto the disk, since 200,000 APPENDs would take longer than the measurement."""
    user.deliver(ham(0), flags="S", age=MONTH)
    folder = (user.dovecot.maildir(user.name) if isinstance(user, ImapUser) else user.path) / "cur"
    owner, texts, then = folder.stat(), [ham(number, age=MONTH) for number in range(1, 200)], time.time() - MONTH
    for number in range(1, count):
        path = folder / f"{int(then) - number}.{number}.host:2,S"
        path.write_bytes(texts[number % len(texts)].replace(b"Message-ID: <", b"Message-ID: <%d." % number))
        os.chown(path, owner.st_uid, owner.st_gid)
        os.utime(path, (then - number, then - number))


def drag_to_junk(user: User, name: bytes) -> None:
    """The user's own search would read the whole inbox."""
    if isinstance(user, ImapUser):
        client = user.client()
        client.select_folder("INBOX")
        client.move(client.search("*"), "Junk")
    else:
        (path,) = [path for path in Path(user.path, "new").iterdir() if name in path.read_bytes()]
        path.rename(user.folder_path("Junk") / "cur" / f"{path.name}:2,")


def measure(kind: str, size: int) -> float:
    with short_home() as home, mailbox(kind, home) as user:
        fill_inbox(user, size)
        for number in range(200):
            user.deliver(spam(number, age=MONTH), "Junk", age=MONTH)
        configure(home, main=user)
        began = time.monotonic()
        with Daemon(home) as daemon:
            daemon.wait_for("watching", seconds=1800)
            first_run, pid = time.monotonic() - began, daemon.process.pid
            time.sleep(5)
            used = cpu_seconds(pid)
            for number in range(ARRIVALS):
                user.deliver((ham if number % 2 else spam)(10**6 + number))
                time.sleep(APART)
            daemon.wait_for("junked", ARRIVALS // 2)
            each = (cpu_seconds(pid) - used) / ARRIVALS

            time.sleep(2)  # a drag is a correction only if the daemon has seen the message in the inbox
            drag_to_junk(user, marker("work", 10**6 + ARRIVALS - 1))
            began = time.monotonic()
            daemon.wait_for("you moved to Junk")
            noticed = time.monotonic() - began
            time.sleep(5)
            used = cpu_seconds(pid)
            time.sleep(IDLE_SECONDS)
            idle = (cpu_seconds(pid) - used) / IDLE_SECONDS
            print(
                f"{kind}, {size:,} in the inbox: {each * 1000:.1f} ms of CPU a new message, a correction noticed in "
                f"{noticed:.1f} s, idle {idle:.3%} of a core in {resident_megabytes(pid):.0f} MB, "
                f"first run {first_run:.0f} s",
                flush=True,
            )
    return each


if __name__ == "__main__":
    for name in sys.argv[1:] or ("maildir", "dovecot"):
        small, huge = measure(name, SMALL), measure(name, HUGE)
        print(f"{name}: a new message costs {huge / small:.2f} times as much in the huge inbox")
