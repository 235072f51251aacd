"""Finite-size scaling on jackknife replicas: crossings, peaks, quotients and the limit L → ∞.

Arrays of replicas have the full data first. Whatever is computed from them replica by replica
carries every correlation into `error`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from sweep.statistics.binning import Floats
from sweep.statistics.jackknife import replica_error

#: The range allowed for ω, the exponent of the leading correction to scaling.
OMEGAS = (0.7, 2.0)
OMEGAS_WITH_DISORDER = (0.3, 2.0)  # a diluted Ising magnet has ω near 1/3
_SIGNIFICANT = 3  # errors from 0, on both sides of a root: noise alone seldom does that
_NEAR_ZERO = 2  # errors: a dip so close to 0 leaves it open where the root lies
SPLINE_POINTS = 4  # the fewest that determine a cubic
_NEWTON_STEPS = 6  # each doubles the digits of a root that interpolation has nearly found
_FITTED_CROSSINGS = 3  # the largest sizes, where the leading correction is the only one left


def error(replicas: Floats) -> Floats:
    """The standard error of replica 0."""
    return replica_error(replicas[1:] - replicas[0])


@dataclass(frozen=True)
class Curve:
    """One result as a function of β. Its replicas are NaN where it has no support."""

    betas: Floats
    replicas: Floats  # [replica, β]

    def __call__(self, beta: Floats, derivative: int = 0) -> Floats:
        """Values at `beta` [replica or 1, position], by a spline through each supported stretch."""
        beta = np.broadcast_to(beta, (len(self.replicas), beta.shape[1]))
        out, rows = np.full(beta.shape, np.nan), np.arange(len(beta))[:, None]
        supported = np.isfinite(self.replicas).all(axis=0)
        edges = np.flatnonzero(np.diff(supported, prepend=False, append=False))
        for stretch in map(slice, edges[::2], edges[1::2]):
            x = self.betas[stretch]
            inside = (x[0] <= beta[0]) & (beta[0] <= x[-1])
            if len(x) >= min(SPLINE_POINTS, len(self.betas)) and inside.any():
                spline = CubicSpline(x, self.replicas[:, stretch].T).derivative(derivative)
                at = beta[:, inside]
                piece = np.clip(np.searchsorted(x, at) - 1, 0, len(x) - 2)
                out[:, inside] = np.polyval(spline.c[:, piece, rows], at - x[piece])
        return out

    def thinned(self) -> "Curve":
        """Through every second point, and both ends."""
        kept = np.union1d(np.arange(0, len(self.betas), 2), len(self.betas) - 1)
        return Curve(self.betas[kept], self.replicas[:, kept])


def crossing(small: Curve, large: Curve) -> Floats | None:
    """The β at which `large` rises through `small`, if it does so once and beyond doubt."""
    grid = np.union1d(small.betas, large.betas)
    return _root(lambda beta, order: large(beta, order) - small(beta, order), grid)


def peak(curve: Curve) -> Floats | None:
    """The β of the curve's highest point, if it clearly rises before it and falls after it."""
    found = _root(lambda beta, order: -curve(beta, order + 1), curve.betas)
    if found is None or curve(found[:, None])[0, 0] < np.nanmax(curve.replicas[0]):
        return None
    return found


def _root(function: Callable[[Floats, int], Floats], grid: Floats) -> Floats | None:
    """Where `function(beta, derivative)` passes from clearly negative to clearly positive."""
    values = function(grid[None], 0)
    with np.errstate(all="ignore"):
        errors = error(values)
        clear = np.flatnonzero(np.abs(values[0]) > _SIGNIFICANT * errors)
    rises = np.flatnonzero(np.diff(np.sign(values[0, clear])) > 0)
    if not rises.size:
        return None
    steepest = rises[np.argmax(np.diff(values[0, clear])[rises] / np.diff(grid[clear])[rises])]
    between = slice(clear[steepest], clear[steepest + 1] + 1)
    x, y = grid[between], values[0, between]
    # The function may level off and turn back, but only well away from 0.
    side = np.sign(y) * (np.abs(y) > _NEAR_ZERO * errors[between])
    if not ((np.diff(y) > 0) | (side[:-1] * side[1:] > 0)).all():
        return None
    around = slice((above := int(np.argmax(y > 0))) - 1, above + 1)
    beta = np.full((len(values), 1), np.interp(0, y[around], x[around]))
    for _ in range(_NEWTON_STEPS):
        beta -= function(beta, 0) / function(beta, 1)
    return beta[:, 0] if np.isfinite(beta).all() else None


def extrapolate(
    sizes: Sequence[tuple[float, float]], crossings: Floats, nu: float, omegas: Sequence[float]
) -> tuple[float, float, float]:
    """β_c with its statistical and systematic error, from two or more crossings [replica, pair].

    The last three are fitted to β_c + a L^(-ω - 1/ν) (1 - s^(-ω)) / (s^(1/ν) - 1), for the pair
    (L, sL). The systematic error spans `omegas`, and any real change when the smallest is dropped.
    """

    def fit(count: int) -> Floats:
        (small, large), found = np.array(sizes[-count:], float).T, crossings[:, -count:]
        whiten = np.linalg.inv(np.linalg.cholesky(np.cov(found[1:].T)))
        ratio, limits = large / small, []
        for omega in omegas:
            drift = small ** (-omega - 1 / nu) * (1 - ratio**-omega) / (ratio ** (1 / nu) - 1)
            design = np.stack([np.ones(len(drift)), drift / drift[0]], axis=1)
            limits.append(found @ (np.linalg.pinv(whiten @ design) @ whiten)[0])
        return np.array(limits)

    limits = fit(_FITTED_CROSSINGS)
    centre = limits.mean(axis=0)
    change = fit(_FITTED_CROSSINGS - 1).mean(axis=0) - centre
    unexplained = max(change[0] ** 2 - error(change) ** 2, 0)
    return (
        centre[0],
        float(error(centre)),
        float(np.sqrt(np.ptp(limits[:, 0]) ** 2 / 4 + unexplained)),
    )
