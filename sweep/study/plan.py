"""What a run would do and cost. Making a plan writes nothing."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweep.errors import InputError
from sweep.execution import sandbox
from sweep.models.bundle import bundle_key
from sweep.models.protocol import Model
from sweep.store import formats
from sweep.store.files import Files, files_at
from sweep.store.identities import Key, Point
from sweep.store.manifest import Manifest
from sweep.store.requests import Member, PointRequest
from sweep.store.store import Store
from sweep.study import point_plans
from sweep.study.abandoned import size_set_aside
from sweep.study.extension import extended, settled
from sweep.study.footprints import footprints
from sweep.study.holdings import NOTHING, Holding, holdings
from sweep.study.memory import worker_bytes
from sweep.study.point_plans import PointPlan, cpu_seconds, task_seconds
from sweep.study.reduction import code_version
from sweep.study.replay import check_by_replay
from sweep.study.size_limit import check_size
from sweep.study.stand_ins import kind_and_work
from sweep.study.store_size import Size, Stored, size_of_chain, size_of_store
from sweep.study.trials import Trials
from sweep.text import duration, size_in_bytes
from sweep.workflow.definition import Workflow
from sweep.workflow.printing import prints_to_stderr


@dataclass(frozen=True, repr=False)
class Plan:
    """A run's size. For a run to a precision, the figures are those of its first step.

    Attributes
    ----------
    points, chains
        How many the workflows ask for.
    unfinished
        The chains that still have to run.
    cpu_seconds
        The expected CPU time of what is left to do, on cores like this machine's.
    store_bytes, store_files
        The store's expected size at the end, with all that it holds already.
    most_cpu_seconds, most_store_bytes, most_store_files
        The same, if a precision takes all the sweeps and realizations that it may.
    worker_bytes
        The memory that a worker with one thread needs for the largest job, at any step.
    """

    points: int
    chains: int
    unfinished: int
    cpu_seconds: float
    most_cpu_seconds: float
    store_bytes: float
    most_store_bytes: float
    store_files: int
    most_store_files: int
    worker_bytes: float
    files: Files
    before: formats.Found | None  # the store when the plan was made
    manifest: Manifest  # that it is going to have
    mixed: bool  # whether it holds checkpoints of points that it does not know
    model: Model
    workflows: Sequence[Workflow]
    by_point: dict[Key, PointPlan]

    def __repr__(self) -> str:
        left = "" if self.unfinished == self.chains else f", {self.unfinished:,} still to run"
        cpu = f"about {duration(self.cpu_seconds)}"
        size = f"about {size_in_bytes(self.store_bytes)} in {_rounded(self.store_files):,} files"
        if any(workflow.request.precision for workflow in self.workflows):
            cpu = f"as the precision needs, up to {duration(self.most_cpu_seconds)}"
            size += f" at first, and up to {size_in_bytes(self.most_store_bytes)}"
        return (
            f"model     {self.model.name}\n{self._description()}"
            f"chains    {self.chains:,} at {self.points:,} point{'s' * (self.points > 1)}{left}\n"
            f"CPU time  {cpu}\n"
            f"memory    about {size_in_bytes(self.worker_bytes)} for each worker\n"
            f"store     {self.files.location}, {size}"
        )

    @prints_to_stderr()
    def _description(self) -> str:
        first = self.manifest.point(next(iter(self.by_point)))
        p = self.model.at(self.manifest.values(first.along))
        lines = self.model.describe(p).splitlines() if self.model.describe else []
        return "".join(f"          {line}\n" for line in lines)

    def asked(self) -> set[tuple[Any, ...]]:
        """The points asked for, as their values along the axes."""
        return {tuple(self.manifest.point(key).along.values()) for key in self.by_point}

    def chain_bytes(self, point: Point, samples: int) -> float:
        """What one chain takes at some length; or one rung's share of a block."""
        footprint, chunk = self.by_point[point.key].footprint, self.manifest.chunk
        return size_of_chain(Stored(point, {}, {}), footprint, chunk, samples).bytes

    @property
    def max_store_size(self) -> int:
        return max(workflow.max_store_size for workflow in self.workflows)


@sandbox.closing()
@prints_to_stderr()
def make_plan(
    workflows: Sequence[Workflow], location: str | os.PathLike[str], accept_code_change: bool
) -> Plan:
    """Check workflows against their store, and measure what they will cost."""
    files, model = files_at(location), workflows[0].model
    before = formats.read_manifest(files)
    manifest = extended(before.manifest if before else None, workflows, accept_code_change)
    stored, mixed, aside = dict[Key, Holding](), False, Size()
    if before:
        check_by_replay(Store(files, before, forgiving=True), model, accept_code_change)
        store = settled(files, before, manifest, model)
        manifest, (stored, mixed) = store.manifest, holdings(store, code_version(model))
        aside = size_set_aside(store)
    by_point, kept = _requests(model, manifest, stored)
    trial, start = Trials(model), workflows[0].request.starts[0]
    paces = point_plans.paces(trial, [kept[key] for key in by_point], start)
    for key, pace in zip(by_point, paces, strict=True):
        by_point[key] = by_point[key]._replace(pace=pace)
    cpu, most_cpu = (cpu_seconds(list(by_point.values()), most) for most in (False, True))

    limit = min(workflow.checkpoint_seconds for workflow in workflows)
    tasks = task_seconds(0, limit), task_seconds(most_cpu, limit)  # on many workers, and on one
    kept |= {key: point_plans.after_running(kept[key], x, *tasks) for key, x in by_point.items()}
    measured = footprints(trial, manifest, list(kept.values()))
    for key, footprint in zip(kept, measured, strict=True):
        if key in by_point:
            by_point[key] = by_point[key]._replace(footprint=footprint)
    size = most_size = size_of_store(manifest, list(kept.values()), measured, aside)
    planned = by_point.values()
    if unfinished := sum(_chains(manifest, x, x.samples_left()) for x in planned):
        check_size(size, workflows, trial, manifest, list(kept.values()), is_new=not before)
    longest = max(1, *(max(one.lengths) for one in kept.values()))
    if any(workflow.request.precision for workflow in workflows):
        kept |= {key: point_plans.at_its_limit(kept[key], x.request) for key, x in by_point.items()}
        most_size = size_of_store(manifest, list(kept.values()), measured, aside)
    return Plan(
        points=len(by_point),
        chains=sum(_chains(manifest, x, x.request.lengths.values()) for x in planned),
        unfinished=unfinished,
        cpu_seconds=cpu,
        most_cpu_seconds=most_cpu,
        store_bytes=size.bytes,
        most_store_bytes=most_size.bytes,
        store_files=round(size.files),
        most_store_files=round(most_size.files),
        worker_bytes=worker_bytes(model, manifest, by_point, kept),
        files=files,
        before=before,
        manifest=replace(manifest, samples=longest),
        mixed=mixed,
        model=model,
        workflows=workflows,
        by_point=by_point,
    )


def _requests(
    model: Model, manifest: Manifest, stored: Mapping[Key, Holding]
) -> tuple[dict[Key, PointPlan], dict[Key, Stored]]:
    """The points that this run asks for, not timed yet; and what all the store's points keep."""
    asked, by_point, kept = manifest.requested_by(manifest.runs[-1]), {}, {}
    kinds: dict[Hashable, Hashable] = {}  # one copy of each
    for key, request in manifest.requested.items():
        point, held = manifest.point(key), stored.get(key, NOTHING)
        values = manifest.values(point.along)
        if point.company.block:
            request = _equally_long(request, held.lengths)
        kind = kind_and_work(model, values)
        values["_kind"] = kinds.setdefault(kind, kind)
        kept[key] = point_plans.as_requested(point, values, request, held)
        if key in asked:
            p = model.at(values)
            lanes = None if manifest.is_coupled else bundle_key(model, p)
            lanes = kinds.setdefault(lanes, lanes)
            by_point[key] = PointPlan(request, held.lengths, lanes, stands=held.stands)
            if model.stream_at(p) != point.stream and by_point[key].samples_left():
                raise InputError(
                    "store: another version of the sampler wrote it, "
                    "so it can be read but not extended; use a new store, or finish this one with "
                    f"sweep {manifest.versions[0]} before `reduce` upgrades it"
                )
    return by_point, kept


def _equally_long(request: PointRequest, stored: Mapping[Member, int]) -> PointRequest:
    """The realizations of an average all run as long as the longest of them."""
    asked = [member for member, length in request.lengths.items() if length]
    if (longest := max(stored.get(member, 0) for member in asked)) <= request.lengths[asked[0]]:
        return request
    return replace(request, lengths=request.lengths | dict.fromkeys(asked, longest))


def _chains(manifest: Manifest, point: PointPlan, lengths: Iterable[int]) -> int:
    """How many chains there are in those of a point's chains or blocks that have a length."""
    count, request = sum(map(bool, lengths)), point.request
    if not request.realizations:
        return count
    share = count / sum(map(bool, request.lengths.values()))
    return round(share * request.realizations) * len(manifest.seeds) * len(manifest.starts)


def _rounded(count: int) -> int:
    return int(float(f"{count:.2g}"))
