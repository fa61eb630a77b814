"""The daemon: a worker for each account, the socket, and the chores, until SIGTERM or SIGINT.

Edits of the config and rules apply by themselves, and at once on SIGHUP. A bad one is logged and changes nothing.
"""

import dataclasses
import logging
import os
import signal
import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress

from spamfilterd.daemon.answering import HomeAnswerer
from spamfilterd.daemon.edits import EditWatcher
from spamfilterd.daemon.fitter import Fitter, log_outcome
from spamfilterd.daemon.listeners import unix_listener
from spamfilterd.daemon.notify import send_due_notices
from spamfilterd.daemon.process import Signals, give_memory_back, keep_threads_small
from spamfilterd.daemon.server import SpamdServer
from spamfilterd.daemon.systemd import SystemdNotifier
from spamfilterd.daemon.worker import Worker
from spamfilterd.errors import UserError
from spamfilterd.filtering.event_text import describe_removal
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.message.parse import parse
from spamfilterd.store.store import Store
from spamfilterd.sync.options import Options, Stopped
from spamfilterd.sync.registry import drop_removed

log = logging.getLogger(__name__)

LOOK_EVERY = 0.25  # seconds between looks at the config files and the threads
CHORES_EVERY = 2.0
NOTICES_EVERY = 600.0
AFTER_A_FAILED_CHORE = 120.0
# A thread that is silent for this long stops the watchdog's pings, and systemd restarts us.
WORKER_STUCK_AFTER = 1800.0
STOP_WITHIN = 8.0
REPLACE_WITHIN = 1.0  # an edit often mends a wrong host, on which the old worker is hanging

# Scoring this loads the model, the HTML reader and the lists of domains, so that the first real message need not wait.
_WARM_UP = b'From: a@example.org\nContent-Type: text/html\n\n<p style="color: navy">Hello'


def _stop(workers: Collection[Worker], seconds: float) -> None:
    """Stops the workers. One that is stuck on the network is left behind, which the journal makes safe."""
    deadline = time.monotonic() + seconds
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join(max(0.0, deadline - time.monotonic()))


def _is_blank(path: str) -> bool:
    return not os.path.exists(path) or not os.path.getsize(path)


class Service:
    """Starts, watches and stops the daemon's threads. The caller holds the daemon's lock."""

    def __init__(self, home: Home, options: Options) -> None:
        self.home, self.options = home, options
        self._fitter = Fitter()
        self._systemd = SystemdNotifier(os.environ)
        self._edits = EditWatcher(home)
        self._filter = Filter(home, refit=self._fitter.refit)
        self._workers: list[Worker] = []
        self._server: SpamdServer | None = None
        self._stuck: list[str] = []
        self._stopping = threading.Event()

    def run(self) -> None:
        keep_threads_small()
        signals = Signals()
        chores = threading.Thread(target=self._do_chores, daemon=True)
        with ExitStack() as stack:
            if not self.options.dry_run:
                self._serve_socket(stack)
            self._match_workers_to_accounts(self.options)
            chores.start()
            self._systemd.send("READY=1")
            self._wait_for_stop(signals)
            self._systemd.send("STOPPING=1")
            self._stopping.set()
            self._fitter.stop()
            _stop(self._workers, STOP_WITHIN)
            chores.join(CHORES_EVERY)
        # A thread that was left behind may be in the middle of a query.
        if threading.active_count() == 1:
            self._filter.close()
        log.info("stopped")

    def _serve_socket(self, stack: ExitStack) -> None:
        try:
            listener = stack.enter_context(unix_listener(self.home.socket))
        except UserError as error:
            if not self._filter.settings.accounts:
                raise
            log.warning("%s", error)
            return
        answerer = stack.enter_context(closing(HomeAnswerer(self._filter, self.options.clock)))
        self._server = stack.enter_context(SpamdServer([listener], answerer))
        log.info("listening on %s", self.home.socket)

    def _match_workers_to_accounts(self, options: Options, restart: Collection[str] = ()) -> None:
        """Gives each account a worker. One whose account has not changed keeps its connection."""
        accounts = self._filter.settings.accounts
        kept = {w.name: w for w in self._workers if accounts.get(w.name) == w.account and w.name not in restart}
        _stop([worker for worker in self._workers if worker.name not in kept], REPLACE_WITHIN)
        new = [Worker(name, account, self._filter, options) for name, account in accounts.items() if name not in kept]
        self._workers = [*kept.values(), *new]
        for worker in new:
            worker.start()
        if not accounts:
            log.info("no accounts in %s, so no mail is watched; `spamfilterd init` adds one", self.home.config)

    def _wait_for_stop(self, signals: Signals) -> None:
        while True:
            if self._threads_are_alive():
                self._systemd.keep_alive()
            if self._edits.is_edit_ready(time.monotonic()):
                self._reload(asked=False)
            if (caught := signals.wait(LOOK_EVERY)) == signal.SIGHUP:
                self._systemd.send("RELOADING=1")
                self._reload(asked=True)
                self._systemd.send("READY=1")
            elif caught:
                return

    def _threads_are_alive(self) -> bool:
        """Whether every worker and the socket's thread have been heard from lately. Logs those that have not."""
        now = time.monotonic()
        stuck = [worker.name for worker in self._workers if now - worker.heartbeat > WORKER_STUCK_AFTER]
        if self._server and self._server.is_stuck:
            stuck.append("socket")
        for name in stuck:
            if name not in self._stuck:
                log.error("%s: stuck; restart the daemon, unless systemd's watchdog does", name)
        self._stuck = stuck
        return not stuck

    def _reload(self, *, asked: bool) -> None:
        """Applies the config and rules. When that was `asked` for, failing accounts are also tried again at once."""
        self._edits.mark_applied()
        try:
            if not asked and self._filter.settings.accounts and _is_blank(self.home.config):
                raise UserError(f"{self.home.config} is empty or gone, as after a failed save (SIGHUP applies it)")
            restart = self._failing_accounts() if asked else []
            self._filter.reload()
        except Exception as error:
            cause = describe(error, self.home)
            log.error("%s; the old settings stay in force", cause, exc_info=not isinstance(error, EXPECTED))
            return
        self._match_workers_to_accounts(dataclasses.replace(self.options, backlog=False), restart)
        log.info("reloaded")

    def _failing_accounts(self) -> list[str]:
        with Store(self.home) as store:
            return [worker.name for worker in self._workers if store.accounts.health(worker.name).error]

    def _do_chores(self) -> None:
        with suppress(*EXPECTED):  # the loop below meets the same failure, and reports it
            self._filter.reasons(parse(_WARM_UP))
        pause, noticed_at = 0.0, float("-inf")
        while not self._stopping.wait(pause):
            pause = CHORES_EVERY
            give_memory_back()
            try:
                # A worker that is learning a mailbox asks for its fit when it has read it all.
                if not any(worker.catching_up for worker in self._workers):
                    log_outcome(self._filter.refit_if_due())
                if time.monotonic() - noticed_at > NOTICES_EVERY and not self.options.dry_run:
                    noticed_at = time.monotonic()
                    with Store(self.home) as store:
                        send_due_notices(store, self._filter.settings, self.options.clock())
                        for name in drop_removed(store, self._filter.settings.accounts, self.options.clock()):
                            log.info("%s", describe_removal(name))
            except Stopped:
                return
            except Exception as error:
                log.error("%s", describe(error, self.home), exc_info=not isinstance(error, EXPECTED))
                pause = AFTER_A_FAILED_CHORE
