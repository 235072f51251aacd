"""Whether a point's results may be quoted, and if not, how much longer it must run."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sweep.statistics.binning import Floats

# What an honest error needs. benchmarks/calibration.py is the evidence for these.
TAUS_IN_ALL = 400  # with fewer, the runs that pass are those that underestimate their τ
TAUS_PER_CHAIN = 20  # a shorter chain cannot show that it has forgotten its start
SAMPLES_PER_CHAIN = 16  # fewer give no estimate of τ at all
MAX_SKEWNESS = 0.25  # of the first observable's mean: as from 16 rare events
MAX_TAIL_SHARE = 0.99  # a lower limit would withhold just the runs that met the large events
MAX_ROUNDING = 0.5  # an upper bound on rounding, over the error: it then adds a few percent

# How many times as long to ask for.
LONGER = 4.0  # where the run shows that it is too short, but not by how much
MUCH_LONGER = 10.0  # where it shows nothing to go by
_TAU_MARGIN = 2  # a short run underestimates τ
_EVENTS_MARGIN = 3  # and a count of few events is rougher still


@dataclass(frozen=True)
class Verdict:
    """A status, its cause, and about how many times as long the chains would have to be."""

    status: str
    cause: str = ""
    factor: float = np.nan
    chain: int | None = None  # one that is stuck


@dataclass(frozen=True)
class Evidence:
    """What the checks found in a point's thermalised chains."""

    samples: Floats  # per chain
    tau: float  # the longest of any observable or result, in samples
    skewness: float  # of the first observable's mean
    starts_differ: bool
    stuck: int | None
    two_phases: bool  # whether starts that differ each stay in a phase of their own
    fluctuates: bool
    defined: bool  # whether any result is a finite number


def judge(seen: Evidence) -> Verdict:
    """The verdict on a point. The first fault that applies decides it."""
    needed = seen.tau * max(TAUS_IN_ALL / seen.samples.sum(), TAUS_PER_CHAIN / seen.samples.max())
    skewed = seen.skewness / MAX_SKEWNESS
    if seen.samples.min() < SAMPLES_PER_CHAIN:
        verdict = Verdict("too_short", "samples", max(needed, MUCH_LONGER))
    elif seen.starts_differ:
        cause = "phases" if seen.two_phases else ""
        verdict = Verdict("starts_disagree", cause, max(needed, LONGER), seen.stuck)
    elif seen.stuck is not None:
        verdict = Verdict("chains_disagree", factor=LONGER, chain=seen.stuck)
    elif not seen.fluctuates:
        verdict = Verdict("too_short", "frozen", MUCH_LONGER)
    elif not seen.defined:
        verdict = Verdict("too_short", "undefined", MUCH_LONGER)
    elif needed > 1:
        verdict = Verdict("too_short", "tau", _TAU_MARGIN * needed)
    elif skewed > 1:
        verdict = Verdict("too_short", "events", _EVENTS_MARGIN * skewed**2)
    else:
        verdict = Verdict("ok")
    return verdict


def despite_cut(verdict: Verdict, unsettled: Verdict | None) -> Verdict:
    """The verdict on chains whose cut was found `unsettled`, unless a plainer fault explains it."""
    plainer = verdict.chain is not None or verdict.status == "starts_disagree"
    if (
        unsettled is None
        or plainer
        or verdict.cause in ("samples", "events", "frozen", "undefined")
    ):
        return verdict
    return replace(unsettled, factor=float(np.fmax(verdict.factor, unsettled.factor)))


def withhold(
    value: Floats,
    frozen: NDArray[np.bool_] | bool = False,
    tail_share: Floats | float = 0.0,
    rounding: Floats | float = 0.0,
) -> dict[int, Verdict]:
    """The results that cannot be quoted at a point whose others can, by their index."""
    faults = {
        "events": tail_share > MAX_TAIL_SHARE,
        "rounding": rounding > MAX_ROUNDING,
        "frozen": frozen,
        "undefined": ~np.isfinite(value),
    }
    return {
        index: Verdict("too_short", cause, MUCH_LONGER)
        for cause, applies in faults.items()
        for index in np.flatnonzero(applies).tolist()
    }
