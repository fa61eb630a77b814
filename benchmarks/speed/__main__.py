"""python -m benchmarks.speed [ROW...]"""

import sys
import tempfile
from pathlib import Path

from benchmarks.speed import bulk, commands, mailbox, memory, single, site, sockets
from benchmarks.speed.bench import Bench

ROWS = {
    "bulk": bulk.classifying,
    "single": single.one_message,
    "socket": sockets.beside_rspamd,
    "site": site.many_users,
    "learn": bulk.learning,
    "correction": single.correction_by_daemon,
    "stored": single.one_correction,
    "backlog": mailbox.backlog,
    "latency": mailbox.latency,
    "memory": memory.measure,
    "replays": commands.beside_release,
    "commands": commands.small_and_large,
}

if unknown := set(sys.argv[1:]) - set(ROWS):
    sys.exit(f"no row named {', '.join(unknown)}; there are {', '.join(ROWS)}")
with tempfile.TemporaryDirectory(prefix="sf") as scratch:
    bench = Bench(Path(scratch))
    print("| Work | Ours | Beside | Result | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or ROWS:
        ROWS[name](bench)
