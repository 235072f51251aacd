"""What a run would do and cost. Making a plan writes nothing."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sweep.errors import InputError
from sweep.execution import sandbox
from sweep.models.bundle import WIDTH, bundle_key
from sweep.models.protocol import Model
from sweep.store import formats
from sweep.store.files import Files, files_at
from sweep.store.manifest import Key, Manifest
from sweep.store.requests import Member, PointRequest
from sweep.store.store import Store
from sweep.study import costs, coupled_trials, trials
from sweep.study.advance import SECONDS_PER_CHAIN
from sweep.study.extension import extended
from sweep.study.reduction import SECONDS_PER_SAMPLE
from sweep.study.replay import check_by_replay
from sweep.text import duration, size_in_bytes
from sweep.workflow.definition import Workflow
from sweep.workflow.printing import prints_to_stderr

_BYTES_PER_CHAIN = 3000  # besides its samples


class PointPlan(NamedTuple):
    """One point of a run."""

    request: PointRequest
    stored: dict[Member, int]  # the samples of each chain that has any
    pace: float  # seconds per sample of one chain or, if it rides in lanes, of its bundle
    lanes: Hashable | None  # what it shares with the chains that may ride with it
    sample_bytes: float
    chain_bytes: float  # besides its samples; with disorder, a block stands for a chain

    def samples_left(self, most: bool = False) -> list[int]:
        """For each chain that has to run: up to its first length, or to the `most` allowed."""
        left = (
            (self.request.most if most else length) - self.stored.get(member, 0)
            for member, length in self.request.lengths.items()
            if length
        )
        return [samples for samples in left if samples > 0]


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
    store_bytes
        The store's expected size at the end.
    """

    points: int
    chains: int
    unfinished: int
    cpu_seconds: float
    most_cpu_seconds: float
    store_bytes: float
    files: Files
    before: formats.Found | None  # the store when the plan was made
    manifest: Manifest  # that it is going to have
    mixed: bool  # whether it holds checkpoints of points that it does not know
    model: Model
    workflows: Sequence[Workflow]
    by_point: dict[Key, PointPlan]

    def __repr__(self) -> str:
        left = "" if self.unfinished == self.chains else f", {self.unfinished:,} still to run"
        cpu, size = (
            f"about {duration(self.cpu_seconds)}",
            f"about {size_in_bytes(self.store_bytes)}",
        )
        if any(workflow.request.precision for workflow in self.workflows):
            cpu, size = (
                f"as the precision needs, up to {duration(self.most_cpu_seconds)}",
                f"{size} at first",
            )
        return (
            f"model     {self.model.name}\n{self._description()}"
            f"chains    {self.chains:,} at {self.points:,} point{'s' * (self.points > 1)}{left}\n"
            f"CPU time  {cpu}\n"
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
    if before:
        check_by_replay(Store(files, before, forgiving=True), model, accept_code_change)
    stored, mixed = _stored(Store(files, before, forgiving=True)) if before else ({}, False)
    footprints = costs.Footprints(model, workflows[0].request.starts[-1])
    bins_bytes = snapshot_bytes = 0.0
    asked, longest, store_bytes = manifest.requested_by(manifest.runs[-1]), 1, 0.0
    by_point: dict[Key, PointPlan] = {}
    kinds: dict[Hashable, Hashable] = {}  # one copy of each
    for key, request in manifest.requested.items():
        point, has = manifest.point(key), stored.get(key, _NOTHING)
        p = model.at(manifest.values(point.along))
        size, chain_bytes = costs.sample_bytes(model, p), float(_BYTES_PER_CHAIN)
        if point.company.block:
            size, request = 0, _equally_long(request, has)
            chain_bytes = costs.block_bytes(model, p, point.company, footprints.bytes_at(p)[1])
        final = [max(length, has.get(member, 0)) for member, length in request.lengths.items()]
        store_bytes += sum(size * (n + n % manifest.chunk) + chain_bytes for n in final)
        if point.snapshot_every or model.has_arrays(p):
            bins, snapshot = footprints.bytes_at(p)
            per_sample = snapshot / point.snapshot_every if point.snapshot_every else 0
            bins_bytes += bins * len(final)
            snapshot_bytes += per_sample * sum(final)
            size += per_sample
        longest = max(longest, *final)
        if key in asked:
            lanes = None if manifest.is_coupled else bundle_key(model, p)
            lanes = kinds.setdefault(lanes, lanes)
            by_point[key] = PointPlan(request, has, point.every, lanes, size, chain_bytes)
            if model.stream_at(p) != point.stream and by_point[key].samples_left():
                raise InputError(
                    "store: another version of the sampler wrote it, "
                    "so it can be read but not extended; use a new store, or finish this one with "
                    f"sweep {manifest.versions[0]} before `reduce` upgrades it"
                )
    store_bytes = _checked_size(workflows, store_bytes, bins_bytes, snapshot_bytes)
    _add_paces(by_point, model, manifest, workflows[0].request.starts[0])
    return Plan(
        points=len(by_point),
        chains=sum(
            _chains(manifest, point, point.request.lengths.values()) for point in by_point.values()
        ),
        unfinished=sum(
            _chains(manifest, point, point.samples_left()) for point in by_point.values()
        ),
        cpu_seconds=_cpu_seconds(list(by_point.values()), most=False),
        most_cpu_seconds=_cpu_seconds(list(by_point.values()), most=True),
        store_bytes=store_bytes,
        files=files,
        before=before,
        manifest=replace(manifest, samples=longest),
        mixed=mixed,
        model=model,
        workflows=workflows,
        by_point=by_point,
    )


_NOTHING: dict[Member, int] = {}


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


def _stored(store: Store) -> tuple[dict[Key, dict[Member, int]], bool]:
    """The lengths of all chains, and whether the store has checkpoints of other points."""
    checkpoints, lengths = store.checkpoints().survey(), {}
    strangers = checkpoints.identities() if store.format == formats.FORMAT else set()
    for point in map(store.manifest.point, store.manifest.requested):
        lengths[point.key] = store.lengths(point, checkpoints)
        strangers.discard(point.identity)
    return lengths, bool(strangers)


def _add_paces(
    by_point: dict[Key, PointPlan], model: Model, manifest: Manifest, start: str
) -> None:
    """Time the points that may have to run. Until now, a pace counts sweeps."""
    values, every, walkers = [], [], []
    for point in map(manifest.point, by_point):
        company = {"_company": (point.company, point.every)} if manifest.is_coupled else {}
        values.append(manifest.values(point.along) | company)
        every.append(point.every)
        walkers.append(max(point.company.block * len(point.company.replicas), 1))
    timer = coupled_trials.time_walker if manifest.is_coupled else trials.time_sweep
    timed = costs.sweep_seconds(model, values, start, every, timer)
    for key, count, seconds in zip(by_point, walkers, timed, strict=True):
        pace = by_point[key].pace * count * seconds + SECONDS_PER_SAMPLE / 2
        by_point[key] = by_point[key]._replace(pace=pace)


def _cpu_seconds(points: Sequence[PointPlan], most: bool) -> float:
    """Chains in lanes share their pace, with as many others as there are."""
    riders, seconds = Counter[Any](), 0.0
    for point in points:
        riders[point.lanes] += len(point.samples_left(most))
    for point in points:
        if left := point.samples_left(most):
            count = riders[point.lanes]
            share = 1 if point.lanes is None else math.ceil(count / WIDTH) / count
            seconds += sum(left) * (share * point.pace + SECONDS_PER_SAMPLE)
            seconds += 2 * SECONDS_PER_CHAIN * len(left)
    return seconds


def _checked_size(
    workflows: Sequence[Workflow], series: float, bins: float, snapshots: float
) -> float:
    """The sum of these bytes, if it is within the limit."""
    size, limit = series + bins + snapshots, max(w.max_store_size for w in workflows)
    if size <= limit:
        return size
    key, part = ("snapshot_every", snapshots) if snapshots > series else ("measure_every", series)
    remedy = "run fewer chains"
    if (room := limit - (size - part)) > 0:
        every = max(n for workflow in workflows for n in getattr(workflow, key).values())
        remedy = f"use {key} = {every * math.ceil(1.1 * part / room)}"
    raise InputError(
        f"run.max_store_size: the store would take about {size_in_bytes(size)}, over the "
        f"limit of {size_in_bytes(limit)}; raise it, or {remedy}"
    )
