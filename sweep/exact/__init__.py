"""Exact answers: for finite Markov chains, and for the Ising model."""

from sweep.exact.ising import enumerate_ising, kaufman
from sweep.exact.matrices import (
    autocorrelation,
    detailed_balance,
    is_irreducible,
    metropolis_matrix,
    period,
    second_eigenvalue,
    start_bias,
    stationary,
    tau_int,
)
from sweep.keywords import check_keywords_in

__all__ = [
    "autocorrelation",
    "detailed_balance",
    "enumerate_ising",
    "is_irreducible",
    "kaufman",
    "metropolis_matrix",
    "period",
    "second_eigenvalue",
    "start_bias",
    "stationary",
    "tau_int",
]

check_keywords_in(globals(), __all__)
