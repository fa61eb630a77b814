"""Locks between processes. The kernel drops them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilterd.errors import UserError
from spamfilterd.home import Home, site_of


@contextmanager
def locked(home: Home, name: str) -> Iterator[None]:
    os.makedirs(home.data_folder, mode=0o700, exist_ok=True)
    descriptor = os.open(home.data(f"{name}.lock"), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_locked(home: Home, name: str) -> bool:
    """Whether some process is inside `locked` under this name."""
    with suppress(FileNotFoundError), open(home.data(f"{name}.lock")) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextmanager
def daemon_lock(home: Home) -> Iterator[None]:
    """Refuses a second daemon."""
    os.makedirs(home.data_folder, mode=0o700, exist_ok=True)
    with open(home.data("daemon.lock"), "a+", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        # A few tries, because `daemon_pid` holds the lock for an instant when it asks.
        for _ in range(10):
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            raise UserError(
                f"another `spamfilterd run` or `serve` (process {daemon_pid(home)}) is already using "
                f"{home.data_folder}; stop it first, or use another folder"
            )
        file.truncate(0)
        print(os.getpid(), file=file, flush=True)
        yield


def daemon_pid(home: Home) -> int | None:
    """None if no daemon is running."""
    if not is_locked(home, "daemon"):
        return None
    with open(home.data("daemon.lock")) as file:
        return int(file.read() or 0)


def server_pid(home: Home) -> int | None:
    """That of the `serve` whose user this home is. None if there is none, or it is not running."""
    site = site_of(home.config_folder)
    return daemon_pid(site) if site else None
