"""Single-site Metropolis updates of colours and of vectors."""

from typing import Any

import numpy as np

from sweep.acceptance import metropolis
from sweep.jit import by_dimensions, inline
from sweep.kernels.random import below, direction, uniform
from sweep.kernels.simd import Words, item
from sweep.kernels.sites import (
    Shape,
    Sites,
    Spins,
    dot,
    like,
    local_field,
    plus,
    set_vector,
    unit,
    vector,
)


@inline
def other_colour(random: Words, sites: Sites, shape: Shape, old: int) -> Any:
    """A uniform choice among the colours other than `old`."""
    if shape.components == 1:
        return old ^ 1
    new = below(random, sites.q - 1)
    return new + (new >= old)


def _recolour(spins: Spins, random: Words, sites: Sites, shape: Shape, site: int) -> Any:
    old = item(spins, site)
    new = other_colour(random, sites, shape, old)
    broken = like(spins, sites, shape, site, old) - like(spins, sites, shape, site, new)
    accepted = uniform(random) < sites.odds[np.uint64(old & 1), np.uint64(6 + broken)]
    spins[np.uint64(site)] = old + accepted * (new - old)
    return accepted


def _turn(spins: Spins, random: Words, sites: Sites, shape: Shape, site: int) -> Any:
    old = vector(spins, shape, site)
    # The density of this proposal depends only on the angle between old and new: it is symmetric.
    new = unit(plus(old, sites.step, direction(random, shape.components)))
    gain = dot(plus(new, -1.0, old), local_field(spins, sites, shape, site))
    accepted = uniform(random) < metropolis(np.exp(sites.beta * gain))
    set_vector(spins, shape, site, new if accepted else old)
    return accepted


_attempt = by_dimensions(_recolour, _turn)


@inline
def local_sweep(spins: Spins, random: Words, sites: Sites, shape: Shape, in_order: bool) -> int:
    """Attempt N updates, of the sites in order or of random ones. Returns how many were accepted.

    At β = 0, N sure flips would conserve a parity, so the last random attempt is made only half
    the time.
    """
    size = len(sites.neighbours)
    accepted = 0
    for k in range(size if in_order else size - below(random, 2)):
        accepted += _attempt(spins, random, sites, shape, k if in_order else below(random, size))
    return accepted
