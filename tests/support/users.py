"""The person's mail client, on a Maildir or on Dovecot, with one API. It shares no mailbox code with the product.

Folders are named with "/", flags are Maildir letters, and a marker (bytes or text) picks the messages that contain it.
An IMAP server hands every message back with CRLF line ends.
"""

import contextlib
import datetime
import json
import os
import shutil
import time
import uuid
import weakref
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import msgspec
from imapclient import IMAPClient, imap_utf7

from spamfilterd.config import Account

IMAP_FLAGS = {"D": b"\\Draft", "F": b"\\Flagged", "R": b"\\Answered", "S": b"\\Seen", "T": b"\\Deleted"}


class Held(NamedTuple):
    folder: str
    raw: bytes
    flags: str
    arrived: float


class User:
    account: Account

    def config_table(self):
        """The lines that go under [accounts.NAME]."""
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in msgspec.to_builtins(self.account).items())

    def deliver(self, raw, folder="INBOX", *, flags="", age=0.0):
        self.create_folder(folder)
        self._add(Held(folder, raw, flags, time.time() - age))

    def messages(self, folder=None):
        return [held for _, held in self._find(b"", folder)]

    def where(self, marker):
        """A folder for each copy, sorted."""
        return sorted(held.folder for _, held in self._find(marker))

    def drag(self, marker, target, source=None):
        self.create_folder(target)
        found = [(handle, held) for handle, held in self._find(marker, source) if held.folder != target]
        assert found, f"no message outside {target} holds {marker!r}"
        self._move(*found[0], target)

    def copy(self, marker, target):
        self.create_folder(target)
        self._copy(*self._find_some(marker)[0], target)

    def import_undated(self, raw, folder="INBOX", *, flags=""):
        """As `cp` or an APPEND without a date does: the message seems to have arrived just now."""
        self.create_folder(folder)
        self._add(Held(folder, raw, flags, None))

    def empty(self, folder):
        for handle, held in self._find(b"", folder):
            self._delete(handle, held)

    def keywords(self, marker, folder=None):
        """The keywords of the first copy."""
        return self._keywords(*self._find_some(marker, folder)[0])

    def set_keywords(self, marker, keywords, folder=None):
        """Replaces the keywords of every copy, or of those in one folder."""
        for handle, held in self._find_some(marker, folder):
            self._set_keywords(handle, held, set(keywords))

    def set_flags(self, marker, flags, folder=None):
        """Replaces the flags of every copy, or of those in one folder. Keywords stay."""
        for handle, held in self._find_some(marker, folder):
            self._set_flags(handle, held, flags)

    def delete(self, marker, folder=None):
        """Removes every copy for good, or those in one folder."""
        for handle, held in self._find_some(marker, folder):
            self._delete(handle, held)

    def close(self):
        pass

    def _find(self, marker, folder=None):
        marker = marker.encode() if isinstance(marker, str) else marker
        return [found for name in self.folders() if folder in (None, name) for found in self._search(name, marker)]

    def _find_some(self, marker, folder=None):
        found = self._find(marker, folder)
        assert found, f"no message holds {marker!r}"
        return found


class MaildirUser(User):
    """Maildir++."""

    def __init__(self, path):
        self.path = Path(path)
        self.account = Account(maildir=str(path))
        self.create_folder("INBOX")

    def folder_path(self, folder):
        if folder == "INBOX":
            return self.path
        return self.path / ("." + imap_utf7.encode(folder.replace("/", ".")).decode())

    def folders(self):
        names = (imap_utf7.decode(os.fsencode(path.parent.name[1:])) for path in self.path.glob(".*/cur"))
        return ["INBOX", *sorted(name.replace(".", "/") for name in names)]

    def create_folder(self, folder):
        for part in ("tmp", "new", "cur"):
            (self.folder_path(folder) / part).mkdir(parents=True, exist_ok=True)

    def rename_folder(self, old, new):
        for name in self.folders():
            if name == old or name.startswith(old + "/"):
                self.folder_path(name).rename(self.folder_path(new + name[len(old) :]))

    def delete_folder(self, folder):
        shutil.rmtree(self.folder_path(folder))

    def renumber(self, folder):
        for path, _ in self._search(folder, b""):
            path.rename(path.with_name(_unique_name() + "".join(path.name.partition(":")[1:])))

    def _search(self, folder, marker):
        """Looks again if a file was renamed meanwhile."""
        while True:
            with contextlib.suppress(FileNotFoundError):
                paths = [path for part in ("new", "cur") for path in self.folder_path(folder).glob(f"{part}/[!.]*")]
                return [
                    (path, Held(folder, raw, _capitals(path), path.stat().st_mtime))
                    for path in sorted(paths, key=lambda path: path.name)
                    if marker in (raw := path.read_bytes())
                ]

    def _add(self, held):
        draft = self.folder_path(held.folder) / "tmp" / _unique_name()
        draft.write_bytes(held.raw)
        if held.arrived is not None:
            os.utime(draft, (held.arrived, held.arrived))
        name = f"cur/{draft.name}:2,{''.join(sorted(held.flags))}" if held.flags else f"new/{draft.name}"
        draft.rename(self.folder_path(held.folder) / name)

    def _copy(self, path, held, target):
        self._add(held._replace(folder=target, flags=held.flags + self._letters(self._keywords(path, held), target)))

    def _move(self, path, held, target):
        letters = held.flags + self._letters(self._keywords(path, held), target)
        path.rename(self.folder_path(target) / "cur" / f"{_unique_name()}:2,{letters}")

    def _set_flags(self, path, held, flags):
        self._rename(path, flags + self._letters(self._keywords(path, held), held.folder))

    def _keywords(self, path, held):
        letters = path.name.partition(":2,")[2]
        return {word for at, word in enumerate(self._table(held.folder)) if ascii_lowercase[at] in letters}

    def _set_keywords(self, path, held, keywords):
        self._rename(path, held.flags + self._letters(keywords, held.folder))

    def _rename(self, path, letters):
        path.rename(path.parent.parent / "cur" / f"{path.name.partition(':')[0]}:2,{''.join(sorted(letters))}")

    def _table(self, folder):
        file = self.folder_path(folder) / "dovecot-keywords"
        return file.read_text().split()[1::2] if file.exists() else []

    def _letters(self, keywords, folder):
        """As Dovecot does, it gives a keyword that is new to the folder the next letter."""
        table = self._table(folder)
        if new := sorted(keywords - set(table)):
            table += new
            lines = (f"{at} {word}\n" for at, word in enumerate(table))
            (self.folder_path(folder) / "dovecot-keywords").write_text("".join(lines))
        return "".join(sorted(ascii_lowercase[table.index(word)] for word in keywords))

    def _delete(self, path, held):
        path.unlink()


class ImapUser(User):
    """A new user of the server, which may also be a Cyrus. It logs in again by itself after a restart or a cut."""

    def __init__(self, dovecot, name=None):
        self.dovecot = dovecot
        self.name = name or f"{uuid.uuid4().hex[:12]}@example.org"
        dovecot.add_user(self.name)
        password_file = dovecot.root / f"password-{uuid.uuid4().hex}"
        password_file.write_text(dovecot.password + "\n", encoding="utf-8")
        password_file.chmod(0o600)
        self.account = Account(
            host=dovecot.host,
            port=dovecot.tls_port if dovecot.ca_file else dovecot.port,
            tls="implicit" if dovecot.ca_file else "none",
            ca_file=dovecot.ca_file,
            user=self.name,
            password_file=str(password_file),
        )
        self._client = None

    def client(self):
        """A live imapclient session, for what this class does not offer."""
        if self._client:
            try:
                self._client.noop()
            except OSError, IMAPClient.Error:
                self.close()
        if not self._client:
            client = IMAPClient(self.dovecot.host, self.dovecot.port, ssl=False, timeout=60)
            weakref.finalize(self, client.socket().close)
            client._imap.debug = 0
            client.normalise_times = False
            client.plain_login(self.name, self.dovecot.password)
            # Dovecot can do these even where it is told not to advertise them.
            client._cached_capabilities = (b"MOVE", b"UIDPLUS", b"UNSELECT")
            self._client = client
        return self._client

    def close(self):
        if self._client:
            with contextlib.suppress(OSError):
                self._client.shutdown()
            self._client = None

    def folders(self):
        listed = [name for flags, _, name in self.client().list_folders() if b"\\Noselect" not in flags]
        names = [name.removeprefix(self.dovecot.prefix).replace(self.dovecot.separator, "/") for name in listed]
        return ["INBOX", *sorted(set(names) - {"INBOX"})]

    def create_folder(self, folder):
        if folder != "INBOX" and folder not in self.folders():
            self.client().create_folder(self._native(folder))

    def rename_folder(self, old, new):
        self.client().rename_folder(self._native(old), self._native(new))

    def delete_folder(self, folder):
        self.client().delete_folder(self._native(folder))

    def renumber(self, folder):
        """Also cuts this user's connections, as the server would."""
        self.close()
        self.dovecot.reset_uidvalidity(self.name, folder)

    def _native(self, folder):
        return folder if folder == "INBOX" else self.dovecot.prefix + folder.replace("/", self.dovecot.separator)

    @contextlib.contextmanager
    def _selected(self, folder, readonly=False):
        client = self.client()
        client.select_folder(self._native(folder), readonly=readonly)
        yield client
        client.unselect_folder()

    def _search(self, folder, marker):
        with self._selected(folder, readonly=True) as client:
            uids, fetched = client.search(), {}
            for start in range(0, len(uids), 1000):
                fetched |= client.fetch(uids[start : start + 1000], ["FLAGS", "INTERNALDATE", "BODY.PEEK[]"])
        return [
            (uid, Held(folder, data[b"BODY[]"], _letters(data[b"FLAGS"]), data[b"INTERNALDATE"].timestamp()))
            for uid, data in fetched.items()
            if data.get(b"BODY[]") and marker in data[b"BODY[]"]
        ]

    def _add(self, held):
        date = None if held.arrived is None else datetime.datetime.fromtimestamp(held.arrived, datetime.UTC)
        self.client().append(self._native(held.folder), held.raw, [IMAP_FLAGS[letter] for letter in held.flags], date)

    def _copy(self, uid, held, target):
        with self._selected(held.folder) as client:
            client.copy([uid], self._native(target))

    def _move(self, uid, held, target):
        with self._selected(held.folder) as client:
            client.move([uid], self._native(target))

    def _set_flags(self, uid, held, flags):
        with self._selected(held.folder) as client:
            client.set_flags([uid], [*(IMAP_FLAGS[letter] for letter in flags), *_keywords(client, uid)], silent=True)

    def _keywords(self, uid, held):
        with self._selected(held.folder, readonly=True) as client:
            return _keywords(client, uid)

    def _set_keywords(self, uid, held, keywords):
        with self._selected(held.folder) as client:
            client.set_flags([uid], [*(IMAP_FLAGS[letter] for letter in held.flags), *keywords], silent=True)

    def _delete(self, uid, held):
        with self._selected(held.folder) as client:
            client.delete_messages([uid], silent=True)
            client.uid_expunge([uid])


def _unique_name():
    return f"{time.time_ns()}.{uuid.uuid4().hex[:8]}.client"


def _capitals(path):
    return "".join(filter(str.isupper, path.name.partition(":2,")[2]))


def _keywords(client, uid):
    return {flag.decode() for flag in client.get_flags([uid]).get(uid, ()) if not flag.startswith(b"\\")}


def _letters(flags):
    return "".join(letter for letter, flag in IMAP_FLAGS.items() if flag in flags)
