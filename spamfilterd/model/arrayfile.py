"""One file of plain arrays behind a JSON header, written atomically and read by memory map.

Reading raises ModelError for a missing or damaged file, and NewerFormatError for one from a later release.
"""

import json
import mmap
import os
import struct
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamfilterd.errors import ModelError, NewerFormatError
from spamfilterd.wholefile import written_whole

FORMAT_VERSION = 1
StrPath = str | os.PathLike[str]

_MAGIC = b"SPAMFLTD"
_PREAMBLE = struct.Struct("<8sIIII")  # magic, format version, its complement, header length, checksum
_BLOCK = 4096
_ALIGNMENT = 64


def write_arrays(path: StrPath, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    description = json.dumps({"header": header, "arrays": layout}).encode()
    content = bytearray(_PREAMBLE.size) + description
    for array in arrays.values():
        content += bytes(-len(content) % _ALIGNMENT) + array.tobytes()
    content += bytes(-len(content) % _BLOCK)
    versions = FORMAT_VERSION, ~FORMAT_VERSION & 0xFFFFFFFF
    _PREAMBLE.pack_into(content, 0, _MAGIC, *versions, len(description), _checksum(content))

    with written_whole(path) as file:
        file.write(content)


def read_arrays(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header, and the arrays, which cannot be written to."""
    damaged = ModelError(f"the model {path} is damaged; `spamfilterd retrain --full` rebuilds it")
    try:
        with open(path, "rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        magic, version, complement, length, checksum = _PREAMBLE.unpack_from(content)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    except (ValueError, struct.error) as error:
        raise damaged from error
    # The complement tells a flipped bit from a later release, whose file must not be rebuilt over.
    if magic != _MAGIC or version ^ complement != 0xFFFFFFFF:
        raise damaged
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"the model {path} was written by a newer spamfilterd; upgrade this one")
    if len(content) % _BLOCK or checksum != _checksum(content):
        raise damaged
    offset = _PREAMBLE.size + length
    try:
        description = json.loads(content[_PREAMBLE.size : offset])
    except ValueError as error:
        raise damaged from error
    arrays = {}
    for name, (dtype, shape) in description["arrays"].items():
        offset += -offset % _ALIGNMENT
        arrays[name] = np.ndarray(shape, dtype, content, offset)
        offset += arrays[name].nbytes
    return description["header"], arrays


def release(array: NDArray[Any]) -> None:
    """Gives back the memory of the file that the array was read from. Its pages are mapped again when next read."""
    if isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)


def _checksum(content: bytearray | mmap.mmap) -> int:
    """A CRC of the first block and of each block's sum: several times quicker than a CRC of every byte."""
    sums = np.frombuffer(content, "<u8", offset=_BLOCK).reshape(-1, _BLOCK // 8).sum(axis=1, dtype="<u8")
    return zlib.crc32(sums.tobytes(), zlib.crc32(content[_PREAMBLE.size : _BLOCK]))
