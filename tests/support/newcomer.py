"""A person at a real terminal, and a stand-in for systemctl."""

import os
import pty
import select
import subprocess

from tests.support.cli import PROGRAM, environment, shows_a_fault
from tests.support.mail import ham, spam


class Terminal:
    """Runs spamfilterd with a pseudo-terminal as its controlling terminal."""

    def __init__(self, *arguments):
        self.screen, self._read_to = "", 0
        variables = environment(COLUMNS="500", LINES="50", TERM="dumb", NO_COLOR="1")
        self._master, terminal = pty.openpty()
        # pty.fork is unsafe once a test has started a thread.
        command = ["setsid", "--ctty", *PROGRAM, *map(str, arguments)]
        self._process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=variables)
        os.close(terminal)

    def _read(self):
        """False at the end. The limit only keeps a failing test from hanging."""
        assert select.select([self._master], [], [], 120)[0], self.screen
        try:
            piece = os.read(self._master, 65536)
        except OSError:
            return False
        self.screen += piece.decode(errors="replace").replace("\r", "")
        return bool(piece)

    def answer(self, question, text):
        """Waits for the whole prompt: a password typed before it would be echoed."""
        while question not in self.screen[self._read_to :] or not self.screen.endswith(": "):
            assert self._read(), f"it never asked {question!r}:\n{self.screen}"
        self._read_to = len(self.screen)
        self.type(text)

    def wait_for(self, text):
        while text not in self.screen:
            assert self._read(), f"it never said {text!r}:\n{self.screen}"

    def type(self, text):
        os.write(self._master, f"{text}\n".encode())

    def finish(self, code=0):
        while self._read():
            pass
        assert not shows_a_fault(self.screen) and self._process.wait() == code, self.screen
        return self.screen

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)


def fake_systemctl(folder, monkeypatch, script=""):
    """Puts it first on PATH, and returns the file that lists its calls."""
    program, calls = folder / "bin" / "systemctl", folder / "systemctl.calls"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho \"$*\" >> '{calls}'\n{script}\n")
    program.chmod(0o755)
    calls.touch()
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return calls


def give_history(user, count=40):
    month = 30 * 86400
    for number in range(count):
        user.deliver(ham(number, age=month - number), flags="S", age=month - number)
        user.deliver(spam(number, age=month - number), "Junk", age=month - number)


def contents(folder):
    """Every file's bytes, to see that nothing changed."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
