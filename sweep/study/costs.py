"""What a sample costs on this machine, in time and in bytes."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.models.bundle import bundle_key
from sweep.models.protocol import Model, Parameters
from sweep.store.manifest import Company
from sweep.study import trials

_LARGEST_TRIAL = 2**18  # of `Model.work`; larger systems are scaled up from smaller ones
_MAX_KINDS = 16  # the others are taken to cost what these typically do
_WINDOWS = 8  # of time, that a block keeps
_UNKNOWN = 1e-5  # seconds, for a model that fails in every trial
_BYTES_PER_COMPONENT = 2 * 24 * 8  # two checkpoints, with 16 to 32 bins each

Values = Mapping[str, Any]
Timer = Callable[[Model, Values, str, bool], tuple[float, float]]


def sweep_seconds(
    model: Model,
    points: Sequence[Values],
    start: str,
    every: Sequence[int] = (),
    timer: Timer = trials.time_sweep,
) -> list[float]:
    """CPU seconds per sweep at each point: of one chain, or of a full bundle if it runs in one.

    A sweep bears its share of a measurement `every` so many at each point; by default, all of it.
    The times come from short trials at a few sizes of each kind. The trials also compile a built-in
    model's kernels, once, before any worker needs them.
    """
    kinds: dict[tuple[Any, ...], dict[float, list[Values]]] = defaultdict(lambda: defaultdict(list))
    places = []
    for values in points:
        p = model.at(values)
        words = (value for value in values.values() if isinstance(value, str | bool))
        kind, work = (bundle_key(model, p) is None, *words), _work(model, p)
        places.append((kind, work))
        kinds[kind][work].append(values)
    trial, every = trials.Trials(model), every or [1] * len(points)
    apart = max(every) > 1
    timed = {
        kind: _per_work(trial, timer, kinds[kind], start, apart)
        for kind in list(kinds)[:_MAX_KINDS]
    }
    known = [seconds for by_work in timed.values() for seconds in by_work.values()]
    # Without a single timing, a model that ran out of time is slow, and not hanging at one point.
    fallback = trials.LIMIT_SECONDS if trial.timeouts else _UNKNOWN
    typical = np.median(known or [np.array([fallback, 0]) / min(w for _, w in places)], axis=0)
    seconds = {}
    for kind, by_work in kinds.items():
        tried, works = timed.get(kind) or {1.0: typical}, np.array([*by_work])
        sweeps, measurements = (
            (works * np.interp(np.log(works), np.log([*tried]), part)).tolist()
            for part in np.transpose([*tried.values()])
        )
        for work, sweep, measurement in zip(by_work, sweeps, measurements, strict=True):
            seconds[kind, work] = sweep, measurement
    found = zip(map(seconds.__getitem__, places), every, strict=True)
    return [sweep + measurement / n for (sweep, measurement), n in found]


def _per_work(
    trial: trials.Trials,
    timer: Timer,
    by_work: Mapping[float, Sequence[Values]],
    start: str,
    apart: bool,
) -> dict[float, NDArray[np.float64]]:
    """What `time_sweep` gives per unit of work, at the least, a middling and the most work."""
    works = sorted(by_work)
    small = [work for work in works if work <= _LARGEST_TRIAL] or works[:1]
    found = {}
    for work in sorted({small[0], small[len(small) // 2], small[-1]}):
        last, first = by_work[work][-1], by_work[work][0]
        seconds = trial.run(timer, last, start, apart)
        if seconds is None and first is not last:
            seconds = trial.run(timer, first, start, apart)
        if seconds is not None:
            found[work] = np.divide(seconds, work)
    return found


def sample_bytes(model: Model, p: Parameters) -> float:
    """About how many bytes a sample takes, compressed. An extensive count varies by about √N."""
    count = min(4, (2 + 0.85 * math.log2(max(_work(model, p), 1))) / 8)
    scalars = (series for series in model.series_at(p).values() if not series.dims)
    return sum({"int32": count, "float32": 3.0}.get(series.dtype, 7.5) for series in scalars)


def block_bytes(model: Model, p: Parameters, company: Company, configuration: float) -> float:
    """About what the two checkpoints of a block take for one rung."""
    replicas = len(company.replicas)
    sums = len(model.observables_at(p)) * replicas + len(model.pair_series_at(p)) + 1
    state = replicas * max(configuration, _work(model, p) / 8)
    return company.block * (2 * (_WINDOWS * 8 * sums + state) + 16 * len(model.results_at(p)))


class Footprints:
    """What a chain stores besides its series, from one trial at each size."""

    def __init__(self, model: Model, start: str) -> None:
        self._model, self._start, self._trials = model, start, trials.Trials(model)
        self._known: dict[bool, dict[float, tuple[int, int]]] = defaultdict(dict)

    def bytes_at(self, p: Parameters) -> tuple[float, float]:
        """The bytes of a chain's bins, and those of each of its snapshots."""
        work, known = _work(self._model, p), self._known[self._model.has_arrays(p)]
        affordable = work <= _LARGEST_TRIAL and len(known) < _MAX_KINDS
        if work not in known and (affordable or not known):
            known[work] = self._trials.run(trials.footprint, p._asdict(), self._start) or (0, 0)
        tried = work if work in known else max(known)
        components, snapshot = known[tried]
        return _BYTES_PER_COMPONENT * components * work / tried, snapshot * work / tried


def _work(model: Model, p: Parameters) -> float:
    work = model.work(p) if model.work else getattr(p, model.size, 1)
    return float(work) if isinstance(work, int | float) and work > 0 else 1.0
