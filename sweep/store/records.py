"""Each point's reduction, kept in one checksummed file that is replaced whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError
from sweep.store import encoding
from sweep.store.files import PRIVATE, Files
from sweep.store.manifest import Ask, Key

_KEY = f"{PRIVATE}/results"

STATUSES = (
    "not_requested",
    "incomplete",
    "constant",
    "starts_disagree",
    "chains_disagree",
    "too_short",
    "ok",
)
QUOTABLE = ("ok", "constant")


@dataclass(frozen=True)
class Record:
    """A point's results, quotable or not. Times are in sweeps."""

    lengths: dict[Key, int]  # the samples that each chain had
    used: tuple[Key, ...]  # the chains that went in
    recipe: tuple[Any, ...]  # all else that decided the numbers
    goal: str  # the `Ask.goal` that the run length was decided for
    status: str
    advice: str
    stuck: bool
    factor: float  # how many times as long the chains should be, if not quotable
    names: tuple[str, ...]
    numbers: NDArray[np.float64]  # [value, error, τ, error of τ; result]
    discarded: int
    sweeps: int
    starts_agree: float
    starts_sigmas: float
    by_start: dict[str, NDArray[np.float64]]  # [value or error, result]
    blocking: NDArray[np.float64]  # [result, plain or improved, level]

    def answers(self, ask: Ask) -> bool:
        """Whether all that was asked went into this record."""
        long_enough = all(self.lengths.get(key, 0) >= n for key, n in ask.lengths.items())
        return long_enough and ask.goal in ("", self.goal)


def read_records(files: Files) -> dict[Key, Record]:
    """The records, by point."""
    if (content := files.get(_KEY)) is None:
        return {}
    try:
        return {key: Record(**fields) for key, fields in encoding.unpack(content).items()}
    except DamageError as error:
        raise DamageError(f"the results file of {files.location}: {error}") from None


def write_records(files: Files, records: dict[Key, Record]) -> None:
    """Replace all records in one step."""
    files.put(_KEY, encoding.pack({key: vars(r) for key, r in records.items()}), durable=True)
