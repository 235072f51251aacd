"""The memory that a worker needs for the largest job of a plan."""

import tracemalloc
from collections.abc import Mapping
from typing import NamedTuple

from sweep.errors import SweepError
from sweep.execution import sandbox
from sweep.models import bundle
from sweep.models.bundle import Chain
from sweep.models.protocol import Model
from sweep.statistics.arrays import MOST_BINS
from sweep.statistics.binning import BLOCK, bins_per_chain
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.study.coupled_trials import trial_ensemble
from sweep.study.footprint_trials import Footprint
from sweep.study.point_plans import PointPlan, riders
from sweep.study.stand_ins import Values, shrunk, walkers_of, work_of
from sweep.study.store_size import Stored, bins_of, snapshots_in_chunk
from sweep.study.trials import LIMIT_SECONDS
from sweep.workflow.user_models import built_in, is_built_in, pickled, unpickled

# Measured on Linux:
_WORKER = 205e6  # Python with Dask, numba and the compiled kernels
_CHILD = 90e6  # the further process that runs a user's code
_PACKING = 4  # copies of a checkpoint on its way to bytes
_REDUCING = 7  # copies of a point's bins while it is reduced, with the gaps that they leave

_WORTH_TRACING = 2**21  # spins in a job: below this, its tables are small beside the worker itself
_TRACED = 2**18  # spins in a trial


class Running(NamedTuple):
    """The bytes of a job's states with their tables, and the most that a sweep adds to them."""

    held: float
    passing: float


def worker_bytes(
    model: Model, manifest: Manifest, by_point: Mapping[Key, PointPlan], kept: Mapping[Key, Stored]
) -> float:
    """The peak of one thread, in any job of the points that may have to run."""
    together = riders(by_point.values(), most=True)
    jobs = [
        (kept[key], point.footprint, _width(kept[key], point.lanes, together[point.lanes]))
        for key, point in by_point.items()
        if point.samples_left(most=True)
    ]
    base = _WORKER + _CHILD * (not is_built_in(model))
    if not jobs:
        return base
    stored, footprint, width = max(jobs, key=lambda job: _advancing(manifest, *job))
    running = _traced(model, stored.values, manifest.starts[-1], width)
    reducing = max(_reducing(manifest, *job[:2]) for job in jobs)
    return base + max(_advancing(manifest, stored, footprint, width, running), reducing)


def _width(stored: Stored, lanes: object, alike: int) -> int:
    """How many times its footprint a job holds. That of a block has all its rungs already."""
    if (company := stored.point.company).ladder and not company.block:
        return len(company.ladder)
    return 1 if lanes is None else min(alike, bundle.WIDTH)


def _advancing(
    manifest: Manifest, stored: Stored, one: Footprint, width: int, running: Running | None = None
) -> float:
    """A job holds its chains, the checkpoints that they came from, and then their new ones."""
    samples, states = max(stored.lengths), width * one.raw_state
    held, passing = running or (states, 2 * states)
    count = bins_of(stored.point, samples)
    raw, packed = one.raw_state + count * one.raw_bin, one.state + count * one.bin
    held += width * (count * one.raw_bin + manifest.chunk * one.raw_sample)
    held += width * raw * (stored.checkpoints - 1)
    if every := stored.point.snapshot_every:
        held += width * one.raw_snapshot * min(samples // every, snapshots_in_chunk(one) - 1)
    return held + max(passing, states + max(_PACKING * raw, 3 * width * packed))


def _reducing(manifest: Manifest, stored: Stored, one: Footprint) -> float:
    """A reduction holds the bins of all a point's chains, or each realization's results."""
    samples, chains = max(stored.lengths), sum(stored.lengths.values())
    if stored.realizations:
        rungs = max(len(stored.point.company.ladder), 1)
        return 8 * _PACKING * len(manifest.results) * rungs * stored.realizations
    bins, recent = min(samples, bins_per_chain(samples, chains)), min(samples, 3 * BLOCK // 2)
    scalars = 8 * (_REDUCING * bins * (one.observables + len(manifest.results) / 2))
    scalars += 8 * recent * one.observables
    arrays = one.raw_bin * (bins_of(stored.point, samples) + min(samples, MOST_BINS // 2))
    return chains * (scalars + arrays)


def _traced(model: Model, values: Values, start: str, width: int) -> Running | None:
    """From a smaller system in a new process, where no table has been made yet."""
    walkers, work = max(width, walkers_of(values)), work_of(model, model.at(values))
    if walkers * work < _WORTH_TRACING:
        return None
    tried = {**values, **shrunk(model, values, max(_TRACED / walkers, 2**12))}
    tried_work = work_of(model, model.at(tried))
    first = {**tried, **shrunk(model, tried, tried_work / 4)}
    shipped = model.name if is_built_in(model) else pickled(model)
    try:
        found = sandbox.call(shipped, _trace, first, tried, start, width, seconds=LIMIT_SECONDS)
    except (SweepError, TimeoutError):
        return None
    return Running(*(part * work / tried_work for part in found))


def _trace(shipped: str | bytes, first: Values, values: Values, start: str, width: int) -> Running:
    model = built_in()[shipped] if isinstance(shipped, str) else unpickled(shipped)

    def begun(values: Values) -> object:
        sandbox.heartbeat()
        if "_company" in values:
            running = trial_ensemble(model, values, start)
            running.advance(1, running.zeros())
            return running
        chains = [Chain(model, values, seed, start) for seed in range(width)]
        bundle.sample(chains, 1)
        return chains

    begun(first)  # what is imported or compiled does not grow with the system
    tracemalloc.start()
    try:
        kept = begun(values)
        held, peak = tracemalloc.get_traced_memory()
        del kept
    finally:
        tracemalloc.stop()
    return Running(held, peak - held)
