"""Where each Ising spin sits among the packed bits, and how a vector of them finds its neighbours.

Sites with the same parities of their coordinates form one string of bits. A *visit* updates up to
512 sites of a string that share no bond. Their neighbours in one direction are put together from a
few *reads*: load a vector nearby, rotate each word, and take the bits under a mask.

Visits that look alike share a *recipe*, a run of integers: the fields below, then the reads of each
direction, as (word offset, rotation, mask of the next read or 0). A direction's first read needs no
mask, and in the first half of the directions it is not rotated either.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.simd import BITS, LANES, Words, aligned
from sweep.lattices.lattice import Lattice

LIVE = 0  # the mask of the sites to update
WORDS = 1  # how many words of coins they need
MISSING = 2  # bonds that they lack, at an open edge
PARITY = 3  # 0 or 32, by their colour on the chequerboard
COUNTS = 4  # whether this visit is the last to touch any bond
FINAL = 5  # for each of six directions, the mask of those bonds
READS = 11


class Layout(NamedTuple):
    visits: NDArray[np.int64]  # pairs: the first word, and the start of the recipe
    recipes: NDArray[np.int64]
    masks: Words
    position: NDArray[np.int32]  # each site's bit
    words: int
    bonds: int


class _Direction(NamedTuple):
    reads: list[int]  # 64 · word offset + rotation
    masks: Words  # [vector, mask, lane]: first the bonds that are final, then one for each read


@functools.lru_cache(maxsize=4)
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

    def pack(flags: NDArray[np.bool_]) -> Words:
        flags = np.pad(flags, [(0, a - b) for a, b in zip(box, flags.shape, strict=True)])
        bits = np.packbits(flags.ravel(), bitorder="little")
        return np.pad(bits, (0, -bits.size % (BITS // 8))).view(np.uint64).reshape(-1, LANES)

    turn, missing = _turns(lattice, strings, position)
    directions: list[list[_Direction]] = [[] for _ in strings]
    for direction in range(lattice.coordination):
        source, then = lattice.shifted(position, direction), lattice.shifted(turn, direction)
        for found, string in zip(directions, strings, strict=True):
            reads = dict(_groups(_reads(position[string], source[string])))
            final = (then[string] >= 0) & (then[string] < turn[string])
            masks = np.stack([pack(flags) for flags in (final, *reads.values())], axis=1)
            found.append(_Direction(list(reads), masks))

    book, visits, parity = _Recipes(), [], lattice.parity()
    for found, string in zip(directions, strings, strict=True):
        found.sort(key=lambda one: (all(read % 64 for read in one.reads), len(one.reads)))
        masks = np.concatenate([direction.masks for direction in found], axis=1)
        first = int(position[string].flat[0]) // 64
        for now, sites in _groups(turn[string]):
            live = pack(sites)
            fields = int(missing[string][sites][0]), 32 * int(parity[string].flat[0])
            for v in np.flatnonzero(live.any(axis=1)):
                recipe = book.find(now, live[v], masks[v] & live[v], found, fields)
                visits += [first + LANES * int(v), recipe]
    return Layout(
        np.array(visits),
        np.array(book.recipes),
        aligned(np.frombuffer(b"".join(book.masks), np.uint64)),
        position.ravel(),
        end // 64 + LANES,
        lattice.bonds,
    )


def _strings(lattice: Lattice) -> list[tuple[slice, ...]]:
    """The sites of each string, as slices, with the chequerboard's first colour first."""
    if lattice.name == "honeycomb":
        return [(slice(None), slice(None), slice(b, b + 1)) for b in (0, 1)]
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
    elif lattice.L % 2 and lattice.name != "honeycomb":
        # With odd L, the first and last layer along an axis are neighbours within one string.
        for axis, x in enumerate(lattice.coordinates()):
            seam ^= (x == lattice.L - 1) * np.int32(2**axis if lattice.name == "triangular" else 1)
    turn = missing + seam
    for k, string in enumerate(strings):
        turn[string] += 8 * k
    return turn, missing


def _reads(target: NDArray[np.int32], source: NDArray[np.int32]) -> NDArray[np.int32]:
    """The read that brings each source bit to its target."""
    source = np.where(source < 0, target, source)  # a spin agrees with itself: no broken bond
    return np.asarray(64 * ((source >> 6) - (target >> 6)) + ((source - target) & 63))


def _groups(labels: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Each of a few distinct labels, in order, and where it occurs."""
    left = labels.ravel()
    while left.size:
        label = left.min()
        yield int(label), labels == label
        left = left[left != label]


class _Recipes:
    """Keeps one copy of each recipe and mask, so that they stay in the CPU's cache."""

    def __init__(self) -> None:
        self.recipes: list[int] = []
        self.masks = {bytes(BITS // 8): 0}
        self._known: dict[tuple[int, bytes, bytes], int] = {}

    def find(
        self, turn: int, live: Words, masks: Words, found: list[_Direction], fields: tuple[int, int]
    ) -> int:
        """Where the recipe for one visit starts."""
        identity = turn, live.tobytes(), masks.tobytes()
        if identity in self._known:
            return self._known[identity]
        remaining = (self._mask(mask) for mask in masks)
        final, reads = [0] * 6, []
        for k, direction in enumerate(found):
            final[k] = next(remaining)
            used = [(read, mask) for read in direction.reads if (mask := next(remaining))]
            used.sort(key=lambda pair: pair[0] % 64)
            if k < len(found) // 2 and used[0][0] % 64:
                used.insert(0, (0, 0))
            for (read, _), (_, mask) in itertools.pairwise([*used, (0, 0)]):
                reads += [read >> 6, read & 63, mask]
        words = int(np.flatnonzero(live)[-1]) + 1
        self._known[identity] = len(self.recipes)
        self.recipes += [self._mask(live), words, *fields, any(final), *final, *reads]
        return self._known[identity]

    def _mask(self, mask: Words) -> int:
        return self.masks.setdefault(mask.tobytes(), LANES * len(self.masks))
