"""Bytes to text, whatever the charset label says. Never fails: what cannot be read becomes U+FFFD."""

import codecs
import re
from encodings.aliases import aliases
from functools import lru_cache

import webencodings

# Labels that mailers put on anything. Bytes that are valid UTF-8 are hardly ever meant as something else.
_VAGUE = ("cp1252", "utf-8")
# Mail uses the whole of each family under the name of its smallest member.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "iso2022_jp": "iso2022_jp_ext"}
# Character sets that browsers dropped and mail still has. Python's other codecs include zlib and punycode.
_MAIL_ONLY = ("big5", "cp", "euc", "gb", "hz", "iso", "johab", "latin", "mac", "shift", "utf")
_CODE_PAGE = re.compile(r"(?:x_)?(?:cp|ms|win|windows|ibm|dos)_?(\d{3,5})")


@lru_cache(maxsize=256)
def _codec(label: str) -> str:
    encoding = webencodings.lookup(label) if label.isascii() else None
    if encoding and encoding.name not in ("replacement", "x-user-defined"):
        name = str(encoding.codec_info.name)
    else:
        name = label.lower().replace("-", "_")
        name = f"cp{page[1]}" if (page := _CODE_PAGE.fullmatch(name)) else name.removeprefix("x_")
        name = aliases.get(name, name)
        try:
            name = codecs.lookup(name).name if name.startswith(_MAIL_ONLY) else "cp1252"
        except LookupError, ValueError:
            name = "cp1252"
    return _SUPERSETS.get(name, name)


def decode(data: bytes, label: str = "") -> str:
    """The text may hold controls and, from UTF-7, lone surrogates."""
    codec = _codec(label)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and codec.startswith(("utf-16", *_VAGUE)):
        codec = "utf-16"
    elif codec in _VAGUE:
        try:
            # Not final: a character cut in two by a limit does not make the rest Latin-1.
            text, used = codecs.utf_8_decode(data, "strict", False)
        except UnicodeDecodeError:
            pass
        else:
            if used == len(data) or not text.isascii():
                return text
    try:
        return data.decode(codec, "replace")
    except RuntimeError:  # CPython's ISO-2022 decoders raise this on some unknown escape sequences
        return data.decode("cp1252", "replace")
