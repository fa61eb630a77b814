"""The standing of a domain, from a bundled list of hashes that is read by memory map.

The list keeps 30 bits of each name's hash, so about one unlisted name in 600 is taken for a listed one.
A missing or damaged file raises ModelError.
"""

import zlib
from bisect import bisect_left
from collections.abc import Mapping
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np

from spamfilterd.home import bundled
from spamfilterd.message.hosts import registered_domain
from spamfilterd.model.arrayfile import StrPath, read_arrays, write_arrays

# The high bits of a hash choose a sorted run of 16-bit entries, which hold the low bits and the standing.
_RUN_BITS = 17
_CHECK_BITS = 13
_STANDING_BITS = 3


class Standing(IntEnum):
    UNKNOWN = 0
    PASSING = 1  # a site that had visitors for some months; of a top-level domain, that few of its sites last
    LASTING = 2  # a site that has had visitors for years
    POPULAR = 3  # and is among the most visited
    FREE_MAIL = 4
    FREE_HOST = 5  # gives anyone a subdomain or a file
    SHORTENER = 6
    BULK_MAILER = 7


def domains_path() -> str:
    return bundled("models/domains.list")


def write_domains(path: StrPath, standings: Mapping[str, Standing]) -> None:
    """A top-level domain is written with a dot before it."""
    keys = np.sort(np.array([_hash(name) << _STANDING_BITS | kind for name, kind in standings.items()], np.uint64))
    starts = keys.searchsorted(np.arange((1 << _RUN_BITS) + 1, dtype=np.uint64) << _CHECK_BITS + _STANDING_BITS)
    write_arrays(path, {}, {"starts": starts.astype(np.uint32), "entries": keys.astype(np.uint16)})


def _hash(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace")) >> 32 - _RUN_BITS - _CHECK_BITS


@cache
def _table() -> tuple[memoryview, memoryview]:
    arrays = read_arrays(domains_path())[1]
    return arrays["starts"].data, arrays["entries"].data


def listed_as(name: str) -> Standing:
    """The entry for exactly this name."""
    starts, entries = _table()
    run, check = divmod(_hash(name), 1 << _CHECK_BITS)
    end = starts[run + 1]
    at = bisect_left(entries, check << _STANDING_BITS, starts[run], end)
    if at < end and entries[at] >> _STANDING_BITS == check:
        return Standing(entries[at] & (1 << _STANDING_BITS) - 1)
    return Standing.UNKNOWN


@lru_cache(maxsize=8192)
def look_up(host: str) -> tuple[str, Standing]:
    """The registered domain of a host in lower case, and its standing."""
    domain = registered_domain(host)
    standing = listed_as(domain)
    if host != domain and listed_as(host) is Standing.FREE_HOST:
        return domain, Standing.FREE_HOST
    if standing is Standing.UNKNOWN and domain.count(".") > 1:
        # The Public Suffix List makes each customer of some hosts a domain of its own.
        provider = listed_as(".".join(domain.split(".")[-2:]))
        if provider in (Standing.FREE_HOST, Standing.FREE_MAIL):
            return domain, Standing.FREE_HOST
    return domain, standing


def top_level(domain: str) -> str:
    """With its dot."""
    return domain[domain.rfind(".") :]


def is_throwaway_suffix(domain: str) -> bool:
    return listed_as(top_level(domain)) is Standing.PASSING
