"""Runs the real program, as a user does."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PROGRAM = [str(Path(sys.executable).with_name("spamfilterd"))]


def environment(home=None, **extra):
    return os.environ | ({"SPAMFILTERD_HOME": str(home)} if home else {}) | extra


def shows_a_fault(output):
    """A traceback, or a warning that a finalizer raised, which has none."""
    return "Traceback" in output or "Exception ignored" in output


def spamfilterd(*arguments, home=None, stdin=b"", code=0, **variables):
    """The finished process, with `.out` and `.err` as text. `code` is the exit code to expect, or None for any."""
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=environment(home, **variables),
        timeout=300,
    )
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert not shows_a_fault(done.err), done.err
    assert code is None or done.returncode == code, (done.returncode, done.out, done.err)
    return done


@contextmanager
def short_home():
    """A home whose socket path fits the system's limit, as pytest's own folders may not."""
    with tempfile.TemporaryDirectory(prefix="sf") as folder:
        yield Path(folder)


def configure(home, settings="starter = false", **users):
    """Writes a config with an account for each user."""
    tables = "".join(f"\n[accounts.{name}]\n{user.config_table()}\n" for name, user in users.items())
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text(f"{settings}\n{tables}")


def eventually(condition, seconds=90):
    """The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Daemon:
    """`spamfilterd run`, stopped with SIGTERM at the end of the block. `files` limits how many it may open."""

    def __init__(self, home, *arguments, command="run", files=None, **variables):
        with tempfile.NamedTemporaryFile(dir=home, prefix="daemon-", suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            line = [*(["prlimit", f"--nofile={files}"] if files else []), *PROGRAM, command, *arguments]
            self.process = subprocess.Popen(
                line, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment(home, **variables)
            )

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, text, count=1, seconds=90):
        """It logs "listening" when the socket is up, and "watching" for each account that has caught up."""
        eventually(lambda: self.log.count(text) >= count or self.process.poll() is not None, seconds)
        assert self.log.count(text) >= count, self.log

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            code = self.stop(signal.SIGKILL if failure else signal.SIGTERM)
            assert failure or (code == 0 and not shows_a_fault(self.log)), self.log
        if failure:
            print(self.log)
