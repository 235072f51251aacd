"""What a store holds and what was asked of it."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sweep.store.identities import ChainName, Company, Key, Point, digest
from sweep.store.requests import (
    BLOCK,
    BySize,
    Member,
    PointRequest,
    Request,
    Value,
    size_key,
)
from sweep.text import label

_ALONE = Company()


@dataclass(frozen=True)
class Manifest:
    """A store's description.

    Its axes have the values that some run asks for. When a value goes, keys change their meaning,
    but a point's `place` in the store's files never does.
    """

    study: str  # a digest of the model, its code and fixed parameters when first written
    model: str
    code: str  # the digest of a user's model; "" for a built-in one
    size: str  # the parameter of by-size tables
    fixed: dict[str, Any]
    axes: dict[str, list[Value]]
    chunk: int  # samples in a chunk
    seeds: list[int] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)
    streams: dict[str, int] = field(default_factory=dict)  # by `update_of`
    measure_every: BySize = field(default_factory=dict)
    snapshot_every: BySize = field(default_factory=dict)  # in sweeps; 0 for none
    samples: int = 1  # the length of the sample axis
    series: dict[str, dict[str, str]] = field(default_factory=dict)  # long_name, units, dtype
    results: dict[str, dict[str, str]] = field(default_factory=dict)  # long_name, units
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # of the axes
    runs: list[list[Request]] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    trial: dict[str, Any] = field(default_factory=dict)  # a short chain of a user's model
    results_code: str = ""  # the latest `Recipe.code` of a user's model; other records are outdated
    swap_every: int = 0  # 0 without tempering
    ladders: dict[str, list[float]] = field(default_factory=dict)  # by `family`
    blocks: dict[str, int] = field(default_factory=dict)  # their sizes by `family`, with disorder
    updates: dict[str, Any] = field(default_factory=dict)  # by size, where it is not the fixed one
    places: dict[str, list[Value]] = field(default_factory=dict)  # if they are not just the axes
    aside: list[Request] = field(default_factory=list)  # abandoned; their samples are kept
    freed: list[str] = field(default_factory=list)  # the points whose series were dropped
    dropped: dict[str, list[Value]] = field(default_factory=dict)  # the values of dropped points
    under_way: str = ""  # the command, merge or drop, that has begun and not ended
    in_temperature: bool = False  # whether its first workflow gave the axis β as T
    generation: int = 0  # how often it has been written

    def following(self) -> "Manifest":
        """The same, to be written over it. An upgrade writes generation 1."""
        return replace(self, generation=max(self.generation, 1) + 1)

    def point(self, key: Key) -> Point:
        along = {name: values[k] for (name, values), k in zip(self.axes.items(), key, strict=True)}
        values = self.fixed | (varied := self._varied(along))
        size, stream = size_key(values, self.size), self.streams.get(update_of(values), 0)
        every, snapshot_every = self.measure_every[size], self.snapshot_every[size]
        company = self._company(family(along)) if self.is_coupled else _ALONE
        parts = [self.study, sorted(varied.items()), every, snapshot_every, stream]
        identity = digest([*parts, company] if self.is_coupled else parts)
        return Point(
            key,
            identity,
            along,
            every,
            snapshot_every // every,
            stream,
            company,
            varied,
            identity in self._freed,
        )

    def values(self, along: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter of the point that has these values on the axes."""
        return self.fixed | self._varied(along)

    def _varied(self, along: Mapping[str, Any]) -> dict[str, Any]:
        if self.updates and (size := size_key(along, self.size)) in self.updates:
            return {"update": self.updates[size], **along}
        return dict(along)

    @cached_property
    def _freed(self) -> frozenset[str]:
        return frozenset(self.freed)

    @property
    def is_coupled(self) -> bool:
        """Whether it has tempering or disorder."""
        return bool(self.swap_every or self.blocks)

    def _company(self, family: str) -> Company:
        replicas = sorted(itertools.product(self.seeds, self.starts)) if self.blocks else ()
        ladder = self.ladders.get(family, ())
        return Company(tuple(ladder), self.swap_every, self.blocks.get(family, 0), tuple(replicas))

    def rungs(self, point: Point) -> tuple[Point, ...]:
        """The points that advance together with one, the hottest first."""
        if point.along.get("beta") not in point.company.ladder:
            return (point,)
        if point.key not in self._rungs:
            keys = [self.key(point.along | {"beta": beta}) for beta in point.company.ladder]
            self._rungs.update(dict.fromkeys(keys, tuple(map(self.point, keys))))
        return self._rungs[point.key]

    @cached_property
    def _rungs(self) -> dict[Key, tuple[Point, ...]]:
        return {}

    def chain(self, point: Point, member: Member) -> ChainName:
        """A block holds all the rungs of its ladder, and goes by the name of the hottest."""
        seed, start = member
        if self.blocks:
            return ChainName(self.rungs(point)[0], seed, start, "")
        index = (
            *self.place(point.key),
            self._positions["seed"][seed],
            self._positions["start"][start],
        )
        return ChainName(point, seed, start, ".".join(map(str, index)))

    def knows(self, member: Member) -> bool:
        """Whether the store has this seed and start."""
        return member[0] in self._positions["seed"] and member[1] in self._positions["start"]

    def key(self, along: Mapping[str, Any]) -> Key:
        """The key of the point with these values."""
        return tuple(self._positions[name][along[name]] for name in self.axes)

    @property
    def stored_axes(self) -> dict[str, list[Value]]:
        """The point axes of the Zarr series. A value that has gone leaves its place empty."""
        return self.places or self.axes

    def place(self, key: Key) -> Key:
        """A point's position along the `stored_axes`."""
        return tuple(at[k] for at, k in zip(self._places, key, strict=True)) if self.places else key

    @cached_property
    def _places(self) -> list[list[int]]:
        stored = {name: {v: k for k, v in enumerate(axis)} for name, axis in self.places.items()}
        return [[stored[name][value] for value in axis] for name, axis in self.axes.items()]

    def with_runs(self, runs: Iterable[list[Request]], aside: list[Request]) -> "Manifest":
        """The same store with other requests, and the axes that those span."""
        runs, axes = [run for run in runs if run], {}
        for name, values in self.stored_axes.items():
            asked = {value for run in runs for request in run for value in request.grid[name]}
            axes[name] = [value for value in values if value in asked]
        places = {} if axes == self.stored_axes else self.stored_axes
        return replace(self, runs=runs, aside=aside, axes=axes, places=places)

    @cached_property
    def whole(self) -> "Manifest":
        """The same store with all that it may hold: the points that were set aside too."""
        return self.with_runs([self.aside, *self.runs], []) if self.aside else self

    @cached_property
    def _positions(self) -> dict[str, dict[Value, int]]:
        return {name: {v: k for k, v in enumerate(axis)} for name, axis in self.chain_axes.items()}

    @property
    def chain_axes(self) -> dict[str, list[Any]]:
        """The point axes, then the seed and the start."""
        return {**self.axes, "seed": self.seeds, "start": self.starts}

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the point axes."""
        return tuple(map(len, self.axes.values()))

    @property
    def cells(self) -> int:
        """The number of points in the grid, holes included."""
        return math.prod(self.shape)

    @cached_property
    def requested(self) -> dict[Key, PointRequest]:
        """Every point that some run asks for."""
        found: dict[Key, PointRequest] = {}
        for run in self.runs:
            for key, request in self.requested_by(run).items():
                earlier = found[key].lengths if key in found else {}
                if not earlier.keys() <= request.lengths.keys():
                    request = replace(request, lengths=dict.fromkeys(earlier, 0) | request.lengths)
                found[key] = request
        return found

    def requested_by(self, run: Sequence[Request]) -> dict[Key, PointRequest]:
        """What the workflows of one run ask."""
        found: dict[Key, PointRequest] = {}
        for request in run:
            alike: dict[tuple[str, int], PointRequest] = {}  # one copy of each
            for along in request.points():
                size = size_key(self.values(along), self.size)
                block = self.blocks[family(along)] if self.blocks else 0
                if (size, block) not in alike:
                    alike[size, block] = self._at_point(request, size, block)
                key, here = self.key(along), alike[size, block]
                found[key] = found[key].joined(here) if key in found else here
        return found

    def _at_point(self, request: Request, size: str, block: int) -> PointRequest:
        members = [(seed, start) for seed in request.seeds for start in request.starts]
        if block:
            members = [(k, BLOCK) for k in range(math.ceil(request.realizations / block))]
        return PointRequest(
            dict.fromkeys(members, request.sweeps[size] // self.measure_every[size]),
            request.discard[size] if request.discard else None,
            request.precision,
            request.max_sweeps[size] // self.measure_every[size],
            request.realizations,
            request.max_realizations,
        )


def family(along: Mapping[str, Any]) -> str:
    """What the points that differ only in β have in common."""
    return json.dumps(sorted((name, value) for name, value in along.items() if name != "beta"))


def at_family(family: str) -> str:
    """Where a `family` lies, for a message: " at L=8"."""
    return f" at {label(along)}" if (along := dict(json.loads(family))) else ""


def update_of(values: Mapping[str, Any]) -> str:
    """The word that a point's stream is versioned by; "" for a model with only one update."""
    return str(values.get("update", ""))
