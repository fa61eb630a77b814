"""The program's start. One message to `classify` or `learn` goes to the running daemon, without click or NumPy.

Whatever fails, a message that was piped in to be tagged comes out again.
"""

import _socket  # `socket` would add half again to the start-up time
import gc
import io
import os
import sys

from spamfilterd import __version__
from spamfilterd.home import Home
from spamfilterd.resumed import Resumed
lazy from spamfilterd.cli.main import run
lazy from spamfilterd.cli.standalone import check, tag
lazy from spamfilterd.filtering.failures import describe

CHECK_CODES = {"spam": 0, "ham": 1, "unsure": 2}
CHECK_FAILED = 3
DAEMON_SECONDS = 3.0
LONGEST_CORRECTION = 1 << 20  # bytes. Longer input may be a whole mbox, which is not held in memory.


def main() -> None:
    os.umask(0o077)
    # Our products are too small for BLAS threads, which cost start-up time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and batches make many objects and no cycles, so the usual threshold would mean searching for nothing.
    gc.set_threshold(50_000)
    words, folder = _without_home(sys.argv[1:])
    checking = words == ["classify", "--check"]
    if (checking or (words == ["classify"] and not os.isatty(1))) and not os.isatty(0):
        code = classify_stdin(Home(folder), checking=checking)
        sys.stderr.flush()
        os._exit(code)  # skips a tenth of the run that would go to unloading modules
    if words[:2] in (["learn", "--spam"], ["learn", "--ham"]) and _learn_by_daemon(
        Home(folder), words[1][2:], words[2:]
    ):
        os._exit(0)
    run()


def _without_home(words: list[str]) -> tuple[list[str], str | None]:
    for index, word in enumerate(words):
        if word.startswith("--home="):
            return words[:index] + words[index + 1 :], word.removeprefix("--home=")
        if word == "--home" and index + 1 < len(words):
            return words[:index] + words[index + 2 :], words[index + 1]
    return words, None


def classify_stdin(home: Home, *, checking: bool) -> int:
    """The exit code."""
    try:
        raw = sys.stdin.buffer.read()
        return _check(home, raw) if checking else _pass_through(home, raw)
    except Exception as error:
        # Without `checking`, only reading or writing gets here, and procmail must know to keep its own copy.
        _complain(error, home)
        return CHECK_FAILED


def _check(home: Home, raw: bytes) -> int:
    line = answer[0] if (answer := _ask_daemon(home, "CHECK", raw)) else check(home, raw)
    _write(f"{line}\n".encode())
    return CHECK_CODES[line.split()[0]]


def _pass_through(home: Home, raw: bytes) -> int:
    if answer := _ask_daemon(home, "PROCESS", raw):
        _write(answer[1])
        return 0
    try:
        output, afterwards = tag(home, raw)
    except Exception as error:
        _write(raw)
        _complain(error, home, "; the message passed through unchanged")
        return 0
    _write(output)
    try:
        afterwards()
    except Exception as error:
        _complain(error, home)
    return 0


def _learn_by_daemon(home: Home, kind: str, paths: list[str]) -> bool:
    """Whether the daemon has learnt the one message on stdin or at the path. If not, stdin can be read afresh."""
    try:
        if not os.path.exists(home.socket):
            return False
        if not paths and not os.isatty(0):
            raw = _peek_at_stdin()
        elif len(paths) == 1 and not paths[0].startswith(("-", "/dev/")) and os.path.isfile(paths[0]):
            with open(paths[0], "rb") as file:
                raw = file.read(LONGEST_CORRECTION)
        else:
            return False
    except OSError:
        return False
    asked = f"Message-class: {kind}\r\nSet: local\r\n"
    if not 0 < len(raw) < LONGEST_CORRECTION or not (reply := _exchange(home, "TELL", raw, asked)):
        return False
    is_news = "DidSet" in reply[0]
    done = f"Learnt 1 message as {kind}.\n" if is_news else f"Learnt 0 messages as {kind}; 1 had that label already.\n"
    _write(done.encode())
    return True


def _peek_at_stdin() -> bytes:
    """Its first LONGEST_CORRECTION bytes, which `sys.stdin` will give again."""
    start = b""
    while len(start) < LONGEST_CORRECTION and (more := os.read(0, LONGEST_CORRECTION - len(start))):
        start += more
    sys.stdin = io.TextIOWrapper(io.BufferedReader(Resumed(start, 0)))
    return start


def _ask_daemon(home: Home, verb: str, raw: bytes) -> tuple[str, bytes] | None:
    """The line of `--check` and the tagged message, or None unless a whole answer came in time."""
    headers, body = _exchange(home, verb, raw) or ({}, b"")
    whole = verb == "CHECK" or headers.get("Content-length") == str(len(body))
    return (headers["Verdict"], body) if whole and "Verdict" in headers else None


def _exchange(home: Home, verb: str, raw: bytes, fields: str = "") -> tuple[dict[str, str], bytes] | None:
    """The header fields and the body of the daemon's reply, or None if it did not succeed in time."""
    request = f"{verb} SPAMC/1.5\r\nContent-length: {len(raw)}\r\nSpamfilterd: {__version__}\r\n{fields}\r\n"
    daemon, pieces = _socket.socket(_socket.AF_UNIX), []
    try:
        daemon.settimeout(DAEMON_SECONDS)
        daemon.connect(home.socket)
        daemon.sendall(request.encode())
        daemon.sendall(raw)
        while piece := daemon.recv(1 << 18):
            pieces.append(piece)
    except OSError:
        return None
    finally:
        daemon.close()
    head, ended, body = b"".join(pieces).partition(b"\r\n\r\n")
    status, *lines = head.decode("latin-1").split("\r\n")
    headers = dict(line.partition(": ")[::2] for line in lines)
    return (headers, body) if ended and status.endswith(" 0 EX_OK") else None


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _complain(error: Exception, home: Home, consequence: str = "") -> None:
    try:
        text = describe(error, home)
    except ImportError:  # a broken installation is one of the things to complain of
        text = repr(error)
    print(f"spamfilterd: {text}{consequence}", file=sys.stderr)
