"""Bytes to text, whatever the charset label says. Never fails: what cannot be read becomes U+FFFD."""


def decode(data: bytes, label: str = "") -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        import webencodings

        encoding = webencodings.lookup(label)
        return data.decode(encoding.codec_info.name if encoding else "cp1252", "replace")
