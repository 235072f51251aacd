"""A finite lattice: a box of cells, and the tables of its sites and bonds.

A `Lattice` itself is a few numbers. Tables are made when asked for, and only the last few are kept.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sweep.lattices.cells import CLASSIC, SAME_LENGTH, Bond, Cell, built_in
from sweep.lattices.frustration import count_parts, satisfying_signs

BOUNDARIES = ("periodic", "open", "antiperiodic")
_PATCH = 12  # cells along each axis: enough for the loops that frustrate any usual lattice


class BondList(NamedTuple):
    """Each bond once, from site `i` to site `j`."""

    i: NDArray[np.int32]
    j: NDArray[np.int32]
    kind: NDArray[np.int16]  # the index into `cell.bonds`
    sign: NDArray[np.int8]  # -1 across an antiperiodic edge


class NeighbourTable(NamedTuple):
    """Each bond from both of its ends, as [site, direction]."""

    other: NDArray[np.int32]  # N where there is no neighbour
    kind: NDArray[np.int16]
    sign: NDArray[np.int8]  # 0 where there is no neighbour
    forward: NDArray[np.bool_]  # whether the site is the bond's source


class SmallestWaves(NamedTuple):
    """The wave vectors that give ξ, in reciprocal cells, and the lattice's |k| for them."""

    q: NDArray[np.float64]
    wave_number: float


@dataclass(frozen=True)
class Lattice:
    """So many cells along each axis. Sites are numbered as the elements of an array of `shape`."""

    cell: Cell
    sides: tuple[int, ...]
    boundaries: tuple[str, ...]

    @classmethod
    def named(cls, name: str, L: int, boundary: str = "periodic") -> "Lattice":
        """A built-in lattice of equal sides, with its nearest-neighbour bonds."""
        cell = built_in(name, 1)
        return cls(cell, (L,) * cell.dimension, (boundary,) * cell.dimension)

    @property
    def name(self) -> str:
        return self.cell.name

    @property
    def dimension(self) -> int:
        return self.cell.dimension

    @property
    def shape(self) -> tuple[int, ...]:
        """The sides, and then the sites in a cell if there are several."""
        return (*self.sides, len(self.cell.sites)) if len(self.cell.sites) > 1 else self.sides

    @property
    def sites(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def coordination(self) -> int:
        """The most bonds that a site has in the bulk."""
        return max(map(len, self.cell.ends))

    @cached_property
    def bonds(self) -> int:
        """The number of bonds. Two that a small torus wraps onto one pair both count."""
        return sum(
            math.prod(
                max(side - abs(n), 0) if boundary == "open" else side
                for n, side, boundary in zip(bond.offset, self.sides, self.boundaries, strict=True)
            )
            for bond in self.cell.bonds
        )

    @property
    def periodic(self) -> bool:
        """Whether every axis is periodic."""
        return set(self.boundaries) == {"periodic"}

    @cached_property
    def classic(self) -> bool:
        """Whether it is one of `CLASSIC`, with one shell, equal sides and plain edges."""
        regular = (Lattice.named(n, self.sides[0], b) for n in CLASSIC for b in BOUNDARIES[:2])
        return self.name in CLASSIC and self in regular

    @property
    def neighbour_table(self) -> NeighbourTable:
        return _neighbour_table(self)

    @property
    def bond_list(self) -> BondList:
        other, kind, sign, forward = self.neighbour_table
        chosen = forward & (sign != 0)
        i = np.repeat(np.arange(self.sites, dtype=np.int32), chosen.sum(axis=1))
        return BondList(i, other[chosen], kind[chosen], sign[chosen])

    @property
    def displacements(self) -> NDArray[np.float64]:
        """[kind, axis]: the Cartesian vector from a bond's source to its target."""
        return np.asarray(self.cell.steps @ self.cell.vectors)

    def gauge(self, couplings: ArrayLike) -> NDArray[np.int8] | None:
        """The ±1 that make every bond ferromagnetic, in an array of `shape`; None if frustrated.

        `couplings` holds J for each kind of bond.
        """
        return _gauge(self, _signs(couplings))

    def frustrated(self, couplings: ArrayLike) -> bool:
        """Whether there is no `gauge`. It is cheap enough to ask at every point of a grid."""
        return _frustrated(self, _signs(couplings))

    def parts(self, couplings: ArrayLike) -> int:
        """The number of groups of sites that no bond with a coupling joins to each other."""
        return _parts(self, _signs(couplings))

    def coordinates(self) -> tuple[NDArray[np.int32], ...]:
        """One index array per axis of `shape`; they broadcast against each other."""
        return np.indices(self.shape, np.int32, sparse=True)

    def fractional(self) -> list[NDArray[np.float64]]:
        """Each site's position along each lattice vector, in cells; they broadcast to `shape`."""
        return [x + within for x, within in zip(self.coordinates(), self._within, strict=False)]

    @property
    def _within(self) -> NDArray[np.float64]:
        return np.array(self.cell.sites, np.float64).T

    def positions(self) -> NDArray[np.float64]:
        """[*shape, axis]: the Cartesian position of each site."""
        return np.asarray(np.stack(np.broadcast_arrays(*self.fractional()), -1) @ self.cell.vectors)

    def phases(self, q: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
        """q·r in radians at each site, in an array of `shape`, for q in reciprocal cells."""
        terms = (2 * np.pi * along * x for along, x in zip(q, self.fractional(), strict=True))
        return sum(terms, np.zeros(self.shape))

    @cached_property
    def smallest_waves(self) -> SmallestWaves:
        """The shortest of the wave vectors with one period along a periodic axis.

        Their |k| is 2 sin(π/L) on a hypercubic lattice. In general it is the true |k|, scaled by
        the dispersion Σ 2(1 - cos k·δ) / Σ (k·δ)² of the shortest bonds δ that feel the wave.
        """
        q = np.diag(1 / np.array(self.sides))[np.array(self.boundaries) == "periodic"]
        k = 2 * np.pi * np.linalg.norm(q @ np.linalg.inv(self.cell.vectors).T, axis=1)
        q = q[k <= k.min() * (1 + SAME_LENGTH)]
        angles = 2 * np.pi * self.cell.steps @ q.T
        lengths = np.where(angles.any(axis=1), self.cell.lengths, np.inf)
        angles = angles[lengths <= lengths.min() * (1 + SAME_LENGTH)]
        scale = np.sum(4 * np.sin(angles / 2) ** 2) / np.sum(angles**2) if angles.any() else 1.0
        return SmallestWaves(q, float(k.min() * np.sqrt(scale)))

    def shifted(self, values: NDArray[np.int32], direction: int) -> NDArray[np.int32]:
        """At each site, the value at its neighbour in `direction`; -1 where there is none."""
        values = values.reshape(*self.sides, -1)
        out = np.full_like(values, -1)
        for site, ends in enumerate(self.cell.ends):
            for kind, forward in ends[direction : direction + 1]:
                bond = self.cell.bonds[kind] if forward else self.cell.bonds[kind].reversed()
                back = [-n for n in bond.offset]
                found = np.roll(values[..., bond.target], back, range(self.dimension))
                np.copyto(out[..., site], found, where=self._edge_signs(bond) != 0)
        return out.reshape(self.shape)

    def _edge_signs(self, bond: Bond) -> NDArray[np.int8]:
        """For the bond from each cell: 0 across an open edge, -1 across an antiperiodic one."""
        signs = np.ones((1,) * self.dimension, np.int8)
        cells = np.indices(self.sides, sparse=True)
        for x, n, side, edge in zip(cells, bond.offset, self.sides, self.boundaries, strict=True):
            if n and edge != "periodic":
                crossings = (x + n) // side
                factor = crossings == 0 if edge == "open" else 1 - 2 * (crossings % 2)
                signs = signs * factor.astype(np.int8)
        return signs

    def parity(self) -> NDArray[np.uint8]:
        """Each site's colour, 0 or 1, on the chequerboard of a `classic` lattice."""
        parity = np.zeros(self.shape, np.uint8)
        for x in self.coordinates()[self.dimension :] or self.coordinates():
            parity ^= (x % 2).astype(np.uint8)
        return parity


@functools.lru_cache(maxsize=2)
def _neighbour_table(lattice: Lattice) -> NeighbourTable:
    cell, size, z = lattice.cell, lattice.sites, lattice.coordination
    types = np.int32, np.int16, np.int8, np.bool_
    columns: list[Any] = [np.zeros((*lattice.sides, len(cell.sites), z), t) for t in types]
    table, numbers = NeighbourTable(*columns), np.arange(size, dtype=np.int32)
    for direction in range(z):
        table.other.reshape(size, z)[:, direction] = lattice.shifted(numbers, direction).ravel()
    table.other[table.other < 0] = size
    for site, ends in enumerate(cell.ends):
        for direction, (kind, forward) in enumerate(ends):
            bond = cell.bonds[kind] if forward else cell.bonds[kind].reversed()
            table.sign[..., site, direction] = lattice._edge_signs(bond)
            table.kind[..., site, direction], table.forward[..., site, direction] = kind, forward
    return NeighbourTable(*(column.reshape(size, z) for column in columns))


def _signs(couplings: ArrayLike) -> tuple[int, ...]:
    return tuple(np.sign(couplings).astype(int).tolist())


@functools.lru_cache(maxsize=4)
def _gauge(lattice: Lattice, signs: tuple[int, ...]) -> NDArray[np.int8] | None:
    if _is_ferromagnet(lattice, signs):
        return np.ones(lattice.shape, np.int8)
    if _is_large_antiferromagnet(lattice, signs):
        return None if _frustrated(lattice, signs) else 1 - 2 * lattice.parity().view(np.int8)
    table = lattice.neighbour_table
    found = satisfying_signs(table.other, np.array(signs, np.int8)[table.kind] * table.sign)
    return None if found is None else found.reshape(lattice.shape)


@functools.lru_cache(maxsize=2**14)
def _frustrated(lattice: Lattice, signs: tuple[int, ...]) -> bool:
    if _is_large_antiferromagnet(lattice, signs):
        lattice = Lattice.named(lattice.name, 2 + lattice.sides[0] % 2, lattice.boundaries[0])
    if _is_ferromagnet(lattice, signs):
        return False
    if max(lattice.sides) > _PATCH:  # a conflict within a part of it needs no table of the whole
        sides = tuple(min(side, _PATCH) for side in lattice.sides)
        if _frustrated(Lattice(lattice.cell, sides, ("open",) * len(sides)), signs):
            return True
    return _gauge(lattice, signs) is None


@functools.lru_cache(maxsize=2**14)
def _parts(lattice: Lattice, signs: tuple[int, ...]) -> int:
    table = lattice.neighbour_table
    return count_parts(table.other, np.array(signs, np.int8)[table.kind] * table.sign)


def _is_ferromagnet(lattice: Lattice, signs: tuple[int, ...]) -> bool:
    return min(signs) >= 0 and "antiperiodic" not in lattice.boundaries


def _is_large_antiferromagnet(lattice: Lattice, signs: tuple[int, ...]) -> bool:
    """A classic one needs no table: it is frustrated just if L = 2 or 3, of its parity, is."""
    return lattice.classic and lattice.sides[0] > 3 and set(signs) == {-1}
