"""Storing what was measured as float32, unless that would change how it fluctuates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError

_FEWEST_GAPS = 64  # between float32 numbers, in a standard deviation: the variance gains 2e-5
_FEWEST_MOVES = 16  # fewer may all be small by chance
_JITTER = 1e-13  # of its value: a conserved quantity moves so much by the rounding of doubles
_WATCHED, _WATCHED_NUMBERS = 256, 2**16  # the latest samples, unless they hold more numbers


class Rounding:
    """Watches the latest measurements of one series of a chain."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name, self.latest = name, np.empty((0, *shape))
        self.watched = min(
            max(_WATCHED_NUMBERS // int(np.prod(shape)), 2 * _FEWEST_MOVES), _WATCHED
        )

    @np.errstate(all="ignore")  # the caller refuses what is not finite
    def store(self, measured: NDArray[np.float64], out: NDArray[Any]) -> None:
        """Copy `measured` to `out`, or refuse to."""
        out[:] = measured
        x = self.latest = np.concatenate([self.latest, measured[-self.watched :]])[-self.watched :]
        stored = x.astype(np.float32)
        moves = (np.abs(np.diff(x, axis=0)) > _JITTER * np.abs(x[1:])).sum(axis=0)
        gap = np.spacing(np.abs(stored).max(axis=0, initial=0))
        telling = (moves >= _FEWEST_MOVES) & (stored != x).any(axis=0)
        if telling.any() and (telling & (x.std(axis=0) < _FEWEST_GAPS * gap)).any():
            raise InputError(
                f"the series '{self.name}' varies too little beside its size to be stored as "
                "float32; give it the dtype float64, in a new store"
            )
