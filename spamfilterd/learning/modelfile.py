"""Model files, stamped with the version of the features. Reading raises ModelError or NewerFormatError."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from spamfilterd.errors import OutdatedModelError
from spamfilterd.features.views import FEATURE_VERSION
from spamfilterd.model.arrayfile import StrPath, read_arrays, write_arrays


def write_model(path: StrPath, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    write_arrays(path, {"features": FEATURE_VERSION, **header}, arrays)


def read_model(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    header, arrays = read_arrays(path)
    if header["features"] != FEATURE_VERSION:
        raise OutdatedModelError(f"the model {path} has other features; `spamfilterd retrain --full` rebuilds it")
    return header, arrays
