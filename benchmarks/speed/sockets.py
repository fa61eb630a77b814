"""Eight clients at once, beside rspamd, in messages for each second of the server's CPU time."""

import runpy
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.corpora import corpus
from benchmarks.processes import cpu_seconds, descendants
from benchmarks.speed.bench import Bench, row
from tests.support.cli import Daemon

CLIENTS = 8
PEERS = Path(__file__).resolve().parents[3] / "shared" / "peers" / "replay.py"


def unlearnt_mail() -> list[bytes]:
    return [path.read_bytes() for _, path in corpus("driverdev")[-5000::5]]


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
    # In a network namespace that holds only loopback, so that rspamd can reach nothing.
    command = ["unshare", "--net", sys.executable, "-m", __name__]
    theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    result = f"{mine / theirs:.0f}x as many"
    row("socket, 8 clients", f"{mine:,.0f} a CPU second", f"rspamd {theirs:,.0f}", result, "10x", mine >= 10 * theirs)


def _rspamd_rate() -> float:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rspamd = runpy.run_path(str(PEERS))["Rspamd"](folder, stack)
        for spam, path in corpus("driverdev")[:5000:5]:
            rspamd.learn(path.read_bytes(), spam, 0.0)
        pool, mail = stack.enter_context(ThreadPoolExecutor(CLIENTS)), unlearnt_mail()
        list(pool.map(rspamd.score, mail))  # it compiles its expressions after starting
        servers = descendants()
        before = sum(map(cpu_seconds, servers))
        list(pool.map(rspamd.score, mail))
        return len(mail) / (sum(map(cpu_seconds, servers)) - before)


if __name__ == "__main__":
    print(_rspamd_rate())
