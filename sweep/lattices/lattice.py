"""Lattices: their sites, bonds and sublattices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

MAX_SITES = 2**26

# From a cell to its neighbours; each vector also stands for its opposite. A honeycomb cell holds
# two sites, and the vectors lead from the first site to second sites.
_STEPS: dict[str, list[tuple[int, ...]]] = {
    "chain": [(1,)],
    "square": [(1, 0), (0, 1)],
    "cubic": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "triangular": [(1, 0), (0, 1), (1, 1)],
    "honeycomb": [(0, 0), (-1, 0), (0, -1)],
}
LATTICES = tuple(_STEPS)


@dataclass(frozen=True)
class Lattice:
    """L cells along each axis. Sites are numbered as the elements of an array of `shape`."""

    name: str
    L: int
    periodic: bool = True

    @property
    def dimension(self) -> int:
        return len(_STEPS[self.name][0])

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.L,) * self.dimension + ((2,) if self.name == "honeycomb" else ())

    @property
    def sites(self) -> int:
        return int(self.L**self.dimension) * (2 if self.name == "honeycomb" else 1)

    @property
    def coordination(self) -> int:
        """Bonds of a site in the bulk."""
        return len(_STEPS[self.name]) * (1 if self.name == "honeycomb" else 2)

    @property
    def bipartite(self) -> bool:
        """Whether every bond joins sites of opposite `parity`."""
        if self.name in ("triangular", "honeycomb"):
            return self.name == "honeycomb"
        return self.L % 2 == 0 or not self.periodic

    def coordinates(self) -> tuple[NDArray[np.int32], ...]:
        """One index array per axis of `shape`; they broadcast against each other."""
        return np.indices(self.shape, np.int32, sparse=True)

    def parity(self) -> NDArray[np.uint8]:
        """Each site's colour, 0 or 1, on the chequerboard."""
        axes = self.coordinates()[-1:] if self.name == "honeycomb" else self.coordinates()
        parity = np.zeros(self.shape, np.uint8)
        for x in axes:
            parity ^= (x % 2).astype(np.uint8)
        return parity

    def shifted(self, values: NDArray[np.int32], direction: int) -> NDArray[np.int32]:
        """At each site, the value at its neighbour in `direction`; -1 past an open edge."""
        steps = np.array(_STEPS[self.name])
        if self.name != "honeycomb":
            return self._shift(values, steps[direction // 2] * (-1) ** direction)
        step = steps[direction]
        return np.stack([self._shift(values[..., 1], step), self._shift(values[..., 0], -step)], -1)

    def _shift(self, values: NDArray[np.int32], step: NDArray[np.int64]) -> NDArray[np.int32]:
        out = np.roll(values, tuple(-step), tuple(range(self.dimension)))
        if not self.periodic:
            for axis in np.flatnonzero(step):
                np.moveaxis(out, int(axis), 0)[-1 if step[axis] > 0 else 0] = -1
        return out

    @cached_property
    def strides(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Each site's kind, and the strides: its kth neighbour is `site + strides[kind + k]`.

        A byte for each site stays in the CPU's cache where a table of neighbours would not.
        Past an open edge the stride is N, which leads to a ghost site.
        """
        kinds = np.zeros(self.shape, np.uint8)
        for x in self.coordinates():  # first, inside or last along each axis
            kinds = 3 * kinds + (x > 0) + (x == x.max())
        sites = np.arange(self.sites, dtype=np.int32).reshape(self.shape)
        example = np.zeros(3 ** len(self.shape), np.int32)
        example[kinds] = sites
        strides = np.empty((len(example), self.coordination), np.int64)
        for direction in range(self.coordination):
            other = self.shifted(sites, direction).ravel()[example]
            strides[:, direction] = np.where(other < 0, self.sites, other - example)
        return (kinds * np.uint8(self.coordination)).ravel(), strides.ravel()

    @property
    def neighbours(self) -> NDArray[np.int64]:
        """A table [site, direction]. Past an open edge, it holds a ghost site, from N on."""
        kinds, strides = self.strides
        rows = strides.reshape(-1, self.coordination)[kinds // self.coordination]
        return np.asarray(np.arange(self.sites)[:, None] + rows)

    @property
    def with_ghosts(self) -> int:
        """The number of sites and ghost sites."""
        return self.sites * (1 if self.periodic else 2)

    @property
    def bonds(self) -> int:
        """The number of bonds. A periodic L = 2 has two between each pair of neighbours."""
        lengths = self.L - np.abs(_STEPS[self.name]) * (not self.periodic)
        return int(lengths.prod(axis=1).sum())

    def phases(self) -> list[NDArray[np.float64]]:
        """k·r at each site, for the smallest wave vector k along each axis."""
        x = self.coordinates()
        within_cell = x[2] / 3 if self.name == "honeycomb" else 0.0
        return [2 * np.pi / self.L * (x[axis] + within_cell) for axis in range(self.dimension)]

    def smallest_wave_number(self) -> float:
        """The lattice's |k| for those wave vectors: 2 sin(π/L) on a hypercubic lattice."""
        along = np.array(_STEPS[self.name])[:, 0] + (1 / 3 if self.name == "honeycomb" else 0)
        return float(np.sqrt(2 * self.dimension * np.mean(1 - np.cos(2 * np.pi / self.L * along))))
