"""The footprint of every point of a plan, from the trials of a few."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from sweep.store.manifest import Manifest
from sweep.study import footprint_trials
from sweep.study.footprint_trials import Footprint
from sweep.study.stand_ins import MAX_KINDS, Values, by_kind, representatives
from sweep.study.store_size import Stored
from sweep.study.trials import Trials

_LARGEST_TRIAL = 2**16  # of `Model.work`
_STEADY_BYTES = 2**19  # configurations under half of this compress up to four times worse
_PARTS = 3  # of the points of one size, each with its own trial: order compresses well
_SLOW_TRIAL = 2.0  # seconds: after such a one, a size of a user's model gets no more
_UNKNOWN = Footprint(series=1, reals=8, raw_sample=8, fixed=1000)  # if every trial fails


def footprints(trials: Trials, manifest: Manifest, points: Sequence[Stored]) -> list[Footprint]:
    """That of each point, from trials at a few sizes and temperatures of each kind."""
    kinds, places = by_kind(trials.model, [one.values for one in points])
    tried = {kind: _try_sizes(trials, manifest, kinds[kind]) for kind in list(kinds)[:MAX_KINDS]}
    typical = next(filter(None, tried.values()), {1.0: [_UNKNOWN] * _PARTS})
    found = {
        (kind, work): [_at(work, tried.get(kind) or typical, part) for part in range(_PARTS)]
        for kind, by_work in kinds.items()
        for work in by_work
    }
    return [
        found[kind, work][int(_PARTS * (rank + 0.5) / len(kinds[kind][work]))]
        for kind, work, rank in places
    ]


def _try_sizes(
    trials: Trials, manifest: Manifest, by_work: Mapping[float, Sequence[Values]]
) -> dict[float, list[Footprint]]:
    """The footprints of a few sizes of one kind, by their work."""
    chosen = representatives(trials.model, by_work, _LARGEST_TRIAL)
    found = {work: _try_parts(trials, manifest, some) for work, some in chosen.items()}
    parts = found[largest := max(found)]
    if largest < max(by_work) and parts and 0 < parts[0].raw_snapshot < _STEADY_BYTES:
        most = largest * _STEADY_BYTES / parts[0].raw_snapshot
        *_, (work, some) = representatives(trials.model, by_work, most).items()
        found[work] = found.get(work) or _try_parts(trials, manifest, some)
    return {work: parts for work, parts in found.items() if parts}


def _try_parts(trials: Trials, manifest: Manifest, points: Sequence[Values]) -> list[Footprint]:
    """The footprint in the middle of each part of these points; none if all the trials fail."""
    middles = [int((part + 0.5) * len(points) / _PARTS) for part in range(_PARTS)]
    if manifest.blocks and manifest.ladders:  # a block holds all the temperatures
        middles = middles[1:2] * _PARTS
    found: dict[int, Footprint] = {}
    for k in dict.fromkeys(middles):
        began = time.monotonic()
        values, (every, samples), starts = points[k], points[k]["_run"], manifest.starts
        if manifest.blocks:
            outcome = trials.run(footprint_trials.of_block, values, starts[0], samples)
        else:
            more = starts[-1], every, samples, manifest.chunk
            outcome = trials.run(footprint_trials.of_chain, values, starts[0], *more)
        if outcome:
            found[k] = outcome
        if manifest.code and found and time.monotonic() - began > _SLOW_TRIAL:
            break
    return [found[min(found, key=lambda k: abs(k - middle))] for middle in middles if found]


def _at(work: float, tried: Mapping[float, Sequence[Footprint]], part: int) -> Footprint:
    """Between the sizes that were tried, each field follows a power of the work."""
    works = sorted(tried)
    if work >= works[-1]:
        return tried[works[-1]][part].scaled(works[-1], work)
    fields = np.log1p([tried[one][part] for one in works]).T
    logs = [np.interp(np.log(work), np.log(works), field) for field in fields]
    return Footprint(*np.expm1(logs).tolist())
