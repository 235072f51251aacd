"""A point's array-valued results, in a file that its record names by checksum."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError
from sweep.store import encoding
from sweep.store.files import PRIVATE, Files
from sweep.store.identities import Point


@dataclass(frozen=True)
class ArrayResult:
    long_name: str
    units: str
    coordinates: dict[str, Any]  # the values along each dimension
    value: NDArray[np.float64]
    error: NDArray[np.float64]
    withheld: NDArray[np.int64] | None = None  # the flat indices of components not to be quoted
    advice: str = ""  # why they are not

    def quoted(self) -> "ArrayResult":
        """The same, with NaN for the components that are withheld."""
        if self.withheld is None:
            return self
        value, error = np.array(self.value), np.array(self.error)
        value.flat[self.withheld] = error.flat[self.withheld] = np.nan
        return replace(self, value=value, error=error)


def write_arrays(files: Files, point: Point, results: dict[str, ArrayResult]) -> int:
    """Store them beside any earlier ones, and return the checksum."""
    content = encoding.pack({name: vars(result) for name, result in results.items()})
    files.put(f"{_folder(point)}/{(checksum := encoding.checksum(content))}", content)
    return checksum


def read_arrays(files: Files, point: Point, checksum: int) -> dict[str, ArrayResult]:
    try:
        found = encoding.unpack(
            encoding.intact(files.get(f"{_folder(point)}/{checksum}"), checksum)
        )
    except DamageError as error:
        raise DamageError(f"at {point}: the file of its array results: {error}") from None
    return {name: ArrayResult(**fields) for name, fields in found.items()}


def prune_arrays(files: Files, point: Point, kept: int) -> None:
    """Delete those that no stored record names any more."""
    for name in set(files.names(_folder(point))) - {str(kept)}:
        files.delete(f"{_folder(point)}/{name}")


def _folder(point: Point) -> str:
    return f"{PRIVATE}/arrays/{point.identity}"


def has_sound_arrays(files: Files, point: Point, checksum: int | None) -> bool:
    """Whether the array results that a record names, if any, can be read."""
    try:
        if checksum is not None:
            read_arrays(files, point, checksum)
    except DamageError:
        return False
    return True
