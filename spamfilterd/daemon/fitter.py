"""Runs full fits in a child process, so that the daemon never holds a fit's memory."""

import logging
import os
import subprocess
import sys
import threading

import msgspec

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.failures import describe
from spamfilterd.home import Home
from spamfilterd.sync.options import Stopped
from spamfilterd.training.refitting import Outcome, refit

log = logging.getLogger(__name__)


def log_outcome(outcome: Outcome, prefix: str = "") -> None:
    if outcome is Outcome.FITTED:
        log.info("%srefitted the model", prefix)
    elif outcome is Outcome.REFUSED:
        log.warning("%sa new fit junked wanted mail that it was tested on, so it was refused", prefix)


class Fitter:
    """Runs one fit at a time. After `stop`, the fit in progress and any later one raise Stopped."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def refit(self, home: Home, settings: Settings) -> Outcome:
        # -P: whatever lies in the working directory must not be imported.
        command = [sys.executable, "-P", "-m", __name__, home.data_folder]
        pipe = subprocess.PIPE
        with self._lock, subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as child:
            self._child = child
            if self._stopped:
                child.kill()
            output, errors = child.communicate(msgspec.json.encode(msgspec.structs.replace(settings, accounts={})))
        if self._stopped:
            raise Stopped
        if child.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {child.returncode}"
            raise UserError(f"the full fit failed: {cause}")
        return Outcome(output.decode())

    def stop(self) -> None:
        self._stopped = True
        if child := self._child:
            child.kill()


def _child_main() -> None:
    os.nice(10)
    home = Home(sys.argv[1])
    try:
        sys.stdout.write(refit(home, msgspec.json.decode(sys.stdin.buffer.read(), type=Settings)))
    except Exception as error:
        sys.exit(describe(error, home))


if __name__ == "__main__":
    _child_main()
