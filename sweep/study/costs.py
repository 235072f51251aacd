"""What a sweep costs on this machine, in CPU time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from sweep.models.protocol import Model
from sweep.study import trials
from sweep.study.stand_ins import MAX_KINDS, Values, by_kind, representatives

_LARGEST_TRIAL = 2**18  # of `Model.work`; larger systems are scaled up from smaller ones
_UNKNOWN = 1e-5  # seconds, for a model that fails in every trial

Timer = Callable[[Model, Values, str, bool], tuple[float, float]]


def sweep_seconds(
    model: Model,
    points: Sequence[Values],
    start: str,
    every: Sequence[int] = (),
    timer: Timer = trials.time_sweep,
    trial: trials.Trials | None = None,
) -> list[float]:
    """CPU seconds per sweep at each point: of one chain, or of a full bundle if it runs in one.

    A sweep bears its share of a measurement `every` so many at each point; by default, all of it.
    The times come from short trials at a few sizes of each kind. The trials also compile a built-in
    model's kernels, once, before any worker needs them.
    """
    kinds, places = by_kind(model, points)
    trial, every = trial or trials.Trials(model), every or [1] * len(points)
    apart = max(every) > 1
    timed = {
        kind: _per_work(trial, timer, kinds[kind], start, apart) for kind in list(kinds)[:MAX_KINDS]
    }
    known = [seconds for by_work in timed.values() for seconds in by_work.values()]
    # Without a single timing, a model that ran out of time is slow, and not hanging at one point.
    fallback = trials.LIMIT_SECONDS if trial.timeouts else _UNKNOWN
    least_work = min(place.work for place in places)
    typical = np.median(known or [np.array([fallback, 0]) / least_work], axis=0)
    seconds = {}
    for kind, by_work in kinds.items():
        tried, works = timed.get(kind) or {1.0: typical}, np.array([*by_work])
        sweeps, measurements = (
            (works * np.interp(np.log(works), np.log([*tried]), part)).tolist()
            for part in np.transpose([*tried.values()])
        )
        for work, sweep, measurement in zip(by_work, sweeps, measurements, strict=True):
            seconds[kind, work] = sweep, measurement
    found = zip((seconds[place.kind, place.work] for place in places), every, strict=True)
    return [sweep + measurement / n for (sweep, measurement), n in found]


def _per_work(
    trial: trials.Trials,
    timer: Timer,
    by_work: Mapping[float, Sequence[Values]],
    start: str,
    apart: bool,
) -> dict[float, NDArray[np.float64]]:
    """What `time_sweep` gives per unit of work, at the least, a middling and the most work."""
    found = {}
    for work, points in representatives(trial.model, by_work, _LARGEST_TRIAL).items():
        last, first = points[-1], points[0]
        seconds = trial.run(timer, last, start, apart)
        if seconds is None and first is not last:
            seconds = trial.run(timer, first, start, apart)
        if seconds is not None:
            found[work] = np.divide(seconds, work)
    return found
