"""What a store holds and what was asked of it, kept in the attributes of its root group."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from sweep.errors import DamageError, InputError
from sweep.store.files import PRIVATE, Files
from sweep.store.requests import BySize, Request, Value, size_key
from sweep.text import label

FORMAT = 1

#: Positions along the point axes; or along the seed and start axes.
Key = tuple[int, ...]


@dataclass(frozen=True)
class Point:
    """One point of a store."""

    key: Key
    along: dict[str, Any] = field(compare=False)  # its value on each axis
    every: int = field(compare=False)  # sweeps per sample

    def __str__(self) -> str:
        return label(self.along)


@dataclass(frozen=True)
class ChainName:
    """One chain of a store."""

    point: Point
    key: Key
    seed: int
    start: str

    @property
    def index(self) -> str:
        """Its position in the series, as it appears in file names."""
        return ".".join(map(str, (*self.point.key, *self.key)))

    def __str__(self) -> str:
        return label({**self.point.along, "seed": self.seed, "start": self.start})


@dataclass(frozen=True)
class Ask:
    """What the latest run asked of a point. Lengths are in samples."""

    lengths: dict[Key, int]  # of every chain that any run asked for; 0 if the latest did not
    discard: int | None  # in sweeps
    precision: dict[str, float]
    most: int

    @property
    def goal(self) -> str:
        """The precision and its limit, in a form to compare."""
        return f"{sorted(self.precision.items())} {self.most}" if self.precision else ""


@dataclass(frozen=True)
class Manifest:
    """A store's description. Axes only ever grow at their ends, so keys keep their meaning."""

    model: str
    code: str  # the digest of a user's model; "" for a built-in one
    stream: int
    size: str  # the parameter of by-size tables
    fixed: dict[str, Any]
    axes: dict[str, list[Value]]
    seeds: list[int]
    starts: list[str]
    measure_every: BySize
    chunk: int  # samples in a chunk
    samples: int  # the length of the sample axis
    series: dict[str, dict[str, str]]  # long_name, units, dtype
    results: dict[str, dict[str, str]]  # long_name, units
    labels: dict[str, dict[str, str]]  # of the axes
    runs: list[list[Request]] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    trial: dict[str, Any] = field(default_factory=dict)  # a short chain of a user's model

    def point(self, key: Key) -> Point:
        along = {name: values[k] for (name, values), k in zip(self.axes.items(), key, strict=True)}
        return Point(key, along, self.measure_every[size_key(self.fixed | along, self.size)])

    def chain(self, point: Point, key: Key) -> ChainName:
        return ChainName(point, key, self.seeds[key[0]], self.starts[key[1]])

    def key(self, along: Mapping[str, Any]) -> Key:
        """The key of the point with these values."""
        return tuple(positions[along[name]] for name, positions in self._positions.items())

    @cached_property
    def _positions(self) -> dict[str, dict[Value, int]]:
        return {name: {v: k for k, v in enumerate(values)} for name, values in self.axes.items()}

    @property
    def chain_axes(self) -> dict[str, list[Any]]:
        """The point axes, then the seed and the start."""
        return {**self.axes, "seed": self.seeds, "start": self.starts}

    @property
    def cells(self) -> int:
        """The number of points in the grid, holes included."""
        return math.prod(map(len, self.axes.values()))

    @cached_property
    def asks(self) -> dict[Key, Ask]:
        """Every point that was ever asked for."""
        found: dict[Key, Ask] = {}
        for run in self.runs:
            for key, ask in self.asked_by(run).items():
                earlier = found[key].lengths if key in found else {}
                if not earlier.keys() <= ask.lengths.keys():
                    ask = replace(ask, lengths=dict.fromkeys(earlier, 0) | ask.lengths)
                found[key] = ask
        return found

    def asked_by(self, run: Sequence[Request]) -> dict[Key, Ask]:
        """What the workflows of one run ask. Where they overlap, the larger demand holds."""
        found: dict[Key, Ask] = {}
        seeds = {seed: k for k, seed in enumerate(self.seeds)}
        for request in run:
            chains = [
                (seeds[a], self.starts.index(b)) for a in request.seeds for b in request.starts
            ]
            by_size = {
                size: Ask(
                    dict.fromkeys(chains, sweeps // self.measure_every[size]),
                    request.discard[size] if request.discard else None,
                    request.precision,
                    request.max_sweeps[size] // self.measure_every[size],
                )
                for size, sweeps in request.sweeps.items()
            }
            for along in request.points():
                key, ask = self.key(along), by_size[size_key(self.fixed | along, self.size)]
                found[key] = _both(found[key], ask) if key in found else ask
        return found

    def write(self, files: Files) -> None:
        content = asdict(self)
        attributes = {"sweep": {"format": FORMAT, "checksum": _checksum(content), **content}}
        group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        files.put("zarr.json", json.dumps(group, indent=1).encode(), durable=True)


def _both(a: Ask, b: Ask) -> Ask:
    lengths = {
        key: max(a.lengths.get(key, 0), b.lengths.get(key, 0)) for key in a.lengths | b.lengths
    }
    precision = {
        n: min(x.precision.get(n, math.inf) for x in (a, b)) for n in a.precision | b.precision
    }
    return Ask(lengths, b.discard, precision, max(a.most, b.most))


def read_manifest(files: Files) -> Manifest | None:
    """The store's manifest; None where there is nothing yet. Anything else there is refused."""
    text = files.get("zarr.json")
    if text is None and set(files.names("")) <= {PRIVATE}:
        return None
    try:
        content = json.loads(text or "")["attributes"]["sweep"]
        version, checksum = content.pop("format"), content.pop("checksum")
    except (ValueError, KeyError, TypeError):
        checksum = None
    if checksum is None and PRIVATE not in files.names(""):
        raise InputError(f"store: {files.location} exists and is not a sweep store")
    if checksum is not None and version != FORMAT:
        raise InputError(f"store: {files.location} has format {version}; upgrade sweep to open it")
    if checksum is None or checksum != _checksum(content):
        raise DamageError(f"{files.location}/zarr.json is damaged; restore it from a copy")
    runs = [[Request(**request) for request in run] for run in content["runs"]]
    return Manifest(**content | {"runs": runs})


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
