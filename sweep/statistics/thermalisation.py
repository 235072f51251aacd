"""When chains have forgotten how they started."""

import numpy as np
from numpy.typing import NDArray

from sweep.statistics.binning import Floats
from sweep.statistics.blocking import Bins, tau_int
from sweep.statistics.decay import NOISE_BINS, end_of_power_law, fit_decay

# benchmarks/series.py is the evidence for these.
MARGIN_TAUS = 5  # a chain remembers under 1% of where it was so long ago
CHANCE_TO_CUT = 1e-2  # a needless cut is cheap; this makes one in about 3% of stationary series
CHANCE_TO_REFUSE = 2e-5  # a needless refusal is not cheap
BRIEF_TAUS = 1000  # in all: in fewer, a transient of one standard deviation can pass for noise, ...
CHANCE_IF_BRIEF = 0.1  # ... so a mere hint of one counts, ...
CHANCE_TO_REFUSE_BRIEF = 3e-3  # ... and a clear one that outlasts the cut is refused
NEGLIGIBLE_BIAS = 0.1  # in errors: what a cut aims to leave, as the fit is itself uncertain, ...
AFFORDABLE_SHARE = 0.4  # ... while that takes no more than this share of a chain
TOLERABLE_BIAS = 0.25  # in errors: it adds 3% to the rms deviation
GROSS_BIAS = 0.75  # in errors: a tail's fit seldom finds this much where TOLERABLE_BIAS holds
POOLED_SIGMAS = 4  # the start of all chains together is this far out once in 16,000 series
RARE_SHARE = 0.05  # of the bins: with fewer beyond the mean, rare events are what crosses it
SINGLE_SIGMAS = 8  # one of many chains, with tails that need not be normal, must be further out


def first_halves(bins: Bins) -> Bins:
    """The earlier half of every chain."""
    return Bins.of([bins.values[:, k, : n // 2] for k, n in enumerate(bins.lengths)], bins.size)


def second_halves(bins: Bins) -> Bins:
    """The later half of every chain."""
    halves = [bins.values[:, k, n // 2 : n] for k, n in enumerate(bins.lengths)]
    return Bins.of(halves, bins.size)


def crossing_times(bins: Bins) -> NDArray[np.int64]:
    """For each chain, the bin by which every observable has met the pooled second-half mean.

    A chain that never gets there has its length. Where only rare events carry an observable across
    its mean, a chain may be thermalised long before it has one, so the median stands in.
    """
    late = second_halves(bins)
    last = late.values[:, late.lengths.argmax(), -1, None, None]  # exact for a constant observable
    late = late.with_values(late.values - last)
    target = late.mean()
    for k in np.flatnonzero(_seldom_beyond(late, target)):
        target[k] = np.median(late.values[k, late.present])
    side = np.sign(bins.values - last - target[:, None, None])
    met = (side * side[:, :, :1] <= 0) & bins.present
    return np.asarray(np.where(met.any(axis=2), met.argmax(axis=2), bins.lengths).max(axis=0))


def _seldom_beyond(bins: Bins, mean: Floats) -> NDArray[np.bool_]:
    """The observables that seldom lie on one side of their mean, and end there in no chain."""
    above = (bins.values > mean[:, None, None]) & bins.present
    ends = above[:, np.arange(len(bins.lengths)), bins.lengths - 1][:, bins.lengths > 0]
    share = above.sum(axis=(1, 2)) / bins.count
    seldom_above, seldom_below = share < RARE_SHARE, share > 1 - RARE_SHARE
    return np.asarray((seldom_above & ~ends.any(axis=1)) | (seldom_below & ends.all(axis=1)))


def find_cut(bins: Bins, variance: Floats) -> tuple[int, NDArray[np.bool_]]:
    """The bins to discard, and the chains to use.

    The cut is twice the latest crossing plus a margin, or the end of a slow transient if that is
    later. A chain that is shorter than the longest, and too short for the cut, is left out.
    """
    crossing, margin = crossing_times(bins), int(np.ceil(MARGIN_TAUS * _late_tau(bins, variance)))
    longest = bins.lengths == bins.lengths.max()
    crossed = int(crossing[longest].max())
    slow = _end_of_slow_transient(bins, crossed)
    used = longest | (bins.lengths >= 2 * max(2 * crossed + margin, slow))
    return max(2 * int(crossing[used].max()) + margin, slow), used


def is_brief(bins: Bins, variance: Floats) -> bool:
    return bins.count < BRIEF_TAUS * _late_tau(bins, variance)


def precaution(bins: Bins) -> int:
    """The bins to cut from brief chains that hint at a slow transient; otherwise 0.

    They are too brief to show how long it lasts. A cut that followed the fit would be short just
    where chance has moved the later samples towards the start, so this one takes a fixed share.
    That is of the shortest chain, which may have given the hint by disagreeing, and so must stay.
    """
    crossed = int(crossing_times(bins)[bins.lengths == bins.lengths.max()].max())
    hinted = fit_decay(bins.after(crossed)).chance < CHANCE_IF_BRIEF
    return int(AFFORDABLE_SHARE * bins.lengths.min()) if hinted else 0


def outlasts(bins: Bins, cut: int) -> bool:
    """Whether brief chains clearly show a decay that would still bias what a cut keeps."""
    decay = fit_decay(bins)
    needed = decay.bins_until(GROSS_BIAS, bins.after(cut).count)
    return decay.chance < CHANCE_TO_REFUSE_BRIEF and needed > max(cut, bins.lengths.min() / 2)


def _late_tau(bins: Bins, variance: Floats) -> float:
    """The longest τ in the second halves, in bins."""
    tau = tau_int(second_halves(bins).levels(), variance)[0]
    return float(np.nanmax(tau, initial=0, where=variance > 0)) / bins.size


def _end_of_slow_transient(bins: Bins, crossed: int) -> int:
    """Noise makes a chain cross its mean long before a slow transient has gone, so fit the rest."""
    tail = fit_decay(bins.after(crossed))
    if tail.chance > CHANCE_TO_CUT:
        return 0
    kept, affordable = bins.count / 2, int(AFFORDABLE_SHARE * bins.lengths.max())
    cuts = [min(crossed + tail.bins_until(NEGLIGIBLE_BIAS, kept), affordable)]
    # A later cut may cost the estimate. To decide that from the samples which give the mean would
    # favour means that chance has moved towards the start. So the first halves decide, ...
    if (head := fit_decay(first_halves(bins))).chance < CHANCE_TO_REFUSE:
        cuts.append(head.bins_until(TOLERABLE_BIAS, kept))
    # ... unless the tail is clearly longer than their one exponential says, or falls as a power.
    if tail.chance < CHANCE_TO_REFUSE:
        cuts.append(crossed + tail.bins_until(GROSS_BIAS, kept))
        cuts.append(end_of_power_law(bins, TOLERABLE_BIAS))
    return max(cuts)


def start_shows(bins: Bins, cut: int, to_cut: bool) -> bool:
    """Whether the start pulls the mean away by more than chance, and enough to matter.

    It does if the first `cut` bins stand apart, or if a decay fits. With `to_cut`, a false alarm
    costs only some samples: then weaker evidence counts, and so do transients of opposite sign
    that cancel in the mean.
    """
    kept = bins.after(cut)
    early = np.minimum(bins.lengths, cut)
    pull = bins.values[:, :, :cut].sum(axis=2) - early * kept.mean()[:, None]
    spread = np.sqrt(kept.about(NOISE_BINS).level().improved / bins.size)  # of a sum, per √bin
    by_chance = POOLED_SIGMAS * np.sqrt(early.sum() * bins.count / kept.count)
    harmless = TOLERABLE_BIAS * np.sqrt(bins.count)
    pooled = np.abs(pull.sum(axis=1)) > spread * max(by_chance, harmless)
    single = np.abs(pull) > SINGLE_SIGMAS * spread[:, None] * np.sqrt(early)
    if pooled.any() or (to_cut and single.any()):
        return True
    return fit_decay(bins).chance < (CHANCE_TO_CUT if to_cut else CHANCE_TO_REFUSE)


def settling_time(bins: Bins) -> int | None:
    """If all chains reach one value and never leave it, the bin by which they all have."""
    final = bins.values[:, bins.lengths.argmax(), -1, None, None]
    there = (bins.values == final).all(axis=0) & bins.present
    arrival = there.argmax(axis=1)
    settled = (there.sum(axis=1) == bins.lengths - arrival) & (2 * arrival <= bins.lengths)
    return int(arrival.max()) if settled.all() else None
