"""The .npz files that commands read and write."""

import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from wavetile._cli.errors import CommandError
from wavetile._files import check_destination, replacing
from wavetile._frameworks import NumpyArray


def _native(array: NumpyArray) -> NumpyArray:
    # The format has no name for bfloat16, and stores it as two anonymous bytes.
    if array.dtype == np.dtype("V2"):
        return np.asarray(array.view(ml_dtypes.bfloat16))
    return np.asarray(array, array.dtype.newbyteorder("="))


def check_files(source: Path, destination: Path) -> None:
    check_destination(destination)
    if destination.exists() and destination.samefile(source):
        raise CommandError(f"the output would replace the input, {source}; give it another name")


def read_arrays(
    path: Path, is_wanted: Callable[[str], bool], required: Sequence[str] = ()
) -> dict[str, NumpyArray]:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise CommandError(f"{path} is not an .npz file, or is cut short; np.savez writes one")
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                held = list(archive)
                arrays = {key: _native(np.asarray(archive[key])) for key in held if is_wanted(key)}
        except Exception as error:  # Damage surfaces as an error of zipfile, zlib or NumPy.
            raise CommandError(f"cannot read {path}: {error}") from error
    if missing := [key for key in required if key not in arrays]:
        raise CommandError(
            f"{path} has no array named {' or '.join(missing)}; "
            f"it holds {', '.join(held) or 'nothing'}"
        )
    if unused := [key for key in held if key not in arrays]:
        print(f"wavetile: ignoring {', '.join(unused)} in {path}", file=sys.stderr)
    return arrays


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)
    summary = ", ".join(f"{key} {value.dtype}{list(value.shape)}" for key, value in arrays.items())
    print(f"wrote {path}: {summary}")
