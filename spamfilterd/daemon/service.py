"""The daemon: a worker for each account, the socket, and the chores, until SIGTERM or SIGINT. SIGHUP reloads."""

import ctypes
import dataclasses
import logging
import os
import queue
import signal
import threading
import time
from contextlib import ExitStack, suppress

from spamfilterd.daemon.fitter import Fitter
from spamfilterd.daemon.notify import send_due_notices
from spamfilterd.daemon.server import SpamdServer
from spamfilterd.daemon.systemd import Notices
from spamfilterd.daemon.worker import Worker
from spamfilterd.errors import UserError
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.store.store import Store
from spamfilterd.sync.visit import Options, Stopped
from spamfilterd.training.refitting import Outcome

log = logging.getLogger(__name__)

CHORES_EVERY = 2.0  # seconds
NOTICES_EVERY = 600.0
AFTER_A_FAILED_CHORE = 120.0
# A thread that is silent for this long stops the watchdog's pings, and systemd restarts us.
WORKER_STUCK_AFTER = 1800.0
SOCKET_STUCK_AFTER = 300.0  # it may have to wait for a damaged model to be rebuilt
STOP_WITHIN = 8.0
M_ARENA_MAX = -8


def _keep_threads_small() -> None:
    """By default each thread reserves a large stack and, with glibc, a heap of its own that is seldom given back."""
    threading.stack_size(1 << 20)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


class Service:
    """The caller holds the daemon's lock."""

    def __init__(self, home: Home, options: Options) -> None:
        self.home, self.options = home, options
        self._fitter = Fitter()
        self._notices = Notices(os.environ)
        self._filter = Filter(home, refit=self._fitter.refit)
        self._workers: list[Worker] = []
        self._server: SpamdServer | None = None
        self._stuck: list[str] = []
        self._stopping = threading.Event()
        # Unlike an Event, this queue is safe to use from a signal handler.
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()

    def run(self) -> None:
        _keep_threads_small()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda caught, _: self._signals.put(caught))
        with ExitStack() as stack:
            if not self.options.dry_run:
                self._serve_socket(stack)
            self._start_workers(self.options)
            threading.Thread(target=self._do_chores, daemon=True).start()
            self._notices.send("READY=1")
            self._wait_for_stop()
            self._notices.send("STOPPING=1")
            self._stopping.set()
            self._fitter.stop()
            self._stop_workers()
        log.info("stopped")

    def _serve_socket(self, stack: ExitStack) -> None:
        try:
            self._server = stack.enter_context(SpamdServer(self._filter, self.options.clock))
        except OSError as error:
            problem = f"cannot listen on {self.home.socket}: {error}; a socket's path must be under 100 bytes"
            if not self._filter.settings.accounts:
                raise UserError(problem) from error
            log.warning("%s", problem)
            return
        log.info("listening on %s", self.home.socket)

    def _start_workers(self, options: Options) -> None:
        accounts = self._filter.settings.accounts
        self._workers = [Worker(name, account, self._filter, options) for name, account in accounts.items()]
        for worker in self._workers:
            worker.start()
        if not accounts:
            log.info("no accounts in %s, so no mail is watched; `spamfilterd init` adds one", self.home.config)

    def _stop_workers(self) -> None:
        """One that is stuck on the network is left behind: the journal makes it safe to end at any point."""
        deadline = time.monotonic() + STOP_WITHIN
        for worker in self._workers:
            worker.stop()
        for worker in self._workers:
            worker.join(max(0.0, deadline - time.monotonic()))

    def _wait_for_stop(self) -> None:
        period = self._notices.watchdog_seconds
        while True:
            if self._threads_are_alive() and period:
                self._notices.send("WATCHDOG=1")
            with suppress(queue.Empty):
                # Python runs handlers in this thread only, and a signal that another thread took does not wake it.
                if self._signals.get(timeout=min(period / 3, 1.0) if period else 1.0) != signal.SIGHUP:
                    return
                self._reload()

    def _threads_are_alive(self) -> bool:
        """Whether every worker and the socket's thread have been heard from lately. Logs those that have not."""
        now = time.monotonic()
        stuck = [worker.name for worker in self._workers if now - worker.heartbeat > WORKER_STUCK_AFTER]
        if self._server and now - self._server.heartbeat > SOCKET_STUCK_AFTER:
            stuck.append("socket")
        for name in stuck:
            if name not in self._stuck:
                log.error("%s: stuck; restart the daemon, unless systemd's watchdog does", name)
        self._stuck = stuck
        return not stuck

    def _reload(self) -> None:
        self._notices.send("RELOADING=1")
        try:
            self._filter.reload()
        except UserError as error:
            log.error("%s; the old settings stay in force", describe(error, self.home))
        else:
            self._stop_workers()
            self._start_workers(dataclasses.replace(self.options, backlog=False))
            log.info("reloaded")
        self._notices.send("READY=1")

    def _do_chores(self) -> None:
        pause, noticed_at = 0.0, float("-inf")
        while not self._stopping.wait(pause):
            pause = CHORES_EVERY
            try:
                # A worker that is learning a mailbox asks for its fit when it has read it all.
                if not any(worker.catching_up for worker in self._workers):
                    self._refit_if_due()
                if time.monotonic() - noticed_at > NOTICES_EVERY and not self.options.dry_run:
                    noticed_at = time.monotonic()
                    with Store(self.home) as store:
                        send_due_notices(store, self._filter.settings, self.options.clock())
            except Stopped:
                return
            except Exception as error:
                log.error("%s", describe(error, self.home), exc_info=not isinstance(error, EXPECTED))
                pause = AFTER_A_FAILED_CHORE

    def _refit_if_due(self) -> None:
        outcome = self._filter.refit_if_due()
        if outcome is Outcome.FITTED:
            log.info("refitted the model")
        elif outcome is Outcome.REFUSED:
            log.warning("a new fit junked wanted mail that it was tested on, so it was refused")
