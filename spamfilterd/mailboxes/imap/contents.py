"""What a move must know of a message's content, kept from when it was fetched. Never fails."""

import collections
from collections.abc import Mapping
from typing import NamedTuple

from spamfilterd.mailboxes.interface import Fetched

_MOST_REMEMBERED = 2000


class Content(NamedTuple):
    digest: int  # comparable only within this process
    placeholder: bool


def content_of(message: Fetched) -> Content:
    return Content(hash(message.raw), message.placeholder)


class RecentContents:
    def __init__(self) -> None:
        self._contents: collections.OrderedDict[tuple[str, str], Content] = collections.OrderedDict()

    def add(self, folder: str, message: Fetched) -> None:
        self._contents[folder, message.key] = content_of(message)
        if len(self._contents) > _MOST_REMEMBERED:
            self._contents.popitem(last=False)

    def get(self, folder: str, key: str) -> Content | None:
        return self._contents.get((folder, key))


def pair_by_content(
    moved: Mapping[str, str | None], sources: Mapping[str, Content], copies: Mapping[str, Content]
) -> dict[str, str | None]:
    """The new key of each moved message, or None if no copy has its content.

    Yahoo and AOL name the right UIDs in COPYUID, but in an order that does not match the sources.
    """
    unpaired: dict[Content, list[str]] = collections.defaultdict(list)
    for new_key in reversed(list(moved.values())):
        if new_key and new_key in copies:
            unpaired[copies[new_key]].append(new_key)
    return {key: unpaired[sources[key]].pop() if unpaired[sources[key]] else None for key in moved}
