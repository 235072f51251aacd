"""From the chains of one point to its values, errors, τ_int and status."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from sweep.statistics import blocking, checks, error_bars, thermalisation, verdicts
from sweep.statistics.binning import Binned, Floats, merge_moments
from sweep.statistics.blocking import Bins
from sweep.statistics.jackknife import Derive, gradient, jackknife
from sweep.statistics.pool import Pool
from sweep.statistics.verdicts import LONGER, SAMPLES_PER_CHAIN, Evidence, Verdict

__all__ = ["Estimate", "Verdict", "estimate"]

# The jackknife's bins. Few long ones see a weak slow mode, which a window of some τ would miss.
_FEWEST_BINS, _MOST_BINS = 128, 1024  # the error is then itself uncertain by 11% to 4%
_TAUS_PER_BIN = 4  # at least, so that only neighbouring bins are correlated, ...
_LAST_RESORT_BINS = 32  # ... unless that would leave fewer than these
_TAUS_PER_EVENT = 2  # a bin this long holds one excursion whole

# The blocking table's finest levels are for plots alone, and need only so many chains and bins.
_PLOTTED_CHAINS, _PLOTTED_BINS = 4, 256

# "auto" always finds and makes the cut; "if needed" makes it only where the start may show;
# "made" means that the caller has made a cut, which is then checked.
Cut = Literal["auto", "if needed", "made"]
_NOT_THERMALISED = Verdict("too_short", "thermalisation", LONGER)


@dataclass(frozen=True)
class Estimate:
    """A point's results, whether or not they may be quoted. Times are in samples."""

    verdict: Verdict
    value: Floats
    error: Floats
    tau: Floats
    tau_error: Floats
    discarded: int = 0
    used: tuple[int, ...] = ()  # the chains that went in
    starts_agree: float = np.nan  # 1 or 0; NaN if not tested
    starts_sigmas: float = np.nan
    by_start: dict[str, Floats] = field(default_factory=dict)  # [value or error, result]
    blocking: Floats = field(default_factory=lambda: np.empty((0, 2, 0)))
    withheld: dict[int, Verdict] = field(default_factory=dict)  # results not to be quoted
    widening: Floats = field(default_factory=lambda: np.empty(0))  # of each error, for its tail


@np.errstate(all="ignore")
def estimate(
    chains: Sequence[Binned], starts: Sequence[str], derive: Derive, cut: Cut = "auto"
) -> Estimate:
    """Reduce a point. `starts` names each chain's start, or is all "" if they are unknown."""
    whole = Pool.of(chains)
    variance = _variance(_late_covariance(chains))
    if not variance.any() and (constant := _constant(whole, starts, derive)):
        return constant

    first, used, unsettled = _thermalise(whole.bins, variance, cut)
    spare = 0
    if cut == "if needed" and thermalisation.is_brief(bins := whole.bins.chains(used), variance):
        spare = thermalisation.precaution(bins)
        first = max(first, spare)
        unsettled = _NOT_THERMALISED if thermalisation.outlasts(bins, first) else unsettled
    of_used = [chains[k] for k in used], [starts[k] for k in used]
    found = _measure(whole.part(used, first), *of_used, derive, spare * whole.bins.size)
    verdict = verdicts.despite_cut(found.verdict, unsettled)
    if verdict.chain is not None:
        verdict = replace(verdict, chain=used[verdict.chain])
    withheld = found.withheld if verdict.status == "ok" else {}
    if len(withheld) == len(found.value):  # nothing is left to quote
        verdict, withheld = withheld[0], {}
    discarded = first * whole.bins.size
    return replace(found, verdict=verdict, withheld=withheld, discarded=discarded, used=tuple(used))


def _constant(pool: Pool, starts: Sequence[str], derive: Derive) -> Estimate | None:
    """The estimate if the chains sit on one value, and that is not just where they were put."""
    settled, value = thermalisation.settling_time(pool.bins), derive(pool.origin[:, None])[:, 0]
    if starts[0]:
        convincing = pool.samples.min() >= SAMPLES_PER_CHAIN and len(set(starts)) > 1
    else:
        convincing = settled == 0 and pool.samples.sum() > 1
    if settled is None or not convincing or not np.isfinite(value).any():
        return None
    unknown = np.full_like(value, np.nan)
    return Estimate(
        Verdict("constant"),
        value,
        error=unknown,
        tau=unknown,
        tau_error=unknown,
        discarded=settled * pool.bins.size,
        used=tuple(range(len(starts))),
        starts_agree=1.0 if starts[0] else np.nan,
        withheld=verdicts.withhold(value),
    )


def _thermalise(bins: Bins, variance: Floats, cut: Cut) -> tuple[int, list[int], Verdict | None]:
    """The bins to discard, the chains to use, and a verdict if that is not enough."""
    needed, chosen = thermalisation.find_cut(bins, variance)
    half = int(bins.lengths[chosen].min()) // 2
    first, used = min(needed, half), np.flatnonzero(chosen).tolist()
    if cut != "auto" and not thermalisation.start_shows(bins.chains(used), first, cut != "made"):
        return 0, np.flatnonzero(bins.lengths).tolist(), None
    if cut == "made":
        return 0, used, Verdict("too_short", "discard")
    return first, used, _NOT_THERMALISED if needed > half else None


def _measure(
    pool: Pool, chains: Sequence[Binned], starts: Sequence[str], derive: Derive, spare: int
) -> Estimate:
    """Estimate and judge thermalised chains.

    The `spare` samples that each has lost as a precaution count towards its length. Otherwise the
    brief series that pass would be just those that hide their transient.
    """
    lengths = pool.samples + spare
    bins, mean, total = pool.bins.centred(), pool.mean(), pool.samples.sum()
    covariance = _covariance(bins, chains)
    variance = _variance(covariance)
    value, slopes = derive(mean[:, None])[:, 0], gradient(derive, mean, np.sqrt(variance))
    frozen = slopes[:, variance == 0].any(axis=1) & ~slopes[:, variance > 0].any(axis=1)
    results = slice(len(value))

    # To first order a result is a linear combination of observables, and has that series' τ.
    linear = _combinations(slopes)
    series = bins.combined(linear)
    levels = series.levels()
    of_bins = levels[0].plain / bins.size * (1 - 1 / bins.count)
    spread = np.maximum(((linear @ covariance) * linear).sum(axis=1), of_bins)
    tau, tau_error = blocking.tau_int(levels, spread)
    slowest = float(np.fmax.reduce(tau, initial=blocking.UNCORRELATED))

    coarse = bins.about(
        min(max(np.sqrt(total / slowest) / 2, _FEWEST_BINS), _MOST_BINS),
        shortest=min(_TAUS_PER_BIN * slowest, total / _LAST_RESORT_BINS),
    )
    error = error_bars.standard_error(jackknife(coarse, derive, mean), total)
    # One sample more or less moves a mean by this much, even if the chain is periodic.
    error = np.maximum(error, np.sqrt(spread[results]) / total)
    value[~frozen & ~np.isfinite(error)] = np.nan
    error[frozen] = np.nan
    # Each jackknife replica is rounded, which shows where a result is a tiny difference of means.
    rounding = np.finfo(float).eps * (np.abs(slopes) @ np.abs(mean)) * np.sqrt(coarse.count)
    one_excursion = error_bars.TAUS_PER_EXCURSION * slowest, coarse.size
    excursions = series.rows(results).spanning(*one_excursion)
    inherited = error_bars.inherited_share(bins.spanning(*one_excursion), slopes)
    share = np.maximum(error_bars.tail_share(excursions), inherited)
    widening = error_bars.tail_widening(share, excursions.count)

    groups = {s: [k for k, own in enumerate(starts) if own == s] for s in dict.fromkeys(starts)}
    parts = {start: pool.part(members) for start, members in groups.items()}
    tested = len(parts) > 1 and lengths.min() >= SAMPLES_PER_CHAIN
    differ, sigmas = (
        checks.compare_starts([part.bins for part in parts.values()]) if tested else (False, np.nan)
    )
    events = bins.rows(slice(1)).spanning(_TAUS_PER_EVENT * slowest, coarse.size)
    evidence = Evidence(
        samples=lengths,
        tau=slowest,
        skewness=checks.skewness(events)[0],
        starts_differ=differ,
        stuck=checks.stuck_chain(pool.bins, variance),
        two_phases=differ and checks.are_in_two_phases(pool.bins, variance),
        fluctuates=bool(variance.any()),
        defined=bool(np.isfinite(value).any()),
    )
    finer = _finer_levels(chains, linear, bins.size, pool.samples)
    return Estimate(
        verdicts.judge(evidence),
        value,
        error * widening,
        tau[results],
        tau_error[results],
        starts_agree=float(not differ) if tested else np.nan,
        starts_sigmas=sigmas,
        by_start={
            start: _of_start(part, coarse.chains(groups[start]), derive, widening)
            for start, part in parts.items()
        },
        blocking=blocking.table([*finer, *levels])[results],
        withheld=verdicts.withhold(value, np.asarray(frozen), share, rounding / error),
        widening=widening,
    )


def _of_start(part: Pool, coarse: Bins, derive: Derive, widening: Floats) -> Floats:
    """[value or error, result] from the chains of one start."""
    mean = part.mean()
    error = error_bars.standard_error(jackknife(coarse, derive, mean), part.samples.sum())
    return np.array([derive(mean[:, None])[:, 0], error * widening])


def _combinations(slopes: Floats) -> Floats:
    """[quantity, observable]: the results, and then the observables that are not among them."""
    slopes = np.where(np.isfinite(slopes), slopes, 0)
    among = slopes[np.count_nonzero(slopes, axis=1) == 1].any(axis=0)
    return np.concatenate([slopes, np.eye(len(among))[~among]])


def _variance(covariance: Floats) -> Floats:
    return np.maximum(covariance.diagonal(), 0)


def _late_covariance(chains: Sequence[Binned]) -> Floats:
    """The covariance matrix of single samples in the later halves of the chains."""
    late, _, scatter = merge_moments([(c.late, c.late_mean, c.late_scatter) for c in chains])
    return scatter / late


def _covariance(centred: Bins, chains: Sequence[Binned]) -> Floats:
    """The covariance matrix of single samples."""
    flat = centred.values.reshape(len(centred.values), -1)
    of_bins = np.asarray(flat @ flat.T / centred.count)
    if centred.size == 1:
        return of_bins
    # Samples vary at least as much as their bins do, unless the later halves missed a rare event.
    late = _late_covariance(chains)
    return late if (late.diagonal() >= of_bins.diagonal() / 2).all() else of_bins


def _finer_levels(
    chains: Sequence[Binned], linear: Floats, size: int, kept: Floats
) -> list[blocking.Level]:
    """The levels below the stored bins, from the last samples of a few chains."""
    lengths = np.minimum(kept[:_PLOTTED_CHAINS], _PLOTTED_BINS * size).astype(int)
    tails = [c.recent[:, -n:] for c, n in zip(chains, lengths, strict=False) if c.recent.size]
    if not tails:
        return []
    return [x for x in Bins.of(tails).centred().combined(linear).levels() if x.size < size]
