"""Single-site Metropolis updates of colours and of vectors.

An attempt is given two random words: one for the `choice` of a proposal, one for its `luck`.
"""

from typing import Any

import numpy as np

from sweep.acceptance import metropolis
from sweep.jit import by_dimensions, inline
from sweep.kernels.coins import fair_words
from sweep.kernels.random import as_uniform, below
from sweep.kernels.simd import Words, high_product, item
from sweep.kernels.sites import (
    BATCH,
    Shape,
    Sites,
    Spins,
    Triple,
    cross,
    dot,
    like,
    local_field,
    neighbour,
    plus,
    polished,
    set_vector,
    vector,
)


@inline
def other_colour(choice: Any, sites: Sites, shape: Shape, old: int) -> Any:
    """A uniform choice among the colours other than `old`."""
    if shape.components == 1:
        return old ^ 1
    new = high_product(choice, sites.q - 1)
    return new + (new >= old)


def _recolour(spins: Spins, sites: Sites, shape: Shape, site: int, choice: int, luck: int) -> Any:
    old = item(spins, site)
    new = other_colour(choice, sites, shape, old)
    if shape.components == 1:
        case = old
        for k in range(shape.coordination):
            case += 2 * item(spins, neighbour(sites, site, k))
    else:
        case = 6 + like(spins, sites, shape, site, old) - like(spins, sites, shape, site, new)
    odds = item(sites.odds, case)
    accepted = (np.int64(np.uint64(luck) >> np.uint64(1)) - odds) >> 63  # all ones, or 0
    spins[np.uint64(site)] = old ^ accepted & (old ^ new)
    return -accepted, accepted & odds << 60 >> 60


@inline
def _axis(choice: int, sites: Sites, shape: Shape) -> Triple:
    """A point of a fine grid within ±`step`. Its odd coordinates make it symmetric about 0."""
    x, y, z = choice >> 42 | 1, choice << 21 >> 42 | 1, choice << 42 >> 42 | 1
    grid = sites.step / 2**21
    return (grid * x, grid * y, grid * z) if shape.components == 3 else (0.0, 0.0, grid * z)


def _turn(spins: Spins, sites: Sites, shape: Shape, site: int, choice: int, luck: int) -> Any:
    # Cayley's rotation about t, by the angle 2 arctan |t|. Its inverse is that about -t, which is
    # as likely, so the proposal is symmetric.
    old, t = vector(spins, shape, site), _axis(choice, sites, shape)
    across = cross(t, old)
    change, scale = plus(across, 1.0, cross(t, across)), 2 / (1 + dot(t, t))
    gain = scale * dot(change, local_field(spins, sites, shape, site))
    accepted = as_uniform(luck) < metropolis(np.exp(sites.beta * gain))
    set_vector(spins, shape, site, polished(plus(old, accepted * scale, change)))
    return np.int64(accepted), 0


_attempt = by_dimensions(_recolour, _turn)


@inline
def local_sweep(
    spins: Spins, random: Words, coins: Words, sites: Sites, shape: Shape, in_order: bool
) -> Any:
    """Attempt N updates, of the sites in order or of random ones.

    Returns how many were accepted, and how many bonds between like colours they broke in all.
    At β = 0, N sure flips would conserve a parity, so the last random attempt is made only half
    the time.
    """
    size, words = len(sites.kinds), sites.words
    attempts = size if in_order else size - below(random, 2)
    each = 3 - in_order - (shape.components == 1)
    accepted = broken = 0
    for first in range(0, attempts, BATCH):
        count = min(attempts - first, BATCH)
        fair_words(coins, words, each * count)
        for k in range(count):
            if in_order:  # even sites first, so that an attempt need not wait for the one before
                site = 2 * (first + k)
                site = site if site < size else site - size | 1
            else:
                site = high_product(item(words, each * k + each - 1), size)
            luck, choice = item(words, each * k), item(words, each * k + 1)
            outcome = _attempt(spins, sites, shape, site, choice, luck)
            accepted, broken = accepted + outcome[0], broken + outcome[1]
    return accepted, broken
