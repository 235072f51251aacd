"""The points and chains of a store: where each lies, and the identity that says what it is."""

import functools
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweep.store.requests import Member
from sweep.text import label

#: Positions along the point axes.
Key = tuple[int, ...]


def digest(content: Any) -> str:
    """Sixteen hexadecimal digits that stand for some plain data."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


class Company(NamedTuple):
    """The walkers that a point's samples depend on, besides its own. It is settled when written."""

    ladder: tuple[float, ...] = ()  # with tempering: the β of all rungs, ...
    swap_every: int = 0  # ... and the sweeps between swaps
    block: int = 0  # with disorder: the realizations in a block, ...
    replicas: tuple[Member, ...] = ()  # ... and the chains of each


@dataclass(frozen=True, slots=True)
class Point:
    """One point of a store. Its `key` says where it lies, and its `identity` what it is."""

    key: Key
    identity: str
    along: dict[str, Any] = field(compare=False)  # its value on each axis
    every: int = field(compare=False)  # sweeps per sample
    snapshot_every: int = field(compare=False)  # samples per snapshot; 0 for none
    stream: int = field(compare=False)  # the version of the sampler
    company: Company = field(compare=False)
    varied: dict[str, Any] = field(compare=False)  # `along`, and any update of its size's own
    freed: bool = field(compare=False)  # its series were dropped, so its record is final

    def __str__(self) -> str:
        return label(self.along)


@dataclass(frozen=True, slots=True)
class ChainName:
    """One chain of a store."""

    point: Point
    seed: int
    start: str
    index: str = field(compare=False)  # its position in the Zarr arrays

    @property
    def member(self) -> Member:
        return self.seed, self.start

    @property
    def tag(self) -> str:
        """The seed and start, in a form that any file name can hold."""
        return _tag(self.seed, self.start)

    @property
    def identity(self) -> str:
        """Stands for all that decides its samples, and for nothing else."""
        return f"{self.point.identity}.{self.tag}"

    @property
    def realizations(self) -> range:
        """Those of a block, whose number stands in place of the seed."""
        size = self.point.company.block
        return range(self.seed * size, (self.seed + 1) * size)

    def __str__(self) -> str:
        if block := self.realizations:
            return label({**self.point.along, "realizations": f"{block[0]} to {block[-1]}"})
        return label({**self.point.along, "seed": self.seed, "start": self.start})


@functools.lru_cache(maxsize=1024)
def _tag(seed: int, start: str) -> str:
    return digest([seed, start])[:12]
