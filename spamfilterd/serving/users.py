"""Keeps the users who have had mail lately at hand, within bounds on memory and open files."""

import resource
import threading
from collections import OrderedDict

from spamfilterd.serving.homes import NOBODY
from spamfilterd.serving.user import Shared, User

MOST_LOADED = 1024
FILES_A_USER, OTHER_FILES = 4, 1024


def _room_for_users() -> int:
    """Raises the limit on open files, whose default is kept low only for programs that use select(2)."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return max(8, min(MOST_LOADED, (most - OTHER_FILES) // FILES_A_USER))


class Users:
    """Safe to share between threads."""

    def __init__(self, shared: Shared) -> None:
        self._homes, self._shared = shared.homes, shared
        self._room = _room_for_users()
        self._loaded: OrderedDict[str, User] = OrderedDict()  # the latest last
        self._lock = threading.Lock()
        self._homes.create(NOBODY)
        self.nobody = User(NOBODY, shared)

    def at_hand(self, name: str) -> User | None:
        """Never waits."""
        with self._lock:
            if user := self._loaded.get(name):
                self._loaded.move_to_end(name)
                return user
        return self.nobody if name == NOBODY or not self._homes.exists(name) else None

    def find(self, name: str) -> User:
        """Drops others to make room, and one whose home has been removed."""
        if name == NOBODY or not self._homes.exists(name):
            self._drop(name)
            return self.nobody
        with self._lock:
            user = self._loaded[name] = self._loaded.get(name) or User(name, self._shared)
            self._loaded.move_to_end(name)
            surplus = list(self._loaded)[: -self._room] if len(self._loaded) > self._room else []
        for oldest in surplus:
            self._drop(oldest)
        return user

    def _drop(self, name: str) -> None:
        if (user := self._loaded.get(name)) and user.drop():
            with self._lock:
                self._loaded.pop(name, None)

    def close(self) -> None:
        self.nobody.drop()
        for name in list(self._loaded):
            self._drop(name)
