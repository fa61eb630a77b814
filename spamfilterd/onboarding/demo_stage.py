"""A scratch Maildir and home with the real daemon on them, and the hands of its user.

It raises UserError if the daemon ends, or does not do what is awaited. Everything is removed afterwards.
"""

import os
import subprocess
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.message.identity import identity
from spamfilterd.onboarding.user_service import daemon_command

BUNDLE = Path(__file__).with_name("demo_mail.tar.xz")
INBOX, JUNK = "", ".Junk"
PATIENCE = 120.0  # seconds; only a broken daemon takes this long
_SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "JOURNAL_STREAM")


def bundled_mail() -> dict[str, list[bytes]]:
    """By folder: history/ham, history/spam, new/ham and new/spam."""
    mail = defaultdict(list)
    with tarfile.open(BUNDLE) as tar:
        for member in tar:
            if file := tar.extractfile(member):
                mail[os.path.dirname(member.name)].append(file.read())
    return mail


class Stage:
    def __init__(self, folder: Path, patience: float = PATIENCE) -> None:
        self.home, self.maildir, self.patience = Home(folder), folder / "Maildir", patience
        self.delivered: list[bytes] = []
        self._log = folder / "daemon.log"
        self._daemon: subprocess.Popen[bytes] | None = None
        for place in (INBOX, JUNK):
            for part in ("tmp", "new", "cur"):
                (self.maildir / place / part).mkdir(parents=True)
        Path(self.home.config).write_text('[accounts.demo]\nmaildir = "Maildir"\n')

    def deliver(self, raw: bytes, place: str = INBOX, *, read: bool = False) -> None:
        if place == INBOX and not read:  # only mail that has just been received is junked
            raw = f"Received: by localhost; {formatdate()}\n".encode() + raw
        self.delivered.append(raw)
        draft = self.maildir / place / "tmp" / f"{len(self.delivered)}.demo"
        draft.write_bytes(raw)
        draft.rename(self.maildir / place / (f"cur/{draft.name}:2,S" if read else f"new/{draft.name}"))

    def drag(self, raw: bytes, target: str) -> None:
        path = next(path for path, held in self.files(JUNK if target == INBOX else INBOX) if held.endswith(raw))
        path.rename(self.maildir / target / "cur" / f"{identity(raw).hex()}.dragged:2,")

    def files(self, place: str) -> list[tuple[Path, bytes]]:
        while True:
            try:
                parts = (self.maildir / place / part for part in ("new", "cur"))
                return [(path, path.read_bytes()) for part in parts for path in part.iterdir()]
            except FileNotFoundError:
                self.check_daemon()  # it has just moved one, so look again

    def holds(self, place: str) -> list[bytes]:
        return [raw for _, raw in self.files(place)]

    def wait[Result](self, task: str, result: Callable[[], Result | None]) -> Result:
        deadline = time.monotonic() + self.patience
        while not (found := result()):
            self.check_daemon()
            if time.monotonic() > deadline:
                raise self.failure(f"the daemon did not {task}")
            time.sleep(0.03)
        return found

    def check_daemon(self) -> None:
        if self._daemon and self._daemon.poll() is not None:
            raise self.failure(f"the daemon ended with exit code {self._daemon.returncode}")

    def failure(self, what: str) -> UserError:
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return UserError(f"the demo failed: {what}; its log ends with: {last or 'nothing'}")

    @contextmanager
    def daemon(self, command: Sequence[str] = ()) -> Iterator[None]:
        environment = {name: value for name, value in os.environ.items() if name not in _SERVICE_VARIABLES}
        with self._log.open("wb") as log:
            self._daemon = daemon = subprocess.Popen(
                command or daemon_command(self.home), stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )
        try:
            yield
        finally:
            daemon.terminate()
            try:
                daemon.wait(15)
            finally:
                daemon.kill()


@contextmanager
def scratch_stage() -> Iterator[Stage]:
    # A socket's path has room for about a hundred bytes.
    parent = None if len(os.fsencode(tempfile.gettempdir())) < 60 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="spamfilterd-demo-", dir=parent) as folder:
        yield Stage(Path(folder))
