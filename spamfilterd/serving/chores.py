"""Work that no reply waits for, each kind on a thread of its own. A failure is logged, and stops no later work."""

import logging
import threading
import time
from collections.abc import Callable

from spamfilterd.daemon.protocol import Refusal
from spamfilterd.errors import UserError
from spamfilterd.sync.options import Stopped

log = logging.getLogger(__name__)


class Chore:
    """Does its work for one name at a time, in the order asked. Asking again for one that is waiting adds nothing."""

    def __init__(self, work: Callable[[str], None], delay: float = 0.0) -> None:
        """Each turn starts `delay` seconds late, so that a burst of requests takes one."""
        self._work, self._delay = work, delay
        self._waiting: dict[str, None] = {}
        self._changed = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def ask(self, name: str) -> None:
        with self._changed:
            self._waiting[name] = None
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            time.sleep(self._delay)
            with self._changed:
                del self._waiting[name := next(iter(self._waiting))]
            try:
                self._work(name)
            except Stopped:
                return
            except Refusal:
                continue  # it has been logged, or the home is only busy
            except Exception as error:
                log.error("%s: %s", name, error, exc_info=not isinstance(error, UserError))
