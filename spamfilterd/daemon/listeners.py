"""Opens the sockets that clients connect to. One that cannot be opened raises UserError."""

import ipaddress
import os
import shutil
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from spamfilterd.errors import UserError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

BACKLOG = 1024  # a burst waits here for its answer or its refusal


class Listener(NamedTuple):
    socket: socket.socket
    allowed: Sequence[Network] = ()  # if none are given, anyone who can reach the socket is

    def admits(self, peer: Any) -> bool:
        return not self.allowed or any(ipaddress.ip_address(peer[0]) in network for network in self.allowed)


@contextmanager
def unix_listener(path: str, group: str | None = None) -> Iterator[Listener]:
    """For its owner, and for the members of `group`. It replaces a stale socket, and nothing else."""
    with ExitStack() as stack:
        listening = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            _remove_stale(path)
            listening.bind(path)
        except OSError as error:
            advice = "check its folder" if error.errno else "a socket's path must be under 100 bytes"
            raise UserError(f"cannot listen on {path}: {error.strerror or error}; {advice}") from error
        stack.callback(Path(path).unlink, missing_ok=True)
        if group:
            give_to_group(path, group)
        os.chmod(path, 0o660 if group else 0o600)
        listening.listen(BACKLOG)
        yield Listener(listening)


def give_to_group(path: str, group: str) -> None:
    try:
        shutil.chown(path, group=group)
    except LookupError as error:
        raise UserError(f"there is no group called {group}") from error
    except PermissionError as error:
        raise UserError(f"cannot give {path} to the group {group}; add this user to it") from error


def _remove_stale(path: str) -> None:
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise UserError(f"cannot listen on {path}: it is not a socket, and was left as it is")
        probe.setblocking(False)
        with suppress(ConnectionRefusedError):
            probe.connect(path)
            raise UserError(f"cannot listen on {path}: another program is listening there")
        os.remove(path)


@contextmanager
def tcp_listener(host: str, port: int, allowed: Sequence[Network]) -> Iterator[Listener]:
    """The protocol has no passwords, so only loopback is served without a list of addresses."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not allowed and not ipaddress.ip_address(address[0]).is_loopback:
            raise UserError(f"{host} can be reached from other machines; name those that may connect with --allow-from")
        listening = socket.create_server(address[:2], family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error}") from error
    with listening:
        yield Listener(listening, allowed)
