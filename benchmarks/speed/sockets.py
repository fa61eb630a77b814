"""Eight clients at once, beside rspamd, in messages for each second of the server's CPU time."""

import pickle
import runpy
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.processes import cpu_seconds, descendants
from benchmarks.speed.bench import Bench, row
from tests.support.cli import Daemon

Mail = list[tuple[bool, bytes]]

CLIENTS = 8
PEERS = Path(__file__).resolve().parents[3] / "shared" / "peers" / "replay.py"


@cache
def list_mail() -> tuple[Mail, Mail]:
    """Mail to learn, and mail to judge."""
    mail = corpus("driverdev")
    learnt, judged = ([(spam, path.read_bytes()) for spam, path in part] for part in (mail[:5000:5], mail[-5000::5]))
    return learnt, judged


def unlearnt_mail() -> list[bytes]:
    return [raw for _, raw in list_mail()[1]]


def check(path: Path, raw: bytes) -> None:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw))
        with client.makefile("rb") as reply:
            assert b"\r\nSpam: " in reply.read()


def beside_rspamd(bench: Bench) -> None:
    home, mail = bench.trained("driverdev")[0], unlearnt_mail() * 10
    with Daemon(home) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
        daemon.wait_for("listening")
        before = cpu_seconds(daemon.process.pid)
        list(pool.map(lambda raw: check(home / "spamd.sock", raw), mail))
        mine = len(mail) / (cpu_seconds(daemon.process.pid) - before)
    theirs = rspamd_rate(*list_mail())
    result = f"{mine / theirs:.0f}x as many"
    row("socket, 8 clients", f"{mine:,.0f} a CPU second", f"rspamd {theirs:,.0f}", result, "10x", mine >= 10 * theirs)


def rspamd_rate(learnt: Mail, judged: Mail) -> float:
    # In a network namespace that holds only loopback, so that rspamd can reach nothing.
    command = ["unshare", "--net", sys.executable, "-m", __name__]
    return float(
        subprocess.run(command, input=pickle.dumps((learnt, judged)), stdout=subprocess.PIPE, check=True).stdout
    )


def _rspamd_rate(learnt: Mail, judged: Mail) -> float:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rspamd = runpy.run_path(str(PEERS))["Rspamd"](folder, stack)
        for spam, raw in learnt:
            rspamd.learn(raw, spam, 0.0)
        pool, mail = stack.enter_context(ThreadPoolExecutor(CLIENTS)), [raw for _, raw in judged]
        list(pool.map(rspamd.score, mail))  # it compiles its expressions after starting
        servers = descendants()
        before = sum(map(cpu_seconds, servers))
        list(pool.map(rspamd.score, mail))
        return len(mail) / (sum(map(cpu_seconds, servers)) - before)


if __name__ == "__main__":
    print(_rspamd_rate(*pickle.load(sys.stdin.buffer)))
