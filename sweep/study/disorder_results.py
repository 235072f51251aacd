"""From the blocks of a disordered ladder to each rung's averages, status and advice."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweep.models.protocol import Model, Parameters
from sweep.statistics import equilibration, ladders, verdicts
from sweep.statistics.advice import explain, explain_few_realizations
from sweep.statistics.binning import Floats
from sweep.statistics.disorder import FEWEST_REALIZATIONS
from sweep.statistics.equilibration import stands_out
from sweep.statistics.ladders import Flow
from sweep.statistics.verdicts import LONGER, MUCH_LONGER, SAMPLES_PER_CHAIN, Verdict
from sweep.statistics.windows import Windows
from sweep.store.arrays import ArrayResult
from sweep.study.disorder_arrays import disorder_arrays
from sweep.study.ladder_results import FLOW_NAMES, flow_numbers, flow_of
from sweep.study.realizations import Realizations, Spans

_LISTED = 5  # of the slowest realizations


@dataclass(frozen=True)
class RungResult:
    """The statistical fields of a `Record`, and the array results themselves.

    `factor` and the values of `withheld` are NaN where realizations are lacking, and not sweeps.
    A value of `withheld` is 0 where neither would help.
    """

    status: str
    advice: str
    stuck: bool
    factor: float
    withheld: dict[str, float]
    names: tuple[str, ...]
    value: Floats
    error: Floats
    tau: Floats
    tau_error: Floats
    discarded: int
    starts_agree: float
    starts_sigmas: float
    by_start: dict[str, Floats]
    blocking: NDArray[np.float32]
    arrays: dict[str, ArrayResult]


class _Starts(NamedTuple):
    differ: bool
    agree: float  # 1 or 0; NaN where their agreement proves nothing
    sigmas: Floats  # by rung


@np.errstate(all="ignore")
def summarise(
    model: Model,
    ladder: Sequence[Parameters],
    members: Sequence[tuple[int, str]],
    blocks: Iterable[Windows],
    realizations: int,
    every: int,
    swap_every: int,
    discard: int | None,
    start: str | None,
) -> list[RungResult]:
    """Average over the first `realizations`. A ladder is one Markov chain, and has one status."""
    first = next(rest := iter(blocks))
    spans = Spans.of(first, None if discard is None else -(-discard // every))
    seen = Realizations(model, ladder, members, start, spans, realizations)
    seen.read(itertools.chain([first], rest))
    flow = flow_of([p.beta for p in ladder], seen.flows, len(members)) if swap_every else None

    results, _ = seen.averages(spans.kept)
    (error, share), starts = results.error(), _compare_starts(seen, model, ladder[0])
    verdict = _judge(seen, flow, starts)
    advice = _advice(verdict, seen, flow, every * first.samples)
    names, numbers = tuple(seen.results), np.array([results.value, error])
    if flow:
        names, numbers = names + FLOW_NAMES, np.concatenate([numbers, flow_numbers(flow)], axis=1)
    lost = seen.rounding(spans.kept)[0] / error
    found = []
    for k, arrays in enumerate(disorder_arrays(seen, flow, every)):
        withheld = _withheld(results.value[:, k], error[:, k], share[:, k], lost[:, k], verdict)
        reasons = (explain_few_realizations(names[i], why, realizations) for i, why in withheld)
        found.append(
            RungResult(
                status=verdict.status,
                advice=advice or " ".join(reasons),
                stuck=verdict.status == "bottleneck" or verdict.cause == "replicas",
                factor=verdict.factor,
                withheld={names[i]: 0.0 if why == "rounding" else np.nan for i, why in withheld},
                names=names,
                value=numbers[0, :, k],
                error=numbers[1, :, k],
                tau=np.full(len(names), np.nan),
                tau_error=np.full(len(names), np.nan),
                discarded=every * spans.kept.first,
                starts_agree=starts.agree,
                starts_sigmas=float(starts.sigmas[k]),
                by_start={},
                blocking=np.empty((0, 2, 0), np.float32),
                arrays=arrays,
            )
        )
    return found


def _compare_starts(seen: Realizations, model: Model, p: Parameters) -> _Starts:
    """Agreement counts only where the model says that its cold start is more ordered."""
    _, means = seen.averages(seen.spans.half)
    if not seen.start_gaps.count:
        return _Starts(False, np.nan, np.full(means.value.shape[1], np.nan))
    gaps, errors = seen.start_gaps.resampled(), means.plain_error[: len(seen.observables)]
    rounding = seen.rounding(seen.spans.half)[1][: len(seen.observables)]
    gaps = gaps.beyond(2 * np.resize(rounding, gaps.value.shape))  # that of both starts
    allowed = equilibration.MISMATCH * np.resize(errors, gaps.value.shape)
    differ, sigmas = stands_out(gaps, allowed), equilibration.sigmas(gaps).max(axis=0)
    if model.symmetric_bonds is None:
        return _Starts(differ, 0.0 if differ else np.nan, sigmas)
    return _Starts(differ, np.nan if model.symmetric_bonds(p) else float(not differ), sigmas)


def _judge(seen: Realizations, flow: Flow | None, starts: _Starts) -> Verdict:
    """The first fault that applies decides."""
    kept, half = seen.spans.kept, seen.spans.half
    of_flow = ladders.judge(flow) if flow else Verdict("ok")
    if len(seen.starts) < 2:
        return Verdict("too_short", "replicas")
    if half.end - half.first < SAMPLES_PER_CHAIN:
        return Verdict("too_short", "samples", MUCH_LONGER)
    if kept.first == kept.end:
        return Verdict("too_short", "nothing", LONGER)
    if of_flow.status != "ok":
        return of_flow
    if seen.count < FEWEST_REALIZATIONS:
        return Verdict("too_short", "realizations")
    if starts.agree == 0:
        return Verdict("starts_disagree", factor=LONGER)
    if cause := "memory" if starts.differ else _unsettled(seen):
        return Verdict("too_short", cause, LONGER)
    if not (seen.averages(kept)[0].plain_error > seen.rounding(kept)[0]).any():
        return Verdict("too_short", "frozen", MUCH_LONGER)
    return Verdict("ok")


def _unsettled(seen: Realizations) -> str:
    """The test of equilibrium that fails, if any does."""
    spans = seen.spans
    late, means = seen.averages(spans.half)
    drifts = {spans.quarter: equilibration.QUARTER_DRIFT, spans.eighth: equilibration.EIGHTH_DRIFT}
    of_late, of_means = seen.rounding(spans.half)
    for span, allowed_errors in drifts.items():
        drift = (late - seen.averages(span)[0]).beyond(of_late + seen.rounding(span)[0])
        if stands_out(drift, allowed_errors * late.plain_error):
            return "drift"
    errors = np.maximum(means.plain_error, of_means)[: len(seen.observables)]
    if equilibration.remembers(seen.products.resampled().value, errors, seen.count):
        return "memory"
    if residual := seen.identity(spans.kept):
        allowed = equilibration.MISMATCH * late.plain_error[list(seen.results).index("energy")]
        return "identity" if stands_out(residual, allowed) else ""
    return ""


def _withheld(
    value: Floats, error: Floats, share: Floats, rounding: Floats, verdict: Verdict
) -> list[tuple[int, str]]:
    """The results that cannot be quoted at a rung whose others can, each with the cause."""
    value = np.where(np.isfinite(error), value, np.nan)
    found = verdicts.withhold(value, error == 0, share, rounding)
    return [(k, why.cause) for k, why in sorted(found.items()) if verdict.status == "ok"]


def _advice(verdict: Verdict, seen: Realizations, flow: Flow | None, sweeps: int) -> str:
    if flow and verdict.status == "bottleneck":
        return ladders.explain_bottleneck(flow)
    if verdict.cause == "realizations":
        return f"There are too few realizations for an error: use at least {FEWEST_REALIZATIONS}."
    advice = explain(verdict, sweeps, "sweeps", [""])
    if not np.isfinite(verdict.factor) or verdict.cause in ("samples", "nothing"):
        return advice
    advice += " More realizations would not help."
    if flow:
        slowest = np.argsort(flow.trips, kind="stable")[:_LISTED]
        listed = ", ".join(f"{k} ({flow.trips[k]:g})" for k in slowest)
        advice += f" The slowest, with their round trips, are {listed}."
    return advice
