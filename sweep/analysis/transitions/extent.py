"""How far a size's runs reach in β, and how many sites it has."""

from collections.abc import Mapping

import numpy as np

from sweep.analysis.curves import Line
from sweep.statistics import coexistence
from sweep.statistics.binning import Floats
from sweep.statistics.reweighting import Density


def reach(line: Line, density: Density) -> Floats:
    """The values of β that can be reweighted to, and that are nearest to this group of runs."""
    if not line.curves:
        return np.empty(0)
    curve = line.curves.get("energy") or next(iter(line.curves.values()))
    betas = curve.betas[np.isfinite(curve.replicas[0])]
    distances = [np.abs(betas[:, None] - one.betas).min(axis=1) for one in line.densities]
    own = np.abs(betas[:, None] - density.betas).min(axis=1)
    return np.asarray(betas[own == np.min(distances, axis=0)])


def sites_in(line: Line) -> float:
    """By how much H changes for a unit of the result `energy`; NaN if there is no such result."""
    density = max(line.densities, key=lambda one: one.counts.sum(), default=None)
    if not density or "energy" not in line.curves or len(betas := reach(line, density)) < 2:
        return np.nan
    ends = betas[[0, -1]]
    totals = coexistence.chances(density, ends) @ density.energies
    return float(np.ptp(totals) / np.ptp(line.curves["energy"](ends[None])[0]))


def dimension_of(sites: Mapping[float, float]) -> int | None:
    """The power of the size with which the number of sites grows, if that is known and it does."""
    known = {L: count for L, count in sites.items() if np.isfinite(count)}
    if len(known) < 2:
        return None
    small, large = min(known), max(known)
    return round(np.log(known[large] / known[small]) / np.log(large / small)) or None
