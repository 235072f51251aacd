"""Sums over a magnet's configuration: bonds, magnetisation and structure factor."""

from typing import Any

from sweep.jit import by_dimensions, inline
from sweep.kernels.simd import item
from sweep.kernels.sites import Shape, Sites, Spins, dot, like, local_field, plus, vector

# Rows of `Sites.waves`. The Fourier weights are integers, so that their sums are exact on any CPU.
UNIFORM, STAGGERED, FOURIER = 0, 1, 2
FOURIER_SCALE = 2**24


def _like_bonds(spins: Spins, sites: Sites, shape: Shape) -> Any:
    twice = 0
    for site in range(len(sites.kinds)):
        twice += like(spins, sites, shape, site, item(spins, site))
    return twice / 2


def _dot_products(spins: Spins, sites: Sites, shape: Shape) -> Any:
    twice = 0.0
    for site in range(len(sites.kinds)):
        twice += dot(vector(spins, shape, site), local_field(spins, sites, shape, site))
    return twice / 2


def _ising_sum(spins: Spins, sites: Sites, wave: int) -> Any:
    weights, total = sites.waves[wave], 0
    for site in range(len(weights)):
        total += weights[site] * (2 * item(spins, site) - 1)
    return float(total)


def _colour_power(spins: Spins, sites: Sites, shape: Shape, wave: int) -> Any:
    if shape.components == 1:
        return ising_sum(spins, sites, wave) ** 2
    weights, tally = sites.waves[wave], sites.tally
    tally[:] = 0
    for site in range(len(weights)):
        tally[spins[site]] += weights[site]
    # Colours are the corners of a regular simplex: two unlike ones have the product -1 / (q - 1).
    total, squares = tally.sum(), 0.0
    for count in tally:
        squares += (sites.q * float(count) - total) ** 2
    return squares / (sites.q * (sites.q - 1))


def _vector_power(spins: Spins, sites: Sites, shape: Shape, wave: int) -> Any:
    weights, total = sites.waves[wave], (0.0, 0.0, 0.0)
    for site in range(len(weights)):
        total = plus(total, float(weights[site]), vector(spins, shape, site))
    return dot(total, total)


# Σ δ(s, s') or Σ s·s' over the bonds.
bond_sum = by_dimensions(_like_bonds, _dot_products)
# Σ w s for the weights w of a wave, with its sign. Only Ising spins have one.
ising_sum = by_dimensions(_ising_sum, lambda spins, sites, wave: 0.0)
# |Σ w s|², for spins of unit length.
power = by_dimensions(_colour_power, _vector_power)


@inline
def structure_factor(spins: Spins, sites: Sites, shape: Shape) -> Any:
    """|Σ s exp(i k·r)|² / N at the smallest wave vector, averaged over the axes."""
    waves, size = sites.waves.shape
    total = 0.0
    for wave in range(FOURIER, waves):
        total += power(spins, sites, shape, wave)
    return 2 * total / (waves - FOURIER) / size / FOURIER_SCALE**2
