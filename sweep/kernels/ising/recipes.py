"""How a visit to a vector of packed Ising spins finds their neighbours, as a run of integers.

The neighbours in one direction are put together from a few *reads*. A read loads two vectors
nearby, takes 64 adjacent bits from each pair of their words, and keeps the bits under a mask.
A direction's first read needs no mask, and in the first half of the directions no shift either.

A *recipe* is the fields below, then the reads of each direction. Visits that look alike share one.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.kernels.simd import BITS, LANES, Words, aligned

MOST_DIRECTIONS = 6

# The fields of a recipe.
LIVE = 0  # the mask of the sites to update
WORDS = 1  # how many words of coins they need
MISSING = 2  # bonds that they lack, at an open edge
COLOUR = 3  # theirs on the chequerboard
COUNTS = 4  # whether this visit is the last to touch any bond
FINAL = 5  # for each direction, the mask of those bonds
READS = FINAL + MOST_DIRECTIONS

# The fields of a read.
LOW, HIGH = 0, 1  # where its two vectors start, in words from the visited one
SHIFT = 2
NEXT_MASK = 3  # of the direction's next read, or 0
READ_SIZE = 4

_EACH_WORD = sum(1 << 64 * lane for lane in range(LANES))


class Direction(NamedTuple):
    """The bonds of a visit in one direction. A mask is an integer with a bit for each site."""

    final: int  # the mask of the bonds that no later visit touches
    offsets: Mapping[int, int]  # for each distance in bits, the mask of those with such a neighbour


class _Read(NamedTuple):
    low: int
    high: int
    shift: int
    mask: int


class RecipeBook:
    """Keeps one copy of each recipe and mask, so that they stay in the CPU's cache."""

    def __init__(self) -> None:
        self._recipes: list[int] = []
        self._masks = {0: 0}

    def add(self, live: int, missing: int, colour: int, directions: Sequence[Direction]) -> int:
        """Write a recipe, and return where it starts."""
        start, final = len(self._recipes), [self._mask(one.final) for one in directions]
        final += [0] * (MOST_DIRECTIONS - len(final))
        words = -(-live.bit_length() // 64)
        self._recipes += [self._mask(live), words, missing, colour, any(final), *final]
        for k, direction in enumerate(directions):
            reads = list(_reads(direction.offsets))
            if k < len(directions) // 2 and reads[0].shift:
                reads.insert(0, _Read(0, 0, 0, live))
            for read, mask in zip(reads, [*(read.mask for read in reads[1:]), 0], strict=True):
                self._recipes += [read.low, read.high, read.shift, self._mask(mask)]
        return start

    def arrays(self) -> tuple[NDArray[np.int64], Words]:
        """The recipes, and the masks that they point to."""
        masks = b"".join(mask.to_bytes(BITS // 8, "little") for mask in self._masks)
        return np.array(self._recipes), aligned(np.frombuffer(masks, np.uint64))

    def _mask(self, mask: int) -> int:
        return self._masks.setdefault(mask, LANES * len(self._masks))


def _reads(offsets: Mapping[int, int]) -> Iterator[_Read]:
    """The fewest reads that reach every neighbour, in order of their shifts."""
    for shift in sorted({offset % 64 for offset, mask in offsets.items() if mask}):
        from_low = _EACH_WORD * (2 ** (64 - shift) - 1)
        words = {offset // 64: mask for offset, mask in offsets.items() if offset % 64 == shift}
        lows = [(word, part) for word, mask in words.items() if (part := mask & from_low)]
        highs = [(word + 1, part) for word, mask in words.items() if (part := mask & ~from_low)]
        for low, high in itertools.zip_longest(lows, highs):
            (low_word, low_mask), (high_word, high_mask) = low or high, high or low
            yield _Read(low_word, high_word, shift, low_mask | high_mask)
