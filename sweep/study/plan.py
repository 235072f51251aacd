"""What a run would do and cost. Making a plan writes nothing."""

import contextlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweep.errors import DamageError, InputError
from sweep.execution import sandbox
from sweep.models.protocol import Model
from sweep.store.checkpoints import stored_sweeps
from sweep.store.files import files_at
from sweep.store.manifest import Ask, Key, read_manifest
from sweep.store.records import read_records
from sweep.store.store import Store
from sweep.study import costs
from sweep.study.advance import OVERHEAD
from sweep.study.extension import extended
from sweep.study.reduction import SECONDS_PER_SAMPLE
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
    store_bytes
        The store's expected size at the end.
    """

    points: int
    chains: int
    unfinished: int
    cpu_seconds: float
    most_cpu_seconds: float
    store_bytes: float
    store: Store  # with the manifest that it is going to have
    seen: bytes | None  # the manifest that it had when the plan was made
    model: Model
    workflows: Sequence[Workflow]
    asks: dict[Key, Ask]
    stored: dict[Key, dict[Key, int]]  # samples, by point and chain
    pace: dict[Key, float]  # seconds per sample
    sample_bytes: dict[Key, float]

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
            f"model     {self.model.name}\n"
            f"chains    {self.chains:,} at {self.points:,} point{'s' * (self.points > 1)}{left}\n"
            f"CPU time  {cpu}\n"
            f"store     {self.store.files.location}, {size}"
        )

    def asked(self) -> set[tuple[Any, ...]]:
        """The points asked for, as their values along the axes."""
        return {tuple(self.store.manifest.point(key).along.values()) for key in self.asks}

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
    seen, old = files.get("zarr.json"), read_manifest(files)
    manifest = extended(old, workflows, accept_code_change)
    store = Store(files, manifest, {})
    with contextlib.suppress(DamageError):  # the points are then reduced again
        store.records = read_records(files) if old else {}
    on_disk = stored_sweeps(files) if old else {}

    points = {key: manifest.point(key) for key in manifest.asks}
    stored = {
        key: {
            chain: max(
                on_disk.get(".".join(map(str, key + chain)), 0) // points[key].every,
                store.known_length(key, chain),
            )
            for chain in ask.lengths
        }
        for key, ask in manifest.asks.items()
    }
    asks = {key: manifest.asks[key] for key in manifest.asked_by(manifest.runs[-1])}
    final = {
        key: [max(n, stored[key][c]) for c, n in ask.lengths.items()]
        for key, ask in manifest.asks.items()
    }
    store.manifest = replace(manifest, samples=max(max(lengths) for lengths in final.values()))

    values = {key: manifest.fixed | point.along for key, point in points.items()}
    sample_bytes = {key: costs.sample_bytes(model, model.at(values[key])) for key in points}
    store_bytes = sum(
        sample_bytes[key] * (n + n % manifest.chunk) + 3000
        for key, lengths in final.items()
        for n in lengths
    )
    _check_size(workflows, store_bytes)

    per_sweep = costs.sweep_seconds(
        model, [values[key] for key in asks], workflows[0].request.starts[0]
    )
    pace = {
        key: s * points[key].every + SECONDS_PER_SAMPLE / 2
        for key, s in zip(asks, per_sweep, strict=True)
    }
    left = [
        (key, n - stored[key][c], ask.most - stored[key][c])
        for key, ask in asks.items()
        for c, n in ask.lengths.items()
        if n
    ]

    def seconds(key: Key, samples: int) -> float:
        return 2 * OVERHEAD + samples * (pace[key] + SECONDS_PER_SAMPLE) if samples > 0 else 0

    return Plan(
        points=len(asks),
        chains=len(left),
        unfinished=sum(least > 0 for _, least, _ in left),
        cpu_seconds=sum(seconds(key, least) for key, least, _ in left),
        most_cpu_seconds=sum(seconds(key, most) for key, _, most in left),
        store_bytes=store_bytes,
        store=store,
        seen=seen,
        model=model,
        workflows=workflows,
        asks=asks,
        stored=stored,
        pace=pace,
        sample_bytes=sample_bytes,
    )


def _check_size(workflows: Sequence[Workflow], size: float) -> None:
    limit = max(workflow.max_store_size for workflow in workflows)
    if size > limit:
        factor = math.ceil(1.1 * size / max(limit, 1))
        every = max(n for workflow in workflows for n in workflow.measure_every.values()) * factor
        raise InputError(
            f"run.max_store_size: the store would take about {size_in_bytes(size)}, over the "
            f"limit of {size_in_bytes(limit)}; raise it, or use measure_every = {every}"
        )
