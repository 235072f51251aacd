"""Fits over sizes, whose errors include the corrections to scaling that the data cannot fix.

Leaving a correction out biases a fit, and setting all of them free leaves nothing to fit. So each
amplitude has a Gaussian prior of its natural size, as in Lepage et al., hep-lat/0110175. What is
not linear, such as the exponent ω, is a set of hypotheses, which are weighed by how well they
predict the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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
    count, flat = laws.shape[-1], data.reshape(len(data), -1)
    whiten = _whitening(data)
    estimators, variances, chi2s, evidences, fitted = [], [], [], [], []
    for corrections in hypotheses:
        design = np.hstack([laws.reshape(-1, count), linalg.block_diag(*corrections)])
        system = np.vstack([whiten @ design, np.eye(design.shape[1])[count:]])
        orthogonal, triangular = np.linalg.qr(system)
        inverse = np.linalg.inv(triangular)
        estimator = inverse @ orthogonal[: len(whiten)].T @ whiten
        solution = estimator @ flat[0]
        misfit = whiten @ (design @ solution - flat[0])
        chi2s.append(misfit @ misfit + solution[count:] @ solution[count:])
        evidences.append(-chi2s[-1] / 2 - np.log(np.abs(triangular.diagonal())).sum())
        estimators.append(estimator[:count])
        variances.append((inverse[:count] ** 2).sum(axis=1))
        fitted.append(design @ solution)
    weights = special.softmax(evidences)
    replicas = flat @ np.tensordot(weights, estimators, 1).T
    variance = weights @ (variances + (np.array(estimators) @ flat[0] - replicas[0]) ** 2)
    return Fit(
        replicas,
        np.maximum(np.sqrt(variance), error(replicas)),
        (weights @ fitted).reshape(data.shape[1:]),
        float(weights @ chi2s),
        flat.shape[1] - count,
    )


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
