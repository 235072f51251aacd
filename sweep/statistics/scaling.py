"""Finite-size scaling on jackknife replicas: curves, their crossings and their peaks.

Arrays of replicas have the full data first. Whatever is computed from them replica by replica
carries every correlation into `error`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from sweep.statistics.binning import Floats
from sweep.statistics.jackknife import replica_error

SIGNIFICANT = 3  # errors from 0, on both sides of a root: noise alone seldom does that
_NEAR_ZERO = 2  # errors: a dip so close to 0 leaves it open where the root lies
SPLINE_POINTS = 4  # the fewest that determine a cubic
_NEWTON_STEPS = 6  # each doubles the digits of a root that interpolation has nearly found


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
        for spline in self._splines:
            x = spline.x
            if (inside := (x[0] <= beta[0]) & (beta[0] <= x[-1])).any():
                at, powers = beta[:, inside], spline.derivative(derivative).c
                piece = np.clip(np.searchsorted(x, at) - 1, 0, len(x) - 2)
                out[:, inside] = np.polyval(powers[:, piece, rows], at - x[piece])
        return out

    def at(self, beta: float, derivative: int = 0) -> Floats:
        """The replicas at one β."""
        return self(np.array([[beta]]), derivative)[:, 0]

    @cached_property
    def _splines(self) -> list[CubicSpline]:
        supported = np.isfinite(self.replicas).all(axis=0)
        edges = np.flatnonzero(np.diff(supported, prepend=False, append=False))
        return [
            CubicSpline(self.betas[begin:end], self.replicas[:, begin:end].T)
            for begin, end in edges.reshape(-1, 2)
            if end - begin >= min(SPLINE_POINTS, len(self.betas))
        ]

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
        clear = np.flatnonzero(np.abs(values[0]) > SIGNIFICANT * errors)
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
