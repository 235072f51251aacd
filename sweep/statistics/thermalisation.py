"""When chains have forgotten how they started."""

import numpy as np
from numpy.typing import NDArray

from sweep.statistics.blocking import Bins, tau_int


def second_halves(bins: Bins) -> Bins:
    """The later half of every chain."""
    halves = [bins.values[:, k, n // 2 : n] for k, n in enumerate(bins.lengths)]
    return Bins.of(halves, bins.size)


def crossing_times(bins: Bins) -> NDArray[np.int64]:
    """For each chain, the bin by which every observable has met the pooled second-half mean.

    A chain that never gets there has its length.
    """
    late = second_halves(bins)
    last = late.values[:, late.lengths.argmax(), -1, None, None]  # exact for a constant observable
    side = np.sign(bins.values - last - late.with_values(late.values - last).mean()[:, None, None])
    met = (side * side[:, :, :1] <= 0) & bins.present
    return np.asarray(np.where(met.any(axis=2), met.argmax(axis=2), bins.lengths).max(axis=0))


def find_cut(bins: Bins, variance: NDArray[np.float64]) -> tuple[int, NDArray[np.bool_]]:
    """The bins to discard, which is twice the latest crossing plus 5τ, and the chains to use.

    A chain that is shorter than the longest, and too short for that cut, is left out.
    """
    crossing, tau = crossing_times(bins), tau_int(second_halves(bins).levels(), variance)[0]
    margin = int(np.ceil(5 * np.nanmax(tau, initial=0, where=variance > 0) / bins.size))
    longest = bins.lengths == bins.lengths.max()
    used = longest | (bins.lengths >= 2 * (2 * crossing[longest].max() + margin))
    return 2 * int(crossing[used].max()) + margin, used


def start_shows(bins: Bins, cut: int, by_chain: bool) -> bool:
    """Whether the first `cut` bins pull the mean away by more than chance, and enough to matter.

    With `by_chain`, transients of opposite sign that cancel in the mean count as well.
    """
    kept = bins.after(cut)
    early = np.minimum(bins.lengths, cut)
    pull = bins.values[:, :, :cut].sum(axis=2) - early * kept.mean()[:, None]
    spread = np.sqrt(kept.about(128).level().improved / bins.size)  # of a sum, per √bin
    chance = 4 * np.sqrt(early.sum() * bins.count / kept.count)
    pooled = np.abs(pull.sum(axis=1)) > spread * max(chance, np.sqrt(bins.count) / 4)
    single = np.abs(pull) > 8 * spread[:, None] * np.sqrt(early)
    return bool(pooled.any() or (by_chain and single.any()))


def settling_time(bins: Bins) -> int | None:
    """If all chains reach one value and never leave it, the bin by which they all have."""
    final = bins.values[:, bins.lengths.argmax(), -1, None, None]
    there = (bins.values == final).all(axis=0) & bins.present
    arrival = there.argmax(axis=1)
    settled = (there.sum(axis=1) == bins.lengths - arrival) & (2 * arrival <= bins.lengths)
    return int(arrival.max()) if settled.all() else None
