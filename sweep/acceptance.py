"""The acceptance rule of every local update.

A move x → y, proposed with probability Q(x→y), is accepted with probability F(R), where
R = π(y) Q(y→x) / π(x) Q(x→y). Any F with F(R) = R F(1/R) gives detailed balance.
These functions work in plain Python and inside numba functions.
"""

from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

from sweep.jit import jitable

Number = TypeVar("Number", float, Decimal)


@jitable
def metropolis(ratio: Number) -> Any:
    """F(R) = min(1, R)."""
    return min(ratio, 1)


@jitable
def barker(ratio: Number) -> Any:
    """F(R) = R / (1 + R), in a form that holds at R = ∞."""
    return ratio / (1 + ratio) if ratio < 1 else 1 / (1 + 1 / ratio)


RULES = {"metropolis": metropolis, "barker": barker}


@jitable
def accept(rng: np.random.Generator, ratio: float, rule: str = "metropolis") -> bool:
    """Decide one move, with a random number of its own.

    Parameters
    ----------
    rng
        The chain's generator.
    ratio
        R = π(y) Q(y→x) / π(x) Q(x→y); for a symmetric proposal, exp(-β ΔE).
    rule
        ``"metropolis"`` or ``"barker"``.
    """
    if rule == "metropolis":
        return bool(rng.random() < metropolis(ratio))
    if rule == "barker":
        return bool(rng.random() < barker(ratio))
    raise ValueError("the acceptance rule must be 'metropolis' or 'barker'")
