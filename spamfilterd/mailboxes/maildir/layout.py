"""Finds and creates the folders of a Maildir tree: Maildir++, or the plain directories of mbsync and Dovecot.

A path that holds no inbox raises MailboxError. Other failures are OSError.
"""

import contextlib
import os
from collections.abc import Iterator

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.folder_encoding import decode_folder_name, encode_folder_name
from spamfilterd.mailboxes.interface import Role
from spamfilterd.mailboxes.maildir.filenames import PARTS, is_maildir
from spamfilterd.mailboxes.maildir.storage import dotlock, make_directory, replace_file
from spamfilterd.mailboxes.roles import INBOX, role_by_name

_DEEPEST = 12
_SIGNS_OF_A_ROOT = ("dovecot-uidvalidity", "subscriptions", "courierimapsubscribed", "maildirsize")


class Layout:
    def __init__(self, path: str) -> None:
        path = os.path.abspath(path)
        inbox = _inbox_in(path)
        # Only a directory called INBOX has its folders beside it: other neighbours are other accounts.
        if not inbox and os.path.basename(path).upper() == INBOX and not _is_a_root(path):
            shared = ("/", os.path.realpath(os.path.expanduser("~")))
            if os.path.realpath(os.path.dirname(path)) not in shared:
                path, inbox = os.path.dirname(path), path
        self.top = os.path.realpath(path)  # inotify does not follow links
        self.inbox = os.path.join(self.top, os.path.basename(inbox)) if inbox else self.top
        self.check()

    def check(self) -> None:
        """An unmounted disk must not pass for an empty mailbox."""
        if is_maildir(self.inbox):
            return
        if os.path.isdir(self.inbox) and not os.access(self.inbox, os.R_OK | os.X_OK):
            cause = "may not be read by this user"
        elif os.path.exists(self.inbox):
            cause = "is not a Maildir"
        else:
            cause = "does not exist"
        raise MailboxError(
            f"{one_line(self.inbox)} {cause}; set `maildir` to the directory that holds cur and new, or INBOX"
        )

    def scan(self) -> dict[str, str]:
        """The directory of each folder."""
        self.check()
        found = {os.path.realpath(self.inbox): (INBOX, self.inbox)}
        # A link to a folder is not a second folder.
        for name, path in sorted(self._walk(self.top, ()), key=lambda folder: (os.path.islink(folder[1]), folder)):
            found.setdefault(os.path.realpath(path), (name, path))
        return dict(reversed(found.values()))

    def create(self, name: str) -> None:
        others = [path for path in self.scan().values() if path != self.inbox]
        dotted = [path for path in others if os.path.relpath(path, self.top).startswith(".")]
        if self.top == self.inbox and (dotted or not others):
            if "." in name:
                raise MailboxError(
                    f'Maildir++ allows no dot in "{one_line(name)}"; in `junk` and `unsure`, join levels with "/"'
                )
            levels = encode_folder_name(name).split("/")
            path = os.path.join(self.top, "." + ".".join(levels))
            make_directory(path, like=self.inbox)
            replace_file(os.path.join(path, "maildirfolder"), b"")
        else:
            served = os.path.exists(os.path.join(self.inbox, "dovecot-uidlist"))
            levels = (encode_folder_name(name) if served else name).split("/")
            path = self.top
            for level in levels:
                path = os.path.join(path, level)
                make_directory(path, like=self.inbox)
        self._subscribe(levels, "." if os.path.basename(path).startswith(".") else "/")
        for part in ("tmp", *PARTS):
            make_directory(os.path.join(path, part), like=self.inbox)

    def _subscribe(self, levels: list[str], separator: str) -> None:
        """Many clients hide a folder that is not subscribed."""
        for file, prefix in (("subscriptions", ""), ("courierimapsubscribed", "INBOX.")):
            path = os.path.join(self.top, file)
            if not os.path.exists(path):
                continue
            with dotlock(path), open(path, "rb") as old:
                lines = old.read().splitlines()
                line = os.fsencode(prefix + ("\t" if lines[:1] == [b"V\t2"] else separator).join(levels))
                if line not in lines:
                    replace_file(path, b"\n".join([*lines, line, b""]))

    def _walk(self, directory: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for entry in _subdirectories(directory):
            name = decode_folder_name(os.fsencode(entry.name))
            if name.startswith(".") and directory == self.inbox == self.top:
                if is_maildir(entry.path):
                    yield name[1:].replace(".", "/"), entry.path
            elif entry.path == self.inbox:
                yield from self._walk(entry.path, (INBOX,))
            elif (above or not name.startswith(".")) and not _is_a_root(entry.path):
                levels = (*above, name.removeprefix("."))  # mbsync's legacy style dots its subfolders
                if is_maildir(entry.path):
                    yield "/".join(levels), entry.path
                if len(levels) < _DEEPEST and not entry.is_symlink():
                    yield from self._walk(entry.path, levels)


def _inbox_in(directory: str) -> str | None:
    paths = (os.path.join(directory, name) for name in (INBOX, "Inbox", "inbox"))
    return next(filter(is_maildir, paths), None)


def _is_a_root(directory: str) -> bool:
    """Whether it is the top of an account of its own."""
    if _inbox_in(directory) or any(os.path.isfile(os.path.join(directory, sign)) for sign in _SIGNS_OF_A_ROOT):
        return True
    if not is_maildir(directory) or os.path.basename(directory).startswith("["):
        return False
    dotted = (entry.name[1:] for entry in _subdirectories(directory) if entry.name.startswith("."))
    return any(role_by_name(name) in (Role.SENT, Role.TRASH, Role.JUNK) for name in dotted)


def _subdirectories(directory: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(directory) as entries:
        return [entry for entry in entries if entry.name not in ("tmp", *PARTS) and os.path.isdir(entry.path)]
    return []
