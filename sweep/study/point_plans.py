"""What is left to do at each point of a plan: how long that takes, and what it leaves behind."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sweep.models.bundle import WIDTH
from sweep.store.identities import Point
from sweep.store.requests import Member, PointRequest
from sweep.study import costs, coupled_trials, trials
from sweep.study.advance import SECONDS_PER_CHAIN
from sweep.study.footprint_trials import Footprint
from sweep.study.holdings import Holding
from sweep.study.reduction import SECONDS_PER_SAMPLE
from sweep.study.stand_ins import Values
from sweep.study.store_size import Stored

#: Chains that share no kernel still share a job and its files, up to so many seconds of work.
TINY_SECONDS = 0.05
_SHORTEST_TASK = 2.0  # seconds, for which Dask's overhead is small
_TASKS_PER_THREAD = 30  # they keep the progress moving and the workers evenly loaded
_PACE_DOUBT = 2  # the factor by which a job's expected time may be off


class PointPlan(NamedTuple):
    """One point of a run."""

    request: PointRequest
    stored: dict[Member, int]  # the samples of each chain that has any
    lanes: Hashable | None  # what it shares with the chains that may ride with it
    pace: float = 0.0  # seconds per sample of one chain or, if it rides in lanes, of its bundle
    footprint: Footprint = Footprint()
    stands: bool = False  # as in its `Holding`

    def samples_left(self, most: bool = False) -> list[int]:
        """For each chain that has to run: up to its first length, or to the `most` allowed."""
        left = (
            (self.request.most if most else length) - self.stored.get(member, 0)
            for member, length in self.request.lengths.items()
            if length
        )
        return [samples for samples in left if samples > 0]


def paces(trial: trials.Trials, points: Sequence[Stored], start: str) -> list[float]:
    """The `PointPlan.pace` of these points."""
    values, every = [one.values for one in points], [one.point.every for one in points]
    timer = coupled_trials.time_walker if "_company" in values[0] else trials.time_sweep
    timed = costs.sweep_seconds(trial.model, values, start, every, timer, trial)
    companies = (one.point.company for one in points)
    return [
        sweeps * max(company.block * len(company.replicas), 1) * seconds + SECONDS_PER_SAMPLE / 2
        for sweeps, company, seconds in zip(every, companies, timed, strict=True)
    ]


def cpu_seconds(points: Sequence[PointPlan], most: bool) -> float:
    """Chains in lanes share their pace, with as many others as there are."""
    together, seconds = riders(points, most), 0.0
    for point in points:
        if left := point.samples_left(most):
            count = together[point.lanes]
            share = 1 if point.lanes is None else math.ceil(count / WIDTH) / count
            seconds += sum(left) * (share * point.pace + SECONDS_PER_SAMPLE)
            seconds += 2 * SECONDS_PER_CHAIN * len(left)
    return seconds


def riders(points: Iterable[PointPlan], most: bool) -> Mapping[Any, int]:
    """How many chains have to run, by the `lanes` that they share."""
    found = Counter[Any]()
    for point in points:
        found[point.lanes] += len(point.samples_left(most))
    return found


def task_seconds(seconds_per_thread: float, checkpoint_seconds: float) -> float:
    """How long the tasks of a run last. Each ends with a checkpoint."""
    return min(checkpoint_seconds, max(_SHORTEST_TASK, seconds_per_thread / _TASKS_PER_THREAD))


def as_requested(point: Point, values: Values, request: PointRequest, held: Holding) -> Stored:
    """What a point keeps once its request is met, with the checkpoints that it has so far."""
    lengths = Counter(max(n, held.lengths.get(member, 0)) for member, n in request.lengths.items())
    more: dict[str, Any] = {"_run": (point.every, max(lengths))}
    if point.company.block or point.company.ladder:
        more["_company"] = point.company, point.every
    realizations = request.realizations
    return Stored(point, {**values, **more}, lengths, realizations, held.checkpoints, held.per_file)


def after_running(stored: Stored, planned: PointPlan, shortest: float, longest: float) -> Stored:
    """With the checkpoints that the run adds, in tasks whose seconds lie between these two.

    A chain keeps its last two. Whether it gets a second may depend on the number of workers, and
    then √2 is never far off.
    """
    if not (left := planned.samples_left()):
        return stored
    alone, company = planned.pace * max(left), stored.point.company
    seconds, checkpoints = alone * max(len(company.ladder), 1), math.sqrt(2)
    if (len(planned.stored) >= len(left) and planned.stored) or seconds > _PACE_DOUBT * longest:
        checkpoints = 2
    elif seconds < shortest / _PACE_DOUBT:
        checkpoints = 1
    sharing = WIDTH if planned.lanes is not None else TINY_SECONDS // (alone + SECONDS_PER_CHAIN)
    per_file = 1 if company.ladder else min(max(sharing, 1), WIDTH, len(left))
    return stored._replace(checkpoints=checkpoints, per_file=per_file)


def at_its_limit(stored: Stored, request: PointRequest) -> Stored:
    """What a point keeps if its precision takes all the sweeps and realizations allowed."""
    if not request.precision:
        return stored
    count, block = sum(stored.lengths.values()), stored.point.company.block
    count = max(count, math.ceil(request.most_realizations / block)) if block else count
    lengths = {max(request.most, *stored.lengths): count}
    return stored._replace(lengths=lengths, realizations=request.most_realizations, checkpoints=2)
