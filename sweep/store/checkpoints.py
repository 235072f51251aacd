"""One chain's chunks and checkpoints.

A checkpoint vouches for the chain up to its length: it lists the checksum of every full chunk, and
holds the unfinished one. Readers trust nothing else. Since a chain always yields the same samples,
tasks may repeat or overlap: a full chunk never changes, and no write makes the chain shorter.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError
from sweep.store import encoding
from sweep.store.files import PRIVATE, Files
from sweep.store.manifest import ChainName

_CHAINS = f"{PRIVATE}/chains"

Samples = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Checkpoint:
    """A chain after so many samples. The dicts are by series."""

    index: str
    samples: int
    stream: int
    state: Mapping[str, Any]
    dtypes: dict[str, str]
    checksums: dict[str, NDArray[np.uint32]]
    unfinished: dict[str, bytes]


def stored_sweeps(files: Files) -> dict[str, int]:
    """The length of every chain that has a checkpoint, by `ChainName.index`."""
    found: dict[str, int] = {}
    for key in files.walk(_CHAINS):
        index, name = key.split("/")[-2:]
        if name.isdecimal():
            found[index] = max(found.get(index, 0), int(name))
    return found


@dataclass(frozen=True)
class StoredChain:
    """Reads and checks one chain."""

    files: Files
    chunk: int
    name: ChainName

    def lengths(self) -> list[int]:
        """The lengths, in samples, at which there is a checkpoint; the longest first."""
        names = self.files.names(f"{_CHAINS}/{self.name.index}")
        return sorted(
            (int(n) // self.name.point.every for n in names if n.isdecimal()), reverse=True
        )

    def checkpoint(self, samples: int) -> Checkpoint:
        try:
            found = Checkpoint(**encoding.unpack(self.files.get(self.checkpoint_key(samples))))
            if (found.index, found.samples) != (self.name.index, samples):
                raise DamageError("it belongs elsewhere")
        except DamageError as error:
            raise self.damage(f"checkpoint {self.checkpoint_key(samples)}: {error}") from None
        return found

    def latest(self, at_least: int = 0) -> Checkpoint | None:
        """The last checkpoint. `at_least` is a length that the chain is known to have reached."""
        while lengths := self.lengths():
            if lengths[0] < at_least:
                break
            try:
                return self.checkpoint(lengths[0])
            except DamageError:
                if self.lengths() == lengths:  # otherwise a running task has just moved on
                    raise
        if at_least:
            raise self.damage(f"checkpoint {self.checkpoint_key(at_least)}: it is missing")
        return None

    def read(
        self, checkpoint: Checkpoint, first: int = 0, end: int | None = None, only: str = ""
    ) -> Iterator[Samples]:
        """The samples from `first` to `end`, a chunk at a time, in buffers that are reused."""
        end = checkpoint.samples if end is None else min(end, checkpoint.samples)
        dtypes = {only: checkpoint.dtypes[only]} if only else checkpoint.dtypes
        buffers = {series: np.empty(self.chunk, dtype) for series, dtype in dtypes.items()}
        for k in range(first // self.chunk, -(-end // self.chunk) if first < end else 0):
            part = slice(max(first - k * self.chunk, 0), end - k * self.chunk)
            yield {
                s: encoding.decode(self._content(checkpoint, s, k), out)[part]
                for s, out in buffers.items()
            }

    def first_damage(self, checkpoint: Checkpoint) -> tuple[int, DamageError] | None:
        """The end of the first full chunk that is not as the checkpoint says, and what is wrong."""
        for k in range(checkpoint.samples // self.chunk):
            try:
                for series in checkpoint.dtypes:
                    self._content(checkpoint, series, k)
            except DamageError as error:
                return (k + 1) * self.chunk, error
        return None

    def show_unfinished(self, checkpoint: Checkpoint) -> None:
        """Copy the unfinished chunks to the Zarr arrays, unless those already hold as much."""
        k, count = divmod(checkpoint.samples, self.chunk)
        for series, content in checkpoint.unfinished.items():
            present = self.files.get(key := self.chunk_key(series, k))
            if present is not None and encoding.is_intact(present):
                ours, theirs = np.empty((2, self.chunk), checkpoint.dtypes[series])
                if present == content or np.array_equal(
                    encoding.decode(content, ours)[:count], encoding.decode(present, theirs)[:count]
                ):
                    continue
            self.files.put(key, content)

    def forget(self, samples: int) -> None:
        """Delete one checkpoint."""
        self.files.delete(self.checkpoint_key(samples))

    def damage(self, what: str) -> DamageError:
        return DamageError(f"chain {self.name}: {what}")

    def checkpoint_key(self, samples: int) -> str:
        return f"{_CHAINS}/{self.name.index}/{samples * self.name.point.every}"

    def chunk_key(self, series: str, k: int) -> str:
        return f"series/{series}/c.{self.name.index}.{k}"

    def _content(self, checkpoint: Checkpoint, series: str, k: int) -> bytes:
        if k == len(checkpoint.checksums[series]):
            return checkpoint.unfinished[series]
        content = self.files.get(key := self.chunk_key(series, k))
        if content is None:
            raise self.damage(f"chunk {key}: it is missing")
        if (
            not encoding.is_intact(content)
            or encoding.checksum(content) != checkpoint.checksums[series][k]
        ):
            raise self.damage(f"chunk {key}: it fails its checksum")
        return content


class ChainWriter:
    """Appends to a chain, from a checkpoint or from its start."""

    def __init__(self, stored: StoredChain, dtypes: dict[str, str], resumed: Checkpoint | None):
        self.stored, self.dtypes = stored, dtypes
        self.samples = resumed.samples if resumed else 0
        self._checksums: dict[str, list[int]] = {
            s: resumed.checksums[s].tolist() if resumed else [] for s in dtypes
        }
        self._buffers = {series: np.empty(stored.chunk, dtype) for series, dtype in dtypes.items()}
        for series, content in resumed.unfinished.items() if resumed else ():
            encoding.decode(content, self._buffers[series])

    def space(self, most: int) -> Samples:
        """Arrays for up to `most` further samples. Fill them, then call `commit`."""
        at = self.samples % self.stored.chunk
        return {series: buffer[at : at + most] for series, buffer in self._buffers.items()}

    def commit(self, count: int) -> None:
        self.samples += count
        if self.samples % self.stored.chunk == 0:
            for series, buffer in self._buffers.items():
                content, checksums = encoding.encode(buffer), self._checksums[series]
                self.stored.files.put(self.stored.chunk_key(series, len(checksums)), content)
                checksums.append(encoding.checksum(content))

    def checkpoint(self, state: Mapping[str, Any], stream: int) -> Checkpoint:
        """Vouch for everything so far."""
        unfinished, stored = {}, self.stored
        if at := self.samples % stored.chunk:
            for series, buffer in self._buffers.items():
                buffer[at:] = encoding.fill_value(buffer.dtype)
                unfinished[series] = encoding.encode(buffer)
        checksums = {series: np.array(sums, np.uint32) for series, sums in self._checksums.items()}
        made = Checkpoint(
            stored.name.index, self.samples, stream, state, self.dtypes, checksums, unfinished
        )
        stored.files.put(stored.checkpoint_key(self.samples), encoding.pack(vars(made)))
        stored.show_unfinished(made)
        return made
