"""Folder names as IMAP servers and Maildir++ store them. Never fails."""

lazy from imapclient import imap_utf7


def decode_folder_name(stored: bytes) -> str:
    """Modified UTF-7 (RFC 3501 5.1.3) where the name is valid as such, and UTF-8 otherwise."""
    if b"&" in stored:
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
    return str(imap_utf7.encode(name), "ascii")
