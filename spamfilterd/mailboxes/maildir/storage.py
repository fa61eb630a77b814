"""Durable changes to a Maildir, under the locks that Dovecot heeds. Failures are OSError."""

import contextlib
import errno
import os
import socket
import stat
import time
from collections.abc import Iterator

LOCK_PATIENCE = 10.0
_STALE_LOCK = 120.0  # Dovecot's own limit


def sync_directory(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot
            raise
    finally:
        os.close(descriptor)


def make_directory(path: str, *, like: str) -> None:
    with contextlib.suppress(FileExistsError):
        os.mkdir(path, 0o700)
        copy_access(like, path, 0o7777)
        sync_directory(os.path.dirname(path))


def replace_file(path: str, content: bytes) -> None:
    """The caller holds the file's lock, if it has one."""
    folder, draft = os.path.dirname(path), path + ".spamfilterd"
    try:
        with open(draft, "wb") as file:
            copy_access(folder, draft, 0o666)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.rename(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise
    sync_directory(folder)


@contextlib.contextmanager
def dotlock(path: str) -> Iterator[None]:
    lock = path + ".lock"
    deadline = time.monotonic() + LOCK_PATIENCE
    while True:
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
            break
        with contextlib.suppress(FileNotFoundError):
            if _is_stale(lock):
                os.unlink(lock)
        if time.monotonic() > deadline:
            raise OSError(errno.EBUSY, "another program holds its lock", lock)
        time.sleep(0.01)
    try:
        os.write(descriptor, f"{os.getpid()}:{socket.gethostname()}".encode())
        yield
    finally:
        os.close(descriptor)
        os.unlink(lock)


def _is_stale(lock: str) -> bool:
    with contextlib.suppress(PermissionError), open(lock, "rb") as file:
        pid, _, host = file.read(300).strip().partition(b":")
        if pid.isdigit() and len(pid) < 10 and host == socket.gethostname().encode():
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                return True
    return time.time() - os.stat(lock).st_mtime > _STALE_LOCK


def copy_access(model: str, path: str, mask: int) -> None:
    """The mail server must be able to use what we create, whatever our umask and even if we are root."""
    status = os.stat(model)
    with contextlib.suppress(PermissionError):
        if os.stat(path)[stat.ST_UID : stat.ST_GID + 1] != (status.st_uid, status.st_gid):
            os.chown(path, status.st_uid, status.st_gid)
    with contextlib.suppress(PermissionError):
        os.chmod(path, stat.S_IMODE(status.st_mode) & mask)
