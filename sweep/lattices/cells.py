"""A crystal as data: its unit cell, its bonds, and the built-in ones."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError

Rows: TypeAlias = tuple[tuple[float, ...], ...]

#: The couplings of a built-in lattice's first three shells.
SHELL_COUPLINGS = ("coupling", "J2", "J3")
# Lengths this close, as a fraction, are equal: typing 0.866 or 0.577 moves them by less.
SAME_LENGTH = 2e-3
# Lengths that differ by this much of the shortest bond are different. In between, the cell may be
# distorted or just rounded.
OTHER_LENGTH = 3e-2
# The most pairs of sites that a search for shells looks at: about a second's work.
_MOST_PAIRS = 2 * 10**7


class Bond(NamedTuple):
    """From site `source` of a cell to site `target` of the cell that is `offset` cells away."""

    source: int
    target: int
    offset: tuple[int, ...]
    coupling: str

    def reversed(self) -> "Bond":
        """The same bond, seen from its other end."""
        return Bond(self.target, self.source, tuple(-n for n in self.offset), self.coupling)

    def oriented(self) -> "Bond":
        """The one of its two forms that leads to the later site, or else to the later cell."""
        other = self.reversed()
        return self if (self.target, self.offset) > (other.target, other.offset) else other

    def __str__(self) -> str:
        return f"from site {self.source} to site {self.target} in cell {list(self.offset)}"


@dataclass(frozen=True)
class Cell:
    """Cartesian lattice vectors, sites in units of those vectors, and each bond once."""

    name: str
    vectors: Rows
    sites: Rows
    bonds: tuple[Bond, ...] = ()

    def __hash__(self) -> int:
        return hash((self.name, self.vectors, len(self.bonds)))

    @property
    def dimension(self) -> int:
        return len(self.vectors)

    @functools.cached_property
    def couplings(self) -> tuple[str, ...]:
        """The names of the couplings, in the order of their first bonds."""
        return tuple(dict.fromkeys(bond.coupling for bond in self.bonds))

    @functools.cached_property
    def ends(self) -> list[list[tuple[int, bool]]]:
        """For each site, its bonds: their index, and whether they start there."""
        ends: list[list[tuple[int, bool]]] = [[] for _ in self.sites]
        for kind, bond in enumerate(self.bonds):
            ends[bond.source].append((kind, True))
            ends[bond.target].append((kind, False))
        return ends

    @functools.cached_property
    def steps(self) -> NDArray[np.float64]:
        """[bond, axis]: from each bond's source to its target, in units of the vectors."""
        sites = np.array(self.sites, np.float64)
        return np.array([sites[b.target] - sites[b.source] + b.offset for b in self.bonds])

    @functools.cached_property
    def lengths(self) -> NDArray[np.float64]:
        """The length of each bond."""
        return np.asarray(np.linalg.norm(self.steps @ self.vectors, axis=1))

    @functools.cached_property
    def classes(self) -> dict[tuple[str, float], set[int]]:
        """The indices of the bonds of each coupling and length, the shortest first."""
        classes: dict[tuple[str, float], set[int]] = {}
        length = 0.0
        for kind in np.argsort(self.lengths, kind="stable").tolist():
            if self.lengths[kind] > length * (1 + SAME_LENGTH):
                length = float(self.lengths[kind])
            classes.setdefault((self.bonds[kind].coupling, length), set()).add(kind)
        return classes

    def with_bonds(self, bonds: Sequence[Bond]) -> "Cell":
        """The same sites, with other bonds."""
        return replace(self, bonds=tuple(bonds))


def shells(cell: Cell) -> Iterator[list[Bond]]:
    """The bonds to the nearest neighbours, then those to the next nearest, and so on.

    They have no coupling yet. A shell is every pair of sites at one distance.
    """
    done, number = 0.0, 1
    radius = float(np.linalg.norm(cell.vectors, axis=1).min()) / len(cell.sites)
    while True:
        radius *= 1.5
        lengths, rows = _pairs_within(cell, radius)
        gap = OTHER_LENGTH * lengths.min(initial=radius, where=lengths > 0)
        while (left := lengths[lengths > done]).size and left.min() + 2 * gap < radius:
            shortest = left.min()
            done = shortest * (1 + SAME_LENGTH)
            if (near := left[(left > done) & (left < done + gap)]).size:
                raise InputError(
                    f"shell {number} is unclear, since sites lie {shortest:.4g} and "
                    f"{near.min():.4g} apart; give the cell more digits if these are meant to be "
                    "equal, or else list the bonds"
                )
            found = rows[(lengths >= shortest) & (lengths <= done)].tolist()
            bonds = {Bond(i, j, tuple(offset), "").oriented() for i, j, *offset in found}
            yield sorted(bonds, key=_rank)
            number += 1


def _rank(bond: Bond) -> tuple[int, ...]:
    """Bonds along the axes come first, in the order of the axes."""
    reach = [abs(n) for n in bond.offset]
    return bond.source, bond.target, sum(reach), *(-n for n in reach), *bond.offset


def _pairs_within(cell: Cell, radius: float) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The lengths and the rows (source, target, *offset) of the pairs up to a distance."""
    sites = np.array(cell.sites, np.float64)
    # A sphere reaches so many cells along each axis, however oblique the vectors are.
    reach = np.floor(radius * np.linalg.norm(np.linalg.inv(cell.vectors), axis=0) + 0.5)
    if np.prod(2 * reach + 1) * len(sites) ** 2 > _MOST_PAIRS:
        raise InputError("the cell is too oblique to search for shells; list the bonds")
    around = np.array(list(itertools.product(*(range(-n, n + 1) for n in reach.astype(int)))))
    lengths, rows = [], []
    for source, position in enumerate(sites):
        offsets = around - np.rint(sites - position).astype(int)[:, None]  # [target, image, axis]
        apart = np.linalg.norm((offsets + (sites - position)[:, None]) @ cell.vectors, axis=-1)
        target, image = np.nonzero(apart <= radius)
        lengths.append(apart[target, image])
        rows.append(np.column_stack([np.full_like(target, source), target, offsets[target, image]]))
    return np.concatenate(lengths), np.concatenate(rows)


def _scaled(factor: float, *vectors: tuple[float, ...]) -> Rows:
    return tuple(tuple(factor * x for x in vector) for vector in vectors)


_HEXAGONAL = (1, 0), (1 / 2, sqrt(3) / 2)
_FACE_CENTRED = (0, 1, 1), (1, 0, 1), (1, 1, 0)
# The vectors and sites of primitive cells in which nearest neighbours are 1 apart.
_GEOMETRY: dict[str, tuple[Rows, Rows]] = {
    "chain": (((1,),), ((0,),)),
    "square": (((1, 0), (0, 1)), ((0, 0),)),
    "cubic": (((1, 0, 0), (0, 1, 0), (0, 0, 1)), ((0, 0, 0),)),
    "triangular": (((1, 0), (-1 / 2, sqrt(3) / 2)), ((0, 0),)),
    "honeycomb": (_scaled(sqrt(3), *_HEXAGONAL), ((0, 0), (1 / 3, 1 / 3))),
    "kagome": (_scaled(2, *_HEXAGONAL), ((0, 0), (1 / 2, 0), (0, 1 / 2))),
    "bcc": (_scaled(1 / sqrt(3), (-1, 1, 1), (1, -1, 1), (1, 1, -1)), ((0, 0, 0),)),
    "fcc": (_scaled(1 / sqrt(2), *_FACE_CENTRED), ((0, 0, 0),)),
    "diamond": (_scaled(2 / sqrt(3), *_FACE_CENTRED), ((0, 0, 0), (1 / 4, 1 / 4, 1 / 4))),
    "pyrochlore": (
        _scaled(sqrt(2), *_FACE_CENTRED),
        ((0, 0, 0), (1 / 2, 0, 0), (0, 1 / 2, 0), (0, 0, 1 / 2)),
    ),
}
LATTICES = tuple(_GEOMETRY)
#: The lattices that the packed Ising kernel serves.
CLASSIC = LATTICES[:5]


@functools.cache
def built_in(name: str, count: int = len(SHELL_COUPLINGS)) -> Cell:
    """A built-in cell, with the bonds of its first `count` shells."""
    cell = Cell(name, *_GEOMETRY[name])
    named = zip(SHELL_COUPLINGS[:count], shells(cell), strict=False)
    return cell.with_bonds([b._replace(coupling=J) for J, shell in named for b in shell])
