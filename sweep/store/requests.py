"""What a workflow asks for, as plain data that a store can keep."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

Value = bool | int | float | str
#: A point, as its value on each axis.
Values = tuple[Value, ...]
#: Numbers of sweeps by `size_key`.
BySize = dict[str, int]
#: A chain within its point: the seed and the start.
Member = tuple[int, str]
#: With disorder, what is stored like a chain is a block of realizations: its number, and this.
BLOCK = ""


def size_key(values: Mapping[str, Any], size: str) -> str:
    """A point's key in a by-size table; "" for a model that has no size."""
    value = values.get(size)
    return (
        "" if value is None else f"{value:.15g}" if isinstance(value, int | float) else str(value)
    )


@dataclass(frozen=True)
class Request:
    """A grid of chains, and how long to run them."""

    grid: dict[str, list[Value]]
    seeds: list[int]
    starts: list[str]
    sweeps: BySize
    discard: BySize | None  # None is "auto"
    precision: dict[str, float]
    max_sweeps: BySize
    realizations: int = 0  # 0 without disorder
    max_realizations: int = 0

    def points(self) -> Iterator[dict[str, Value]]:
        """Each point's values along the axes."""
        for values in itertools.product(*self.grid.values()):
            yield dict(zip(self.grid, values, strict=True))

    @property
    def chains(self) -> int:
        return math.prod(map(len, self.grid.values())) * len(self.seeds) * len(self.starts)


def split(
    requests: Iterable[Request], points: Collection[Mapping[str, Value]]
) -> tuple[list[Request], list[Request]]:
    """What these requests ask at some points, and what they ask at all others."""

    @functools.cache
    def in_order(*axes: str) -> set[Values]:
        """A user may have reordered the model's parameters between two requests."""
        return {tuple(along[name] for name in axes) for along in points}

    inside, outside = list[Request](), list[Request]()
    for request in requests:
        asked, chosen = set(itertools.product(*request.grid.values())), in_order(*request.grid)
        for side, share in (inside, asked & chosen), (outside, asked - chosen):
            grids = (dict(zip(request.grid, box, strict=True)) for box in _boxes(share))
            side += [request] if share == asked else [replace(request, grid=g) for g in grids]
    return inside, outside


def _boxes(points: Set[Values]) -> list[list[list[Value]]]:
    """A few grids that together have just these points."""
    if points == {()}:
        return [[]]
    rests, firsts = defaultdict(set), defaultdict(list)
    for point in points:
        rests[point[0]].add(point[1:])
    for first in sorted(rests):
        firsts[frozenset(rests[first])].append(first)
    return [[values, *box] for rest, values in firsts.items() for box in _boxes(rest)]


@dataclass(frozen=True)
class PointRequest:
    """What the requests of the latest run come to at one point. Lengths are in samples."""

    lengths: dict[Member, int]  # of every chain that any run asked for; 0 if the latest did not
    discard: int | None  # in sweeps
    precision: dict[str, float]
    most: int
    realizations: int = 0
    most_realizations: int = 0

    @property
    def goal(self) -> str:
        """The precision and its limit, in a form to compare."""
        limits = f"{self.most} {self.most_realizations or ''}".strip()
        return f"{sorted(self.precision.items())} {limits}" if self.precision else ""

    def joined(self, other: "PointRequest") -> "PointRequest":
        """Where two workflows of one run overlap, the larger demand holds."""
        lengths = {
            member: max(self.lengths.get(member, 0), other.lengths.get(member, 0))
            for member in self.lengths | other.lengths
        }
        precision = {
            name: min(self.precision.get(name, math.inf), other.precision.get(name, math.inf))
            for name in self.precision | other.precision
        }
        return PointRequest(
            lengths,
            other.discard,
            precision,
            max(self.most, other.most),
            max(self.realizations, other.realizations),
            max(self.most_realizations, other.most_realizations),
        )
