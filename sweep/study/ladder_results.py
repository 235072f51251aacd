"""What tempering adds to the records of a ladder: its flow, and a verdict on that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sweep.models import tempering
from sweep.statistics import ladders
from sweep.statistics.advice import explain
from sweep.statistics.binning import Floats
from sweep.statistics.ladders import Flow
from sweep.statistics.verdicts import Verdict
from sweep.statistics.windows import Sums, Windows
from sweep.status import QUOTABLE
from sweep.store.arrays import ArrayResult
from sweep.store.records import Record

FLOW_LABELS = {
    "swap_rate": {"long_name": "share of swaps accepted with the next β", "units": "1"},
    "round_trips": {"long_name": "round trips of the ladder, per replica", "units": "1"},
}
FLOW_NAMES = tuple(FLOW_LABELS)
FLOW = "_flow"  # the array result: the share of a rung's walkers that come from the hot end


def with_flow(
    records: Sequence[Record], betas: Sequence[float], flows: Sequence[Windows]
) -> list[tuple[Record, dict[str, ArrayResult]]]:
    """Each rung's record and further array results, given the counts of each replica."""
    halves = [one.between(one.edge_at_most(one.samples / 2), one.samples) for one in flows]
    flow = flow_of(betas, halves or [tempering.flow_zeros(1, len(betas))], replicas=1)
    verdict, numbers = ladders.judge(flow), flow_numbers(flow)
    return [
        (_judged(_extended(record, numbers[..., k]), verdict, flow), flow_arrays(flow, k))
        for k, record in enumerate(records)
    ]


@np.errstate(all="ignore")
def flow_of(betas: Sequence[float], counts: Sequence[Sums], replicas: int) -> Flow:
    """The flow from the counts of several copies of a ladder, each of so many replicas."""
    hot, cold = (sum(c[end] for c in counts) for end in (tempering.FROM_HOT, tempering.FROM_COLD))
    return Flow(
        betas=np.array(betas, np.float64),
        swaps=np.concatenate([one[tempering.SWAPS][:, :-1] for one in counts]),
        attempts=np.mean([one[tempering.ATTEMPTS][:-1] for one in counts], axis=0),
        trips=np.concatenate([one[tempering.ROUND_TRIPS] for one in counts]) / replicas,
        from_hot=np.asarray(hot / (hot + cold)),
    )


@np.errstate(all="ignore")
def flow_numbers(flow: Flow) -> Floats:
    """[value or error, one of `FLOW_NAMES`, rung]. The coldest rung has no swap rate."""
    rates = np.pad(flow.rates, [(0, 0), (0, 1)], constant_values=np.nan)
    copies = np.stack([rates, np.broadcast_to(flow.trips[:, None], rates.shape)], axis=1)
    return np.array([copies.mean(axis=0), copies.std(axis=0) / np.sqrt(len(copies) - 1)])


def flow_arrays(flow: Flow, rung: int) -> dict[str, ArrayResult]:
    """The array result `FLOW` of one rung."""
    share, what = flow.from_hot[rung : rung + 1], "share of walkers from the hot end"
    return {FLOW: ArrayResult(what, "1", {"end": ["hot"]}, share, np.full(1, np.nan))}


def _extended(record: Record, numbers: Floats) -> Record:
    def padded(values: Any, axis: int) -> Any:
        widths = [(0, len(FLOW_NAMES) * (k == axis)) for k in range(values.ndim)]
        return np.pad(values, widths, constant_values=np.nan)

    return replace(
        record,
        names=(*record.names, *FLOW_NAMES),
        value=np.r_[record.value, numbers[0]],
        error=np.r_[record.error, numbers[1]],
        tau=padded(record.tau, 0),
        tau_error=padded(record.tau_error, 0),
        by_start={start: padded(values, 1) for start, values in record.by_start.items()},
        blocking=padded(record.blocking, 0),
    )


def _judged(record: Record, verdict: Verdict, flow: Flow) -> Record:
    """A bottleneck explains any other fault. Too few trips matter where nothing else is wrong."""
    if verdict.status == "bottleneck":
        advice = ladders.explain_bottleneck(flow)
    elif verdict.status != "ok" and record.status in QUOTABLE:
        advice = explain(verdict, record.sweeps, "sweeps", [""])
    else:
        return record
    return replace(
        record,
        status=verdict.status,
        advice=advice,
        stuck=verdict.status == "bottleneck",
        factor=verdict.factor,
        withheld={},
    )
