"""Undoes base64 and quoted-printable (RFC 2045 6.7, 6.8). Never fails: damaged input gives what can be read."""

import binascii
import re

# Mailing lists append their footer as it is, even to base64.
_FOOTER = re.compile(rb"\n(?:--|__|\n[A-Za-z0-9]++ )")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++\n")


def from_base64(data: bytes) -> bytes:
    # Padding would end the decoding, and some mailers pad every line.
    return b"".join([_from_unpadded(run) for run in data.split(b"=") if run])


def _from_unpadded(run: bytes) -> bytes:
    try:
        return binascii.a2b_base64(run + b"==")
    except binascii.Error:  # cut one character into a group of four
        return binascii.a2b_base64(run + b"A==")[:-1]


def decode_body(body: bytes, encoding: str) -> bytes:
    """Takes LF line ends and the value of Content-Transfer-Encoding."""
    encoding = encoding.lower()
    if "base64" in encoding:
        return from_base64(_FOOTER.split(body.lstrip(), 1)[0])
    if "quoted" in encoding:
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"", body))
    return body
