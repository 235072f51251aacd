"""A workflow: a model, a grid and run lengths, checked in full when it is made."""

import copy
import functools
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from annotated_types import Interval
from pydantic import ByteSize

from sweep.discard import parse_discard
from sweep.errors import InputError, suggestion
from sweep.execution import sandbox
from sweep.models.built_in import BUILT_IN
from sweep.models.protocol import Model
from sweep.store.requests import BySize, Request
from sweep.values import Count, Positive, axis, read_toml, scalar, table, word
from sweep.workflow import coupling, model_files, names, points
from sweep.workflow.grids import Grid, entries_by_size, read_grids, spanned
from sweep.workflow.printing import prints_to_stderr

MAX_CHAINS = 1_000_000
FIRST_SAMPLES = 1024  # where a run to a precision begins, unless `sweeps` says otherwise

_SEEDS = 4  # with two starts, a full bundle
_RUN = (
    "sweeps",
    "measure_every",
    "snapshot_every",
    "discard",
    "max_store_size",
    "precision",
    "max_sweeps",
    "checkpoint_seconds",
    "tempering",
    "swap_every",
    "max_realizations",
)
_CHAINS = ("seeds", "seed", "start", "realizations")
_Natural = Annotated[int, Interval(ge=0, lt=2**63)]


class Workflow:
    """The definition of a study. The arguments are the tables of a workflow file.

    Parameters
    ----------
    model
        ``{"name": ..., **fixed_parameters}``, or just the name. A name is that of a built-in
        model, ``"file.py:model"``, or a `Model`.
    grid
        The values of each axis, and the seeds and starts.
    run
        Run lengths: ``sweeps``, or ``precision`` with ``max_sweeps``; and the optional settings.
    store
        A path or URL. By default the workflow file's stem, or else the model's name, with ".zarr".
    """

    @sandbox.closing()
    @prints_to_stderr()
    def __init__(
        self,
        model: Mapping[str, Any] | Model | str | None = None,
        grid: Mapping[str, Any] | None = None,
        run: Mapping[str, Any] | None = None,
        store: str | os.PathLike[str] | None = None,
        *,
        _file: Path | None = None,
    ) -> None:
        named = model if isinstance(model, Mapping) else {"name": model}
        self.model = _find_model(named.get("name"), _file.parent if _file else Path())
        names.check_parameters(self.model)
        if not isinstance(store, str | os.PathLike | None) or store == "":
            raise InputError(f"store: expected a path or URL, not {store!r}")
        self.store = os.fspath(store or f"{_file.stem if _file else self.model.name}.zarr")

        fixed, axes, settings = _sections(self.model, named, grid or {}, run or {})
        grids = read_grids(self.model, fixed, axes)
        self.fixed, values = whole = spanned(grids)
        self.in_temperature = (
            "beta" in values and "T" in fixed | axes and "T" not in self.model.parameters
        )
        sizes = whole.sizes(self.model.size)
        by_size = functools.partial(_by_size, self.model.size, sizes)
        first = next(coupling.families(self.model, grids))
        points.check_first(self.model, first)
        if disordered := coupling.is_disordered(self.model, grids):
            settings.setdefault("measure_every", coupling.DISORDER_MEASURE_EVERY)
        self.measure_every = by_size("measure_every", settings.get("measure_every", 1), Count)
        self.swap_every = coupling.swap_every(settings, grids)
        self.snapshot_every = _snapshots(settings, by_size, self.measure_every)
        self.max_store_size = int(
            scalar("run.max_store_size", settings.get("max_store_size", "100 GB"), ByteSize)
        )
        self.checkpoint_seconds: float = scalar(
            "run.checkpoint_seconds", settings.get("checkpoint_seconds", 60), Positive
        )

        precision, sweeps, most = _lengths(settings, by_size, self.measure_every)
        discard = settings.get("discard", "auto")
        discard = discard if isinstance(discard, Mapping) else parse_discard(discard, "run.discard")
        cuts = None if discard is None else by_size("discard", discard, _Natural)
        if cuts and "sweeps" not in settings:
            sweeps = {size: min(max(n, 2 * cuts[size]), most[size]) for size, n in sweeps.items()}
        if cuts and any(cuts[size] >= sweeps[size] for size in sizes):
            raise InputError("run.discard: it must be less than run.sweeps, which includes it")

        kind: Any = Literal
        starts = axis(
            "grid.start",
            axes.get("start", self.model.starts_at(first)[:2]),
            kind[tuple(self.model.starts_at(first))],
        )
        seeds = _seeds(axes, coupling.DISORDER_SEEDS if disordered else _SEEDS)
        counts = coupling.realizations(
            {} if "realizations" in self.model.parameters else axes, settings, disordered
        )
        self.request = Request(values, seeds, starts, sweeps, cuts, precision, most, *counts)
        self.grids = grids
        if self.chains > MAX_CHAINS:
            raise InputError(
                f"grid: it has {self.chains:,} chains, and the limit is {MAX_CHAINS:,}"
            )
        self.series, self.results = points.survey(self.model, grids)
        names.check_coupled(self.model, self.results, disordered, bool(self.swap_every))
        for p in coupling.families(self.model, grids) if disordered else ():
            snapshots = any(self.snapshot_every.values())
            coupling.check_disorder(self.model, p, len(seeds) * len(starts), snapshots)
        for name in sorted(precision.keys() - self.results.keys()):
            raise InputError(
                f"run.precision.{name}: no such result; {suggestion(name, self.results)}"
            )

    @classmethod
    def load(cls, source: "Source") -> "Workflow":
        """A workflow from a TOML file, or from a dict of the same shape."""
        if isinstance(source, Workflow):
            return source
        sections = "store", "model", "grid", "run"
        if isinstance(source, Mapping):
            return cls(**table("", source, sections))
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"expected a workflow's path, a dict or a Workflow, not {source!r}")
        content = read_toml(path := Path(source).expanduser())
        try:
            return cls(**table("", content, sections), _file=path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @property
    def parts(self) -> list["Workflow"]:
        """The workflows without a table of β or updates by size that together are this one.

        The whole has the `fixed` parameters of the first, and a `request` that spans all of theirs.
        """
        return [self._part(grid) for grid in self.grids]

    def _part(self, grid: Grid) -> "Workflow":
        part = copy.copy(self)
        part.fixed, part.grids = grid.fixed, [grid]
        part.request = replace(self.request, grid=grid.axes)
        return part

    @property
    def chains(self) -> int:
        return sum(part.request.chains for part in self.parts)

    def __repr__(self) -> str:
        return f"<Workflow: {self.model.name}, {self.chains:,} chains>"


Source: TypeAlias = Workflow | Mapping[str, Any] | str | os.PathLike[str]


def _find_model(name: Any, folder: Path) -> Model:
    if isinstance(name, Model):
        return name
    if not isinstance(name, str):
        raise InputError(f"model.name: it is missing; {suggestion('', BUILT_IN)}")
    if ".py" in name:
        return model_files.load(name, folder)
    return BUILT_IN[word("model.name", name, BUILT_IN)]


def _sections(model: Model, *given: Any) -> list[dict[str, Any]]:
    """The three tables, with every key known and in its place."""
    keys = [*model.parameters_for(given[0]), *["T"] * ("beta" in model.parameters)]
    known = {"model": ("name", *keys), "grid": (*keys, *_CHAINS), "run": _RUN}
    for section, content in zip(known, given, strict=True):
        for key in content if isinstance(content, Mapping) else ():
            if key not in known[section] and (home := [s for s in known if key in known[s]]):
                raise InputError(f"{section}.{key}: it belongs under [{home[-1]}]")
            if key == "temperature" and "T" in known[section]:
                raise InputError(f"{section}.{key}: unknown key; did you mean 'T'?")
    return [table(s, content, known[s]) for s, content in zip(known, given, strict=True)]


def _seeds(axes: dict[str, Any], default: int) -> list[int]:
    if "seed" in axes and "seeds" in axes:
        raise InputError("grid.seed, grid.seeds: give one or the other, not both")
    if "seed" in axes:
        return axis("grid.seed", axes["seed"], _Natural)
    seeds = axes.get("seeds", default)
    is_count = np.ndim(seeds) == 0 and not isinstance(seeds, Mapping | set)
    return axis(
        "grid.seeds", range(scalar("grid.seeds", seeds, Count)) if is_count else seeds, _Natural
    )


def _by_size(size: str, sizes: list[str], key: str, given: Any, kind: Any) -> BySize:
    if not isinstance(given, Mapping):
        return dict.fromkeys(sizes, scalar(f"run.{key}", given, kind))
    entries = entries_by_size(f"run.{key}", given, size, sizes)
    return {value: scalar(f"run.{key}.{value}", entries[value], kind) for value in sizes}


def _snapshots(settings: dict[str, Any], by_size: Any, every: BySize) -> BySize:
    """Sweeps per snapshot; 0 for none."""
    found: BySize = by_size("snapshot_every", settings.get("snapshot_every", 0), _Natural)
    for size, sweeps in found.items():
        if sweeps % every[size]:
            raise InputError(
                f"run.snapshot_every: {sweeps} is not a multiple of measure_every, {every[size]}"
            )
    return found


def _lengths(
    settings: dict[str, Any], by_size: Any, every: BySize
) -> tuple[dict[str, float], BySize, BySize]:
    """The precision, and the least and most sweeps per chain."""
    goals = settings.get("precision", {})
    if not isinstance(goals, Mapping):
        raise InputError("run.precision: expected errors by result, as in { energy = 1e-4 }")
    precision = {name: scalar(f"run.precision.{name}", goals[name], Positive) for name in goals}
    if bool(precision) != ("max_sweeps" in settings):
        raise InputError("run.precision, run.max_sweeps: each needs the other")
    if not precision and "sweeps" not in settings:
        raise InputError("run.sweeps: it is missing")
    limit = "max_sweeps" if precision else "sweeps"
    most = by_size(limit, settings[limit], Count)
    default = {size: min(FIRST_SAMPLES * every[size], most[size]) for size in every}
    sweeps = by_size("sweeps", settings["sweeps"], Count) if "sweeps" in settings else default
    if any(sweeps[size] < every[size] for size in every):
        raise InputError(
            "run.measure_every: it is more than the sweeps, so nothing would be measured"
        )
    if any(sweeps[size] > most[size] for size in every):
        raise InputError("run.sweeps: it is more than run.max_sweeps")
    return precision, sweeps, most
