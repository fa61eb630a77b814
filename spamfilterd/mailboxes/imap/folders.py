"""Translates between our folder names and the server's: namespace prefix, separator and modified UTF-7."""

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.folder_encoding import decode_folder_name, encode_folder_name
from spamfilterd.mailboxes.imap.session import Session
from spamfilterd.mailboxes.roles import INBOX, flags_implied


class FolderList:
    """The user's own folders as of one LIST. The server's names are bytes, held as Latin-1 text."""

    def __init__(self, session: Session) -> None:
        with session.command("list the folders") as client:
            listed = [(flags, _text(separator), _text(name)) for flags, separator, name in client.list_folders()]
        own, others, shared = session.namespaces
        foreign = [_text(prefix) for prefix, _ in (*(others or ()), *(shared or ()))]
        self._separator = next((separator for _, separator, name in listed if name.upper() == INBOX), "/")
        self._prefix = _text(own[0][0]) if own else self._guess_prefix([name for _, _, name in listed])
        self.native = {INBOX: INBOX}
        self.flags: dict[str, set[str]] = {INBOX: set()}
        for flags, separator, native in listed:
            # The longest prefix decides, as Cyrus gives shared folders the empty one.
            owners = [prefix for prefix in (self._prefix, *foreign) if (native + separator).startswith(prefix)]
            if native.upper() == INBOX or (owners and max(owners, key=len) != self._prefix):
                continue
            name = _our_name(native.removeprefix(self._prefix), separator)
            if name in self.native:
                name = _our_name(native, separator)
            if name:
                self.native[name] = native
                self.flags[name] = {_text(flag).lower() for flag in flags} | flags_implied(session.host, name)

    def name_for_new(self, name: str) -> str:
        if self._separator not in ("/", "") and self._separator in name:
            raise MailboxError(
                f'this server allows no "{self._separator}" in "{one_line(name)}"; in the config, join levels with "/"'
            )
        return self._prefix + encode_folder_name(name).replace("/", self._separator or "/")

    def _guess_prefix(self, names: list[str]) -> str:
        prefix = INBOX + self._separator
        others = [name for name in names if name.upper() != INBOX]
        return prefix if others and all(name.startswith(prefix) for name in others) else ""


def _our_name(native: str, separator: str) -> str:
    name = decode_folder_name(native.encode("latin-1"))
    if separator == "/":
        return name
    name = name.replace("/", "\N{DIVISION SLASH}")  # here a slash is part of a name, not a level
    return name.replace(separator, "/") if separator else name


def _text(value: bytes | str | None) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value or ""
