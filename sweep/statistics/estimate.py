"""From the chains of one point to its values, errors, τ_int and status."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from sweep.statistics import blocking, checks, thermalisation
from sweep.statistics.binning import Binned, Floats, halve, merge_moments
from sweep.statistics.blocking import Bins
from sweep.statistics.jackknife import Derive, gradient, jackknife

# What an honest error needs. benchmarks/calibration.py is the evidence for these.
TAUS_IN_ALL = 350
TAUS_PER_CHAIN = 20
SAMPLES_PER_CHAIN = 16
MAX_SKEWNESS = 0.17  # of the first observable's mean: as from 35 rare events

# "auto" always finds and makes the cut; "if needed" makes it only where the start shows;
# "made" means that the caller has made a cut, which is then checked.
Cut = Literal["auto", "if needed", "made"]


@dataclass(frozen=True)
class Verdict:
    """A status, its cause, and about how many times as long the chains would have to be."""

    status: str
    cause: str = ""
    factor: float = np.nan
    chain: int | None = None  # one that is stuck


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


@dataclass(frozen=True)
class _Pool:
    """Chains on common bins. Values are relative to `origin`, to keep small differences exact."""

    bins: Bins
    rest: Floats  # [observable, chain]: the sums of the samples after the last bin
    samples: Floats  # per chain
    origin: Floats

    @classmethod
    def of(cls, chains: Sequence[Binned]) -> "_Pool":
        size = max(chain.size for chain in chains)
        origin = max(chains, key=lambda chain: chain.samples).bins[:, -1]
        bins, rest = [], []
        for chain in chains:
            fine, factor = chain.bins - origin[:, None], size // chain.size
            bins.append(halve(fine, factor))
            left = chain.size * fine[:, bins[-1].shape[1] * factor :].sum(axis=1)
            rest.append(left + chain.rest - chain.samples % chain.size * origin)
        samples = np.array([chain.samples for chain in chains], np.float64)
        return cls(Bins.of(bins, size), np.array(rest).T, samples, origin)

    def part(self, chosen: object, cut: int = 0) -> "_Pool":
        index = np.asarray(chosen)
        samples = self.samples[index] - cut * self.bins.size
        return _Pool(self.bins.chains(index).after(cut), self.rest[:, index], samples, self.origin)

    def mean(self) -> Floats:
        sums = self.bins.size * self.bins.values.sum(axis=(1, 2)) + self.rest.sum(axis=1)
        return np.asarray(self.origin + sums / self.samples.sum())

    def results(self, derive: Derive, bins: Bins) -> tuple[Floats, Floats]:
        """The values, and their jackknife errors over `bins`."""
        pulls = jackknife(bins, derive, mean := self.mean())
        # An error is uncertain itself, and falls short together with a mean of skewness γ. So a
        # deviation, in errors, has the variance 1 + 2/freedom + 7γ²/4, which this brings to 1.
        level = pulls.level()
        widening = 1 + 2 / level.freedom + 1.75 * checks.skewness(pulls) ** 2
        variance = widening * level.improved / self.samples.sum()
        return derive(mean[:, None])[:, 0], np.sqrt(variance)


@np.errstate(all="ignore")
def estimate(
    chains: Sequence[Binned], starts: Sequence[str], derive: Derive, cut: Cut = "auto"
) -> Estimate:
    """Reduce a point. `starts` names each chain's start, or is all "" if they are unknown."""
    whole = _Pool.of(chains)
    late, _, scatter = merge_moments([(c.late, c.late_mean, c.late_scatter) for c in chains])
    variance = np.maximum(np.diag(scatter) / late, 0)
    if not variance.any() and (constant := _constant(whole, starts, derive)):
        return constant

    first, used, unsettled = _thermalise(whole.bins, variance, cut)
    found = _measure(
        whole.part(used, first), [chains[k] for k in used], [starts[k] for k in used], derive
    )
    verdict = found.verdict
    if verdict.chain is not None:
        verdict = replace(verdict, chain=used[verdict.chain])
    elif unsettled and verdict.status != "starts_disagree" and verdict.cause != "samples":
        factor = float(np.fmax(verdict.factor, unsettled.factor))
        verdict = (
            verdict if verdict.cause in ("events", "frozen") else replace(unsettled, factor=factor)
        )
    return replace(found, verdict=verdict, discarded=first * whole.bins.size, used=tuple(used))


def _constant(pool: _Pool, starts: Sequence[str], derive: Derive) -> Estimate | None:
    """The estimate if the chains sit on one value, and that is not just where they were put."""
    settled, value = thermalisation.settling_time(pool.bins), derive(pool.origin[:, None])[:, 0]
    long_enough = pool.samples.min() >= SAMPLES_PER_CHAIN
    if starts[0]:
        convincing = long_enough and len(set(starts)) > 1
    else:
        convincing = settled == 0 and pool.samples.sum() > 1
    if settled is None or not convincing or not np.isfinite(value[0]):
        return None
    unknown, agree = np.full_like(value, np.nan), 1.0 if starts[0] else np.nan
    discarded, used = settled * pool.bins.size, tuple(range(len(starts)))
    return Estimate(Verdict("constant"), value, unknown, unknown, unknown, discarded, used, agree)


def _thermalise(bins: Bins, variance: Floats, cut: Cut) -> tuple[int, list[int], Verdict | None]:
    """The bins to discard, the chains to use, and a verdict if that is not enough."""
    needed, chosen = thermalisation.find_cut(bins, variance)
    half = int(bins.lengths[chosen].min()) // 2
    first, used = min(needed, half), np.flatnonzero(chosen).tolist()
    if cut != "auto" and not thermalisation.start_shows(bins.chains(used), first, cut != "made"):
        return 0, np.flatnonzero(bins.lengths).tolist(), None
    if cut == "made":
        return 0, used, Verdict("too_short", "discard")
    return first, used, Verdict("too_short", "thermalisation", 4.0) if needed > half else None


def _measure(
    pool: _Pool, chains: Sequence[Binned], starts: Sequence[str], derive: Derive
) -> Estimate:
    """Estimate and judge thermalised chains."""
    bins, total = pool.bins.centred(), pool.samples.sum()
    covariance = _covariance(bins, chains)
    variance = np.maximum(np.diag(covariance), 0)
    slopes = gradient(derive, pool.mean(), np.sqrt(variance))
    frozen = (slopes[:, variance == 0] != 0).any(axis=1) & ~slopes[:, variance > 0].any(axis=1)

    # To first order a result is a linear combination of observables, and has that series' τ.
    linear = np.vstack([np.nan_to_num(slopes, posinf=0, neginf=0), np.eye(len(variance))])
    combined = bins.with_values(np.tensordot(linear, bins.values, 1))
    levels = combined.levels()
    spread = np.einsum("qa,ab,qb->q", linear, covariance, linear)
    spread = np.maximum(spread, levels[0].plain / bins.size * (1 - 1 / bins.count))
    tau, tau_error = blocking.tau_int(levels, spread)
    slowest = max(float(np.nanmax(tau, initial=0)), 0.5)

    wanted = np.clip(np.sqrt(total / slowest) / 2, 128, 1024)
    coarse = bins.about(wanted, min(4 * slowest, total / 32))
    value, error = pool.results(derive, coarse)
    count = len(value)
    # One sample more or less moves a mean by this much, even if the chain is periodic.
    error = np.maximum(error, np.sqrt(spread[:count]) / total)
    error[frozen] = np.nan
    value[~frozen & ~np.isfinite(error)] = np.nan

    groups = {s: pool.part([s == other for other in starts]) for s in dict.fromkeys(starts)}
    factor = coarse.size // bins.size
    by_start = {s: np.array(g.results(derive, g.bins.coarser(factor))) for s, g in groups.items()}
    long_enough = pool.samples.min() >= SAMPLES_PER_CHAIN
    tested = len(groups) > 1 and long_enough
    differ, sigmas = (
        checks.compare_starts([g.bins for g in groups.values()]) if tested else (False, np.nan)
    )

    needed = max(TAUS_IN_ALL * slowest / total, TAUS_PER_CHAIN * slowest / pool.samples.max())
    events = bins.coarser(max(1, min(int(2 * slowest / bins.size), factor)))
    skewed = checks.skewness(events)[0] / MAX_SKEWNESS
    stuck = checks.stuck_chain(pool.bins, variance)
    if not long_enough:
        verdict = Verdict("too_short", "samples", max(needed, 10.0))
    elif differ:
        verdict = Verdict("starts_disagree", factor=max(needed, 4.0), chain=stuck)
    elif stuck is not None:
        verdict = Verdict("chains_disagree", factor=4.0, chain=stuck)
    elif not variance.any() or not np.isfinite(value[0]):
        verdict = Verdict("too_short", "events" if variance.any() else "frozen", 10.0)
    elif needed > 1:
        verdict = Verdict("too_short", "tau", 2 * needed)
    elif skewed > 1:
        verdict = Verdict("too_short", "events", 3 * skewed**2)
    else:
        verdict = Verdict("ok")
    finer = _finer_levels(chains, linear, bins.size, pool.samples)
    return Estimate(
        verdict,
        value,
        error,
        tau[:count],
        tau_error[:count],
        starts_agree=float(not differ) if tested else np.nan,
        starts_sigmas=sigmas,
        by_start=by_start,
        blocking=blocking.table([*finer, *levels])[:count],
    )


def _covariance(centred: Bins, chains: Sequence[Binned]) -> Floats:
    """The covariance matrix of single samples."""
    flat = centred.values.reshape(len(centred.values), -1)
    of_bins = np.asarray(flat @ flat.T / centred.count)
    if centred.size == 1:
        return of_bins
    late, _, scatter = merge_moments([(c.late, c.late_mean, c.late_scatter) for c in chains])
    return scatter / late if (np.diag(scatter) >= late * np.diag(of_bins) / 2).all() else of_bins


def _finer_levels(
    chains: Sequence[Binned], linear: Floats, size: int, kept: Floats
) -> list[blocking.Level]:
    """The levels below the stored bins, from the last samples of a few chains."""
    lengths = np.minimum(kept[:4], 256 * size).astype(int)
    tails = [c.recent[:, -n:] for c, n in zip(chains, lengths, strict=False) if c.recent.size]
    if not tails:
        return []
    return [x for x in Bins.of([linear @ tail for tail in tails]).levels() if x.size < size]
