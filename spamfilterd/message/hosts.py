"""Registered domains, by the Public Suffix List. Never fails: what is not a host name has none."""

from functools import cache, lru_cache

lazy from publicsuffixlist import PublicSuffixList


@cache
def _suffixes() -> PublicSuffixList:
    # Encoding every rule as Punycode would triple the time to load; the rare encoded host is decoded instead.
    return PublicSuffixList(accept_encoded_idn=False)


@lru_cache(maxsize=8192)
def registered_domain(host: str) -> str:
    """For example shop.co.uk for mail.shop.co.uk. A host that is itself a public suffix is returned whole."""
    labels = host.lower().strip(".").split(".")
    found: str | None = _suffixes().privatesuffix(".".join(map(_decoded, labels) if "xn--" in host else labels))
    return ".".join(labels[-1 - found.count(".") :] if found else labels)


def _decoded(label: str) -> str:
    try:
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label
