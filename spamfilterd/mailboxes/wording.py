"""Names and texts that come from a server or a disk, made fit to show. Nothing here fails."""

from spamfilterd.errors import MailboxError

_LONGEST = 300


def printable(text: object) -> str:
    """One bounded line without control characters."""
    line = " ".join("".join(char if char.isprintable() else " " for char in str(text)[: 4 * _LONGEST]).split())
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "..."


def decode_folder_name(stored: bytes) -> str:
    """Modified UTF-7 (RFC 3501 5.1.3) where the name is valid as such, and UTF-8 otherwise."""
    if b"&" in stored:
        from imapclient import imap_utf7

        try:
            name: str = imap_utf7.decode(stored)
            if imap_utf7.encode(name) == stored:
                return name
        except UnicodeError:
            pass
    return stored.decode("utf-8", "backslashreplace")


def encode_folder_name(name: str) -> str:
    if name.isascii() and "&" not in name:
        return name
    from imapclient import imap_utf7

    return str(imap_utf7.encode(name), "ascii")


def refuse_if(read_only: bool) -> None:
    if read_only:
        raise MailboxError("this mailbox was opened read-only, so nothing in it is moved or created")
