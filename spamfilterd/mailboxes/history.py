"""Tells where a mail program had filed an exported message: by Google Takeout's labels, or by its folder's name.

Knows the trees of Thunderbird, Apple Mail and Maildir, as folders or inside archives. Never fails.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from spamfilterd.mailboxes import files, formats, roles
from spamfilterd.mailboxes.folder_encoding import decode_folder_name
from spamfilterd.mailboxes.interface import Role
from spamfilterd.mailboxes.maildir.filenames import PARTS

_LABEL_ROLES = (Role.JUNK, Role.TRASH, Role.IGNORED, Role.SENT)  # the first that a message has is its role
_FOLDER_SUFFIX = re.compile(r"(?:\.(?:mbox|mbx|sbd|imapmbox))?(?:\.(?:gz|bz2|xz|zst))?\Z", re.IGNORECASE)
_MESSAGE_FILE = re.compile(r"\.(?:eml|emlx|txt|msg|msf|dat|html|json)\Z|\A\d", re.IGNORECASE)
_ARCHIVE_SUFFIX = re.compile(r"\.(?:zip|tar|tgz|tar\.\w+)\Z", re.IGNORECASE)
_MAILDIR_SUBFOLDER = re.compile(r"(.*)/\.[^/]++/(?:cur|new)/[^/]++\Z")
_ENTRY_NUMBER = re.compile(r":\d++\Z")

Folder = tuple[str, ...]  # its name after those of its parents, from the path that the user named downwards


def takeout_role(stored: files.Stored) -> Role | None:
    """None unless the message is in an mbox from Takeout."""
    labels = formats.takeout_labels(stored.raw)
    if labels is None or not (_ENTRY_NUMBER.search(stored.path) or stored.path.lower().endswith(".mbox")):
        return None
    # Snoozed mail is in the inbox, and a chat is not mail.
    named = {Role.IGNORED if label == "Chat" else roles.role_by_name(label) for label in labels if label != "Snoozed"}
    return next((role for role in _LABEL_ROLES if role in named), Role.ORDINARY)


def is_filed_as_spam(stored: files.Stored, named: Mapping[str, str]) -> bool:
    """Whether Takeout labels it Spam, or it lies in a Junk folder below the path that the user named."""
    if role := takeout_role(stored):
        return role is Role.JUNK
    root = _root_of(stored.path, named)
    return root is not None and _has_junk(_folder_of(root, stored.path)[1:])


@lru_cache(maxsize=64)
def _has_junk(folder: Folder) -> bool:
    return Role.JUNK in map(roles.role_by_name, folder)


class FolderRoles:
    """The role of each folder at or below some paths.

    A folder with an ordinary name is taken for wanted mail only beside or below an inbox, since a folder of that name
    elsewhere may as well be a collection of spam.
    """

    def __init__(self, named: Sequence[str]) -> None:
        self._named = by_prefix(named)
        self._roles = {root: _assign(root, list(files.list_files(root))) for root in named}

    def of(self, stored: files.Stored) -> Role | None:
        if role := takeout_role(stored):
            return role
        path = stored.path if stored.path in self._roles else _ENTRY_NUMBER.sub("", stored.path)
        root = path if path in self._roles else _root_of(path, self._named)
        return None if root is None else self._roles[root].get(_folder_of(root, path))


def by_prefix(named: Iterable[str]) -> dict[str, str]:
    """The paths that the user named, each under the prefix of the files in it."""
    return {root.rstrip("/"): root for root in named}


def _root_of(path: str, named: Mapping[str, str]) -> str | None:
    """The nearest of the named folders and archives that holds the file."""
    while "/" in path:
        path = path.rpartition("/")[0]
        if path in named:
            return named[path]
    return None


def _folder_of(root: str, path: str) -> Folder:
    top = _ARCHIVE_SUFFIX.sub("", os.path.basename(os.path.abspath(root)))
    parts = [top, *(part for part in _ENTRY_NUMBER.sub("", path[len(root) :]).split("/") if part not in ("", "."))]
    bundles = [at for at, part in enumerate(parts) if part.lower().endswith((".mbox", ".imapmbox"))]
    if len(parts) > 2 and parts[-2] in PARTS:
        parts = parts[:-2]
    elif bundles:
        parts = parts[: bundles[-1] + 1]
    elif _MESSAGE_FILE.search(parts[-1]):
        parts = parts[:-1]
    # Maildir++ writes a folder and its parents as one name, with a dot before each.
    levels = [level for part in parts for level in (part[1:].split(".") if part.startswith(".") else [part])]
    return tuple(decode_folder_name(os.fsencode(_FOLDER_SUFFIX.sub("", level, 1))) for level in levels)


def _assign(root: str, paths: list[str]) -> dict[Folder, Role]:
    folders = {_folder_of(root, path) for path in paths}
    accounts = {folder[:at] for folder in folders for at, name in enumerate(folder) if name.upper() == roles.INBOX}
    # The top of a Maildir++ is itself the inbox.
    tops = {found[1] for path in paths if (found := _MAILDIR_SUBFOLDER.match(path, len(root.rstrip("/"))))}
    accounts |= {_folder_of(root, f"{root}/{top}/cur/0") for top in tops}
    accounts |= {folder for folder in folders if folder[-1:] == ("Maildir",)}
    names: defaultdict[Folder, dict[Folder, str]] = defaultdict(dict)
    assigned = {}
    for folder in folders:
        account = next((folder[:at] for at in range(len(folder) + 1) if folder[:at] in accounts), None)
        if account is not None:
            name = "/".join(folder[len(account) :])
            names[account][folder] = roles.INBOX if name.upper() in ("", roles.INBOX) else name
        elif role := _role_by_names(folder):
            assigned[folder] = role
    for account_names in names.values():
        by_name = dict(roles.assign(dict.fromkeys(account_names.values(), ())))
        assigned |= {folder: by_name[name] for folder, name in account_names.items()}
    return assigned


def _role_by_names(folder: Folder) -> Role | None:
    return next(filter(None, map(roles.role_by_name, folder)), None)
