"""The probabilities of a discrete spin's moves: of a proposal, a flip, and a cluster's bond.

They are worked out in decimal arithmetic, which gives the same digits on every machine.
"""

import functools
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.acceptance import RULES
from sweep.kernels import coins
from sweep.kernels.simd import Words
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

    def flip_odds(self, most_bonds: int, proposed: Decimal = Decimal(1)) -> NDArray[np.int64]:
        """The odds of a flip in units of 2⁻⁶³, as [most_bonds + net bonds broken, spin is up]."""
        return _flip_odds(self, most_bonds, proposed)

    def bond_changes(self) -> Words:
        """The digits, for `coins.toss`, of the probability that like spins are joined."""
        return _bond_changes(self)


def _exp(exponent: Decimal) -> Decimal:
    return max(min(exponent, Decimal(1000)), Decimal(-1000)).exp()


@functools.lru_cache(maxsize=256)
def _flip_odds(couplings: Couplings, most_bonds: int, proposed: Decimal) -> NDArray[np.int64]:
    def scaled(broken: int, up: bool) -> int:
        chance = Fraction(couplings.odds(couplings.cost(broken, up), proposed))
        return min(int(chance * 2**63), 2**63 - 1)

    return np.array(
        [[scaled(n, False), scaled(n, True)] for n in range(-most_bonds, most_bonds + 1)]
    )


@functools.lru_cache(maxsize=256)
def _bond_changes(couplings: Couplings) -> Words:
    with localcontext(_CONTEXT):
        joined = 1 - _exp(-2 * Decimal(couplings.beta) * Decimal(abs(couplings.coupling)))
    return coins.digit_changes([joined])
