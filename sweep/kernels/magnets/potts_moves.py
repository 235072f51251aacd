"""Moves of Potts spins that share one positive coupling, in no field, which is the usual case.

The cost of a move is then a count of bonds, and its probability comes from a table.
"""

from typing import Any

import numpy as np

from sweep.jit import by_type, inline
from sweep.kernels.lanes import Lanes, fetch, put, select
from sweep.kernels.magnets.spins import Neighbours, Spins, coordination
from sweep.kernels.simd import item

#: A random word decides a move by so many of its top bits. The others can choose the move.
LUCK_BITS = 52
_SPARE_BITS = 64 - LUCK_BITS


@inline
def shifted_colour(old: Lanes, word: Lanes, q: int) -> Lanes:
    """Another colour, from the spare bits of a word.

    Shifts are not quite equally likely, but they come from the odd multiples of a fine step, so
    each is exactly as likely as its inverse.
    """
    odd = word & np.uint64(2**_SPARE_BITS - 1) | np.uint64(1)
    new = old + np.uint64(1) + (odd * np.uint64((q - 1) & 255) >> np.uint64(_SPARE_BITS))
    return select(new < np.uint64(q), new, new - np.uint64(q))


def _odds_in_lanes(odds: Any, case: Lanes, table: Neighbours) -> Lanes:
    """Each lane has a table of its own. All moves that cost nothing have the same odds."""
    free = coordination(table)
    found = fetch(odds, free)
    for costly in range(free + 1, 2 * free + 1):
        found = select(case == costly, fetch(odds, costly), found)
    return found


_odds = by_type(lambda odds: odds.ndim - 1, lambda odds, case, _: fetch(odds, case), _odds_in_lanes)


@inline
def recolour(spins: Spins, table: Neighbours, odds: Any, site: int, new: Lanes, luck: Lanes) -> Any:
    """Give a site a new colour with the `odds` [coordination + net bonds broken]; say if it was."""
    old, row, none = fetch(spins, site), item(table.rows, site), np.uint64(0)
    broken = made = old ^ old
    for k in range(row, row + coordination(table)):
        colour, bond = fetch(spins, site + item(table.strides, k)), fetch(table.present, k)
        broken = broken + select(colour == old, bond, none)
        made = made + select(colour == new, bond, none)
    case = broken + np.uint64(coordination(table)) - made
    accepted = luck >> np.uint64(_SPARE_BITS) < _odds(odds, case, table)
    put(spins, site, select(accepted, new, old))
    return accepted
