"""Where each Ising spin sits among the packed bits, and the order in which a sweep visits them.

Sites with the same parities of their coordinates form one *string* of bits. A *visit* updates up
to 512 sites of a string that share no bond, as its recipe says. The order of the visits decides
which coin goes to which site, so it is part of the stream.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.ising.recipes import WORDS, Direction, RecipeBook
from sweep.kernels.simd import BITS, LANES, Words
from sweep.lattices.lattice import Lattice

_TURNS_IN_A_STRING = 8  # more than a site has bonds to lack, or ways to lie on the seams


class Layout(NamedTuple):
    """The plan of one sweep. A *row* is a run of sites that go to two strings in turn."""

    visits: NDArray[np.int64]  # pairs: the first word, and the start of the recipe
    recipes: NDArray[np.int64]
    masks: Words
    rows: NDArray[np.int32]  # [row, 2]: the bits of its first two sites
    row_length: int
    sites: int
    bonds: int
    words: int
    last_whole: int  # the index in `visits` of the last that takes a whole vector of coins


class _Bonds(NamedTuple):
    """Those of a whole string in one direction."""

    offsets: list[int]  # from a site's bit to its neighbour's
    masks: Words  # [vector, mask, lane]: first the bonds that are final, then one for each offset


@functools.lru_cache(maxsize=16)
def layout(lattice: Lattice) -> Layout:
    """Plan one sweep of a lattice."""
    strings = _strings(lattice)
    position = np.empty(lattice.shape, np.int32)
    end = BITS  # a spare vector at each end keeps every read inside the array
    box = position[strings[0]].shape  # strings of one shape lie at constant offsets from each other
    local = np.arange(np.prod(box), dtype=np.int32).reshape(box)
    for string in strings:
        position[string] = end + local[tuple(map(slice, position[string].shape))]
        end += -(-local.size // BITS) * BITS

    turn, missing = _turns(lattice, strings, position)
    directions: list[list[_Bonds]] = [[] for _ in strings]
    for direction in range(lattice.coordination):
        source, then = lattice.shifted(position, direction), lattice.shifted(turn, direction)
        # Past an open edge a spin is its own neighbour, which breaks no bond.
        offset, final = np.where(source < 0, 0, source - position), (then >= 0) & (then < turn)
        for found, string in zip(directions, strings, strict=True):
            offsets = dict(_groups(offset[string]))
            vectors = [_vectors(flags, box) for flags in (final[string], *offsets.values())]
            found.append(_Bonds(list(offsets), np.stack(vectors, axis=1)))

    book, visits, parity = RecipeBook(), [], lattice.parity()
    for found, string in zip(directions, strings, strict=True):
        found.sort(key=lambda one: (all(n % 64 for n in one.offsets), len(one.offsets)))
        first, colour = int(position[string].flat[0]) // 64, int(parity[string].flat[0])
        for _, sites in _groups(turn[string]):
            lacking = int(missing[string][sites][0])
            for vector, recipe in _recipes(book, _vectors(sites, box), found, lacking, colour):
                visits += [first + LANES * vector, recipe]

    row_length = lattice.sites if _has_basis(lattice) else lattice.shape[-1]
    rows = position.reshape(-1, row_length)[:, :2].copy()
    sizes = row_length, lattice.sites, lattice.bonds, end // 64 + LANES
    recipes, masks = book.arrays()
    last_whole = 2 * np.flatnonzero(recipes[WORDS:][visits[1::2]] == LANES).max(initial=0)
    return Layout(np.array(visits), recipes, masks, rows, *sizes, int(last_whole))


def _has_basis(lattice: Lattice) -> bool:
    return len(lattice.shape) > lattice.dimension


def _strings(lattice: Lattice) -> list[tuple[slice, ...]]:
    """The sites of each string, as slices, with the chequerboard's first colour first."""
    if _has_basis(lattice):  # a cell's two sites are the two colours
        return [(*[slice(None)] * lattice.dimension, slice(b, b + 1)) for b in (0, 1)]
    corners = sorted(itertools.product((0, 1), repeat=lattice.dimension), key=lambda c: sum(c) % 2)
    return [tuple(slice(x, None, 2) for x in corner) for corner in corners]


def _turns(
    lattice: Lattice, strings: list[tuple[slice, ...]], position: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """When in a sweep each site is updated, and how many bonds it lacks.

    Sites of one turn lie in one string, share no bond and lack equally many.
    """
    missing, seam = np.zeros((2, *lattice.shape), np.int32)
    if not lattice.periodic:
        for direction in range(lattice.coordination):
            missing += lattice.shifted(position, direction) < 0
    elif not _has_basis(lattice):
        # Along an odd side, the first and last layer are neighbours within one string. A diagonal
        # bond can cross two such seams at once, and then each seam needs a turn of its own.
        diagonals = lattice.coordination > 2 * lattice.dimension
        for axis, (x, side) in enumerate(zip(lattice.coordinates(), lattice.shape, strict=True)):
            if side % 2:
                seam ^= (x == side - 1) * np.int32(2**axis if diagonals else 1)
    turn = missing + seam
    for k, string in enumerate(strings):
        turn[string] += _TURNS_IN_A_STRING * k
    return turn, missing


def _groups(labels: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Each of a few distinct labels, in order, and where it occurs."""
    left = labels.ravel()
    while left.size:
        label = left.min()
        yield int(label), labels == label
        left = left[left != label]


def _vectors(flags: NDArray[np.bool_], box: tuple[int, ...]) -> Words:
    """A flag for each site of a string, as bits [vector, lane]."""
    size = np.prod(box)
    padded = np.zeros(size + -size % BITS, np.bool_)
    padded[:size].reshape(box)[tuple(map(slice, flags.shape))] = flags
    return np.packbits(padded, bitorder="little").view(np.uint64).reshape(-1, LANES)


def _recipes(
    book: RecipeBook, live: Words, directions: list[_Bonds], missing: int, colour: int
) -> Iterator[tuple[int, int]]:
    """Each vector that has sites in a turn, and the recipe for its visit."""
    masks = np.concatenate([live[:, None], *(bonds.masks for bonds in directions)], axis=1)
    masks &= live[:, None]
    known: dict[bytes, int] = {}
    for vector in np.flatnonzero(live.any(axis=1)).tolist():
        if (look := masks[vector].tobytes()) not in known:
            each = (int.from_bytes(mask.tobytes(), "little") for mask in masks[vector])
            sites = next(each)
            found = [Direction(next(each), {n: next(each) for n in d.offsets}) for d in directions]
            known[look] = book.add(sites, missing, colour, found)
        yield vector, known[look]
