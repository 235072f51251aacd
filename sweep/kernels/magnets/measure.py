"""Sums over a magnet's configuration: energy, magnetisation, order, structure factor and twist.

Each is taken afresh from the spins, so no rounding error builds up along a chain.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.jit import by_type, inline
from sweep.kernels.lanes import BYTES, Lanes, fetch, fma, matches, put, select, to_real, zeros_like
from sweep.kernels.magnets.spins import (
    Magnet,
    Neighbours,
    Spins,
    Vector,
    by_spin,
    coordination,
    dot,
)
from sweep.kernels.simd import LANES, item, splat
from sweep.kernels.simd import total as sum_of_words

#: The weights of a wave are integers in these units, so that their sums are exact on any CPU.
WAVE_SCALE = 2**24
_FEW_COLOURS = 32
_BYTE_LIMIT = 255  # of a count in a byte


class Probes(NamedTuple):
    """What to measure. Arrays are empty where nothing is wanted."""

    bonds: Neighbours  # with each bond at just one of its ends
    order: NDArray[np.int32]  # [wave, site]
    structure: NDArray[np.int32]  # [wave, site]
    stiffness: NDArray[np.float64]  # J |d|² for each of `bonds`, whose displacement is d
    currents: NDArray[np.float64]  # [axis, bond]: J d


class Sums(NamedTuple):
    """The arrays that take the samples, each as [sample] or [sample, lane]."""

    binding: Any  # Σ J s·s' or Σ J δ(s, s'), plus D Σ (last component)²
    parallel: Any  # Σ (first component), or the number of sites with the first colour
    uniform: Any  # |Σ s|²
    order: Any  # Σ |Σ w s|² over the waves of the order
    signed_order: Any  # the first component of Σ w s for the last of those
    structure: Any  # Σ |Σ w s|² over the waves of the structure factor
    stiffness: Any  # Σ J |d|² s·s'
    current: Any  # |Σ J d (s × s')|²
    accepted: Any  # the number of moves made since the last sample


@inline
def _bonded(spins: Spins, bonds: Neighbours, weights: Any, site: int) -> Vector:
    """The weighted sum of the vectors to which a site's own bonds lead."""
    row, total = item(bonds.rows, site), zeros_like(fetch(spins, site))
    for k in range(row, row + coordination(bonds)):
        total = fma(fetch(weights, k), fetch(spins, site + item(bonds.strides, k)), total)
    return total


def _vector_totals(spins: Spins, magnet: Magnet, bonds: Neighbours, _: Any) -> Any:
    total = products = zeros_like(fetch(spins, 0))
    easy = total[0]
    for site in range(len(spins)):
        spin = fetch(spins, site)
        products = fma(spin, _bonded(spins, bonds, bonds.couplings, site), products)
        total = fma(1.0, spin, total)
        if magnet.anisotropy:
            easy = fma(spin[-1], spin[-1], easy)
    binding = magnet.anisotropy * easy
    for product in products:
        binding += product
    return binding, total[0], dot(total, total)


@inline
def _simplex_power(tally: Any) -> Lanes:
    """Colours are the corners of a regular simplex: two unlike ones have the product -1/(q - 1)."""
    q = len(tally)
    total = squares = zeros_like(fetch(tally, 0))
    for colour in range(q):
        total += to_real(fetch(tally, colour))
    for colour in range(q):
        excess = q * to_real(fetch(tally, colour)) - total
        squares += excess * excess
    return squares / (q * (q - 1))


def _count_alone(tally: Any, spins: Spins, site: int, weight: int) -> None:
    tally[fetch(spins, site)] += weight


def _count_in_lanes(tally: Any, spins: Spins, site: int, weight: int) -> None:
    for lane in range(LANES):
        at = LANES * item(spins, LANES * site + lane) + lane
        tally.flat[np.uint64(at)] += weight


_count = by_type(lambda tally: tally.ndim - 1, _count_alone, _count_in_lanes)


@inline
def _clear(tally: Any) -> None:
    for colour in range(len(tally)):
        put(tally, colour, 0)


@inline
def _count_all(tally: Any, spins: Spins) -> None:
    """Count each colour. While there are few, one pass for each beats one step for each spin."""
    q, width = len(tally), spins.size // len(spins)
    whole = spins.size // BYTES * BYTES if q <= _FEW_COLOURS else 0
    _clear(tally)
    for first in range(0, whole, _BYTE_LIMIT * BYTES):
        for colour in range(q):
            counts = splat(0)
            for at in range(first, min(first + _BYTE_LIMIT * BYTES, whole), BYTES):
                counts += matches(spins, at, colour)
            for byte in range(LANES):
                tally.flat[colour * width + (byte & width - 1)] += sum_of_words(
                    counts >> 8 * byte & 255
                )
    for site in range(whole // width, len(spins)):
        _count(tally, spins, site, 1)


def _colour_totals(spins: Spins, magnet: Magnet, bonds: Neighbours, tally: Any) -> Any:
    binding = zeros_like(fetch(spins, 0))
    for site in range(len(spins)):
        colour, row = fetch(spins, site), item(bonds.rows, site)
        like = zeros_like(binding)
        for k in range(row, row + coordination(bonds)):
            other = fetch(spins, site + item(bonds.strides, k))
            like += select(other == colour, fetch(bonds.couplings, k), -0.0)
        binding += like
    _count_all(tally, spins)
    return binding, to_real(fetch(tally, 0)), _simplex_power(tally)


def _vector_wave(spins: Spins, weights: NDArray[np.int32], _: Any) -> Any:
    total = zeros_like(fetch(spins, 0))
    for site in range(len(spins)):
        total = fma(weights[site], fetch(spins, site), total)
    return total[0], dot(total, total)


def _colour_wave(spins: Spins, weights: NDArray[np.int32], tally: Any) -> Any:
    _clear(tally)
    for site in range(len(spins)):
        _count(tally, spins, site, weights[site])
    return to_real(fetch(tally, 0)), _simplex_power(tally)


_totals = by_spin(_colour_totals, _vector_totals)
_wave = by_spin(_colour_wave, _vector_wave)


@inline
def _waves(spins: Spins, waves: NDArray[np.int32], tally: Any) -> Any:
    first = total = zeros_like(fetch(tally, 0))
    for wave in range(len(waves)):
        first, power = _wave(spins, waves[wave], tally)
        total += power
    return first / WAVE_SCALE, total / WAVE_SCALE**2


def _twist_in_plane(spins: Spins, probes: Probes, out: Sums, sample: int) -> None:
    stiffness = squares = zeros_like(fetch(spins, 0)[0])
    for site in range(len(spins)):
        around = _bonded(spins, probes.bonds, probes.stiffness, site)
        stiffness += dot(fetch(spins, site), around)
    for axis in range(len(probes.currents)):
        weights, current = probes.currents[axis], zeros_like(stiffness)
        for site in range(len(spins)):
            spin, around = fetch(spins, site), _bonded(spins, probes.bonds, weights, site)
            current += spin[0] * around[1] - spin[1] * around[0]
        squares += current * current
    put(out.stiffness, sample, stiffness)
    put(out.current, sample, squares)


def _no_twist(spins: Spins, probes: Probes, out: Sums, sample: int) -> None:
    """Only XY spins have a helicity modulus."""


_twist = by_spin(_no_twist, _no_twist, _twist_in_plane, _no_twist)


@inline
def measure(
    spins: Spins, magnet: Magnet, probes: Probes, tally: Any, out: Sums, sample: int
) -> None:
    """Take one sample. `tally` is scratch space, with a sum for each colour and lane."""
    binding, parallel, uniform = _totals(spins, magnet, probes.bonds, tally)
    put(out.binding, sample, binding)
    put(out.parallel, sample, parallel)
    put(out.uniform, sample, uniform)
    if len(probes.order):
        signed, power = _waves(spins, probes.order, tally)
        put(out.signed_order, sample, signed)
        put(out.order, sample, power)
    if len(probes.structure):
        put(out.structure, sample, _waves(spins, probes.structure, tally)[1])
    if len(probes.currents):
        _twist(spins, probes, out, sample)
