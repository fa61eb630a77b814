"""The server of a whole site: its sockets, users and chores, until SIGTERM or SIGINT.

A bad config or rules of the site's, or a socket that cannot be opened, raises UserError at the start.
"""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from spamfilterd.config import load_settings
from spamfilterd.daemon.fitter import Fitter, log_outcome
from spamfilterd.daemon.listeners import Listener, Network, give_to_group, tcp_listener, unix_listener
from spamfilterd.daemon.process import Signals, keep_threads_small
from spamfilterd.daemon.server import SpamdServer
from spamfilterd.daemon.systemd import SystemdNotifier
from spamfilterd.errors import UserError
from spamfilterd.filtering.rules import load_rules
from spamfilterd.home import Home
from spamfilterd.locks import daemon_lock
from spamfilterd.serving import maildirs
from spamfilterd.serving.answering import SiteAnswerer
from spamfilterd.serving.chores import Chore
from spamfilterd.serving.homes import Homes
from spamfilterd.serving.mapped import MappedModels
from spamfilterd.serving.user import Shared
from spamfilterd.serving.users import Users

log = logging.getLogger(__name__)

LOOK_EVERY = 0.25  # seconds
LEARNING_DELAY = 0.3  # people drag several messages at once
READ_EVERY = 300.0
AFTER_A_FAILED_FIT = 120.0


class SiteOptions(NamedTuple):
    socket: str | None
    group: str | None
    addresses: Sequence[tuple[str, int]]
    allowed: Sequence[Network]
    allows_tell: bool
    maildir: str | None  # a pattern
    most_users: int


class Site:
    def __init__(self, folder: Home, options: SiteOptions) -> None:
        self._folder, self._options = folder, options
        self._homes = Homes(folder, options.most_users)
        # Mail waits for a rebuild, so that never queues behind a routine fit.
        self._fitter, self._rebuilder = Fitter(), Fitter()
        self._failed_at: dict[str, float] = {}
        self._reader: subprocess.Popen[str] | None = None
        self._reading_problems: set[str] = set()

    def run(self) -> None:
        keep_threads_small()
        signals, systemd = Signals(), SystemdNotifier(os.environ)
        if load_settings(self._folder.config).accounts:
            raise UserError(f"{self._folder.config} has accounts, as one person's home does; give --users a new folder")
        load_rules(self._folder.rules)
        with ExitStack() as stack:
            stack.enter_context(daemon_lock(self._folder))
            listeners = self._listen(stack)
            fitting, reading = Chore(self._fit), Chore(self._read_maildirs)
            learning = Chore(self._learn, LEARNING_DELAY)
            shared = Shared(self._homes, self._rebuilder.refit, fitting.ask, MappedModels())
            self._users = stack.enter_context(closing(Users(shared)))
            taught = learning.ask if self._options.allows_tell else None
            server = stack.enter_context(
                SpamdServer(listeners, SiteAnswerer(self._homes, self._users, taught, time.time))
            )
            stack.callback(self._stop_children)
            for listener in listeners:
                address = listener.socket.getsockname()
                log.info("listening on %s", address if isinstance(address, str) else f"{address[0]}, port {address[1]}")
            systemd.send("READY=1")
            caught, read_at = None, float("-inf")
            while caught in (None, signal.SIGHUP):
                if not server.is_stuck:
                    systemd.keep_alive()
                if self._options.maildir and (caught or time.monotonic() - read_at > READ_EVERY):
                    read_at = time.monotonic()
                    reading.ask(self._options.maildir)
                caught = signals.wait(LOOK_EVERY)
            systemd.send("STOPPING=1")
        log.info("stopped")

    def _listen(self, stack: ExitStack) -> list[Listener]:
        options, folder = self._options, self._folder.data_folder
        listeners = [stack.enter_context(tcp_listener(*address, options.allowed)) for address in options.addresses]
        path = os.path.abspath(options.socket or self._folder.socket)
        if options.group and os.path.dirname(path) == folder and not os.stat(folder).st_mode & 0o011:
            give_to_group(folder, options.group)
            os.chmod(folder, 0o710)  # the group can reach the socket, but neither list the homes nor enter one
        return [stack.enter_context(unix_listener(path, options.group)), *listeners]

    def _learn(self, name: str) -> None:
        """Applies new labels or a new fit, so that the user's next message need not wait for that."""
        with self._users.find(name).loaded():
            pass

    def _fit(self, name: str) -> None:
        if time.monotonic() < self._failed_at.get(name, float("-inf")) + AFTER_A_FAILED_FIT:
            return
        if self._homes.exists(name):
            home, self._failed_at[name] = self._homes.home(name), time.monotonic()
            outcome = self._fitter.refit(home, load_settings(home.config))
            del self._failed_at[name]
            log_outcome(outcome, f"{name}: ")
            self._learn(name)

    def _read_maildirs(self, pattern: str) -> None:
        # -P: whatever lies in the working directory must not be imported.
        command = [sys.executable, "-P", "-m", maildirs.__name__, self._folder.data_folder, str(self._homes.limit)]
        with subprocess.Popen([*command, pattern], stdout=subprocess.PIPE, encoding="utf-8") as self._reader:
            problems = set(self._reader.communicate()[0].splitlines())
        for problem in sorted(problems - self._reading_problems):
            log.error("%s", problem)
        self._reading_problems = problems
        if not self._reader.returncode:
            log.info("read the Maildirs that match %s: %d", pattern, sum(1 for _ in maildirs.maildirs(pattern)))

    def _stop_children(self) -> None:
        self._fitter.stop()
        self._rebuilder.stop()
        if self._reader:
            self._reader.kill()
