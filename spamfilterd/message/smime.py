"""Takes the content out of an opaque-signed S/MIME part (RFC 5652 5), without checking the signature.

Never fails: a part that was cut short gives its start, and an encrypted one gives nothing.
"""

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")  # object identifiers, with their tag and length
_DATA = bytes.fromhex("06092a864886f70d010701")
_OCTET_STRING = 0x04
_WRAPPERS = (0xA0, 0x24)  # [0] EXPLICIT, and an OCTET STRING in pieces


def signed_content(data: bytes) -> bytes:
    start = data.find(_DATA, 0, 500)
    if _SIGNED_DATA not in data[:20] or start < 0:
        return b""
    position, end = start + len(_DATA), len(data)
    pieces = []
    while position + 2 <= end and data[position] in (_OCTET_STRING, *_WRAPPERS):
        tag, length = data[position : position + 2]
        position += 2
        if length >= 0x80:  # so many bytes hold the length; none, and it runs to an end marker (X.690 8.1.3)
            digits = length - 0x80
            length = int.from_bytes(data[position : position + digits]) if digits else end
            position += digits
        if tag == _OCTET_STRING:
            pieces.append(data[position : min(position + length, end)])
            position += length
        else:
            end = min(position + length, end)
    return b"".join(pieces)
