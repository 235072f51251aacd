"""Fits over sizes, whose errors include the corrections to scaling that the data cannot fix.

Leaving a correction out biases a fit, and setting all of them free leaves nothing to fit. So each
amplitude has a Gaussian prior of its natural size, as in Lepage et al., hep-lat/0110175. What is
not linear, such as the exponent ω, is a set of hypotheses, which are weighed by how well they
predict the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, special, stats

from sweep.statistics.binning import Floats
from sweep.statistics.scaling import error

#: Corrections are powers of ℓ/L. These ℓ, in cells, are tried: a large one is a slow crossover.
LENGTHS = (1.0, 2.0, 4.0)
# Correlations come from a few dozen replicas, so a fit must not lean on their last digits.
_TRUSTED_CORRELATION = 0.9


@dataclass(frozen=True)
class Fit:
    """The parameters of a fit. Their `errors` hold the statistical ones and the corrections."""

    replicas: Floats  # [replica, parameter]
    errors: Floats  # [parameter]
    fitted: Floats  # [quantity, size]
    chi2: float  # with each amplitude's prior counted as one more measurement
    dof: int

    @property
    def values(self) -> Floats:
        return np.asarray(self.replicas[0])

    @property
    def chance(self) -> float:
        """The probability of so large a χ²."""
        return float(stats.chi2.sf(self.chi2, self.dof))


def fit(data: Floats, laws: Floats, hypotheses: Sequence[Floats | Sequence[Floats]]) -> Fit:
    """Fit the replicas of several quantities at several sizes.

    `data` is [replica, quantity, size], and `laws` [quantity, size, parameter] says how it depends
    on the parameters. A hypothesis is [quantity, size, term]: the natural size of each correction.
    Each quantity has amplitudes of its own.
    """
    flat, whiten = data.reshape(len(data), -1), _whitening(data)
    laws = laws.reshape(-1, laws.shape[-1])
    tried = [_solve(flat[0], whiten, laws, linalg.block_diag(*one)) for one in hypotheses]
    weights = special.softmax([one.log_evidence for one in tried])
    replicas = flat @ np.tensordot(weights, [one.estimator for one in tried], 1).T
    spreads = [one.variances + (one.estimator @ flat[0] - replicas[0]) ** 2 for one in tried]
    errors = np.maximum(np.sqrt(weights @ spreads), error(replicas))
    chi2, dof = float(weights @ [one.chi2 for one in tried]), len(laws) - laws.shape[1]
    fitted = (weights @ [one.fitted for one in tried]).reshape(data.shape[1:])
    # A χ² above its expectation hints at corrections that are larger than natural.
    return Fit(replicas, errors * np.sqrt(max(chi2 / dof, 1)), fitted, chi2, dof)


class _Solved(NamedTuple):
    """The fit under one hypothesis."""

    estimator: Floats  # [parameter, measurement]
    variances: Floats
    fitted: Floats
    chi2: float
    log_evidence: float  # how well it predicts the data, up to a constant


def _solve(measured: Floats, whiten: Floats, laws: Floats, corrections: Floats) -> _Solved:
    """Least squares, in which each correction's amplitude is also measured to be 0 ± 1."""
    count, design = laws.shape[1], np.hstack([laws, corrections])
    priors = np.eye(design.shape[1])[count:]
    orthogonal, triangular = np.linalg.qr(np.vstack([whiten @ design, priors]))
    inverse = np.linalg.inv(triangular)
    estimator = inverse @ orthogonal[: len(whiten)].T @ whiten
    solution = estimator @ measured
    misfit = np.r_[whiten @ (design @ solution - measured), solution[count:]]
    chi2, volume = float(misfit @ misfit), np.log(np.abs(triangular.diagonal())).sum()
    variances = (inverse[:count] ** 2).sum(axis=1)
    return _Solved(estimator[:count], variances, design @ solution, chi2, -chi2 / 2 - volume)


def _whitening(data: Floats) -> Floats:
    """The matrix that makes the flattened data's errors independent, and 1. Sizes share nothing."""
    _, quantities, sizes = data.shape
    errors, deviations = error(data).ravel(), data[1:] - data[1:].mean(axis=0)
    same_size = np.tile(np.eye(sizes), (quantities, quantities))
    correlation = np.corrcoef(deviations.reshape(len(deviations), -1).T) * same_size
    correlation = _TRUSTED_CORRELATION * correlation + (1 - _TRUSTED_CORRELATION) * np.eye(
        len(errors)
    )
    return np.asarray(np.linalg.inv(np.linalg.cholesky(correlation)) / errors)
