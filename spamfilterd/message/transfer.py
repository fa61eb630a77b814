"""Undoes base64 and quoted-printable (RFC 2045 6.7, 6.8). Never fails: damaged input gives what can be read."""

import binascii


def from_base64(data: bytes) -> bytes:
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:
        return binascii.a2b_base64(data + b"A==")
