"""From a magnet's parameters to the tables of its kernel: flip probabilities, bonds and waves.

Probabilities are worked out in decimal arithmetic, which gives the same digits on every machine.
"""

import functools
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.acceptance import RULES
from sweep.kernels import coins
from sweep.kernels.measure import FOURIER, FOURIER_SCALE
from sweep.kernels.simd import LANES, Words, aligned
from sweep.kernels.sites import BATCH, GHOST, Sites
from sweep.lattices.lattice import Lattice

_CONTEXT = Context(prec=30)


class Couplings(NamedTuple):
    """H = -coupling Σ sᵢsⱼ - field Σ sᵢ at inverse temperature β, in Ising's terms."""

    beta: float
    coupling: float
    field: float = 0.0
    acceptance: str = "metropolis"

    def cost(self, broken: int, up: bool) -> Decimal:
        """ΔE for a flip that breaks a net `broken` bonds, as far as the rule depends on it."""
        with localcontext(_CONTEXT):
            change = 2 * Decimal(self.coupling) * broken + 2 * Decimal(self.field) * (2 * up - 1)
        return max(change, Decimal(0)) if self.acceptance == "metropolis" else change

    def odds(self, cost: Decimal, proposed: Decimal) -> Decimal:
        """The probability of a flip that costs ΔE."""
        with localcontext(_CONTEXT):
            odds: Decimal = proposed * RULES[self.acceptance](_exp(-Decimal(self.beta) * cost))
        return odds

    def proposed(self, lattice: Lattice) -> Decimal:
        """How often a sweep in fixed order proposes each flip.

        Moves that are sure to be accepted form closed cycles, so this must be below 1. It is ½ at
        β = 0, where every move is sure, and at most 1 - 1/min(N, 256).
        Barker's rule has no sure move.
        """
        if self.acceptance == "barker":
            return Decimal(1)
        with localcontext(_CONTEXT):
            scale = Decimal(lattice.coordination * abs(self.coupling) + abs(self.field))
            logistic = 1 / (1 + _exp(-3 * Decimal(self.beta) * scale))
            return min(logistic, 1 - Decimal(1) / min(lattice.sites, 256))


def _exp(exponent: Decimal) -> Decimal:
    return max(min(exponent, Decimal(1000)), Decimal(-1000)).exp()


@functools.lru_cache(maxsize=256)
def colour_tables(
    lattice: Lattice, couplings: Couplings, ising: bool, in_order: bool
) -> tuple[NDArray[np.int64], Words]:
    """The odds of a change of colour, and the digits of the probability of a cluster's bond.

    Odds are in units of 2⁻⁶³, with the bonds that the change breaks in their last four bits.
    For Ising their index is the site's byte plus twice its neighbours', for Potts 6 + those bonds.
    """
    proposed, z = couplings.proposed(lattice) if in_order else Decimal(1), lattice.coordination
    cases = {6 + broken: (broken, False) for broken in range(-6, 7)}
    if ising:
        cases = {
            up + 2 * (ups + GHOST * ghosts): ((2 * ups + ghosts - z) * (2 * up - 1), up)
            for up in (False, True)
            for ghosts in range(1 if lattice.periodic else z)
            for ups in range(z - ghosts + 1)
        }
    odds = np.zeros(max(cases) + 1, np.int64)
    for case, (broken, up) in cases.items():
        chance = Fraction(couplings.odds(couplings.cost(broken, up), proposed))
        odds[case] = 16 * min(int(chance * 2**59), 2**59 - 1) + broken % 16
    with localcontext(_CONTEXT):
        joined = 1 - _exp(-2 * Decimal(couplings.beta) * Decimal(abs(couplings.coupling)))
    return odds, coins.digit_changes([joined])


@functools.lru_cache(maxsize=2)
def waves(lattice: Lattice, fourier: bool, staggered: bool) -> NDArray[np.int32]:
    """The weights of the measured sums. A `staggered` structure factor is about Néel order."""
    sign = 1 - 2 * lattice.parity().astype(np.int32)
    phases = [lattice.phases(q) for q in lattice.smallest_waves.q] if fourier else []
    weights = np.empty((FOURIER + 2 * len(phases), *lattice.shape), np.int32)
    weights[0], weights[1] = 1, sign
    for row, wave in enumerate((f(phase) for phase in phases for f in (np.cos, np.sin)), FOURIER):
        weights[row] = np.rint(FOURIER_SCALE * wave) * (sign if staggered else 1)
    return weights.reshape(len(weights), -1)


def site_tables(
    lattice: Lattice,
    couplings: Couplings,
    q: int | None,
    in_order: bool,
    weights: NDArray[np.int32],
) -> Sites:
    """Everything that the site-by-site kernels read, with new scratch space. Ising has no `q`."""
    # Such a turn is accepted about half the time at low temperature, and forgets all at β = 0.
    step = min(2.0, 1.7 / np.sqrt(couplings.beta * lattice.coordination + 1e-9))
    return Sites(
        *lattice.strides,
        couplings.beta,
        q or 2,
        float(step),
        *colour_tables(lattice, couplings, q is None, in_order),
        weights,
        words=aligned(np.zeros(3 * BATCH + LANES)),
        cluster=np.empty(lattice.sites + 1, np.int32),
        taken=np.zeros(lattice.with_ghosts, np.uint8),
        tally=np.empty(q or 2, np.int64),
    )


def clusters_per_sweep(sites: int, pilot: Callable[[int], Any]) -> int:
    """How many Wolff clusters move about half of the spins, judged from a pilot chain.

    `pilot(clusters)` makes a sweep and returns the number of spins moved. The count must be fixed
    beforehand: ending a sweep once enough spins have moved would bias the measurements.
    """
    clusters = 1
    for sweeps in (2, 2, 2, 2, 4, 8, 24):
        moved = sum(pilot(clusters) for _ in range(sweeps))
        clusters = max(1, round(sites / 2 * clusters * sweeps / moved))
    return clusters
