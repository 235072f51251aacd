"""One chain's samples and snapshots, in chunks.

A checkpoint vouches for the chain up to its length: it lists the checksum of every full chunk, and
holds the unfinished one. Readers trust nothing else. Since a chain always yields the same samples,
tasks may repeat or overlap: a full chunk never changes, and no write makes the chain shorter.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import DamageError, InputError
from sweep.store import encoding
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.files import PRIVATE
from sweep.store.identities import ChainName

Samples = dict[str, NDArray[Any]]
#: Snapshots are vouched for like a series of this name. Names with "_" are no part of Zarr.
SNAPSHOTS = "_snapshots"
_VALUES_PER_SNAPSHOT_CHUNK = 2**21  # one is quick to read for a single snapshot


def snapshots_per_chunk(configuration: NDArray[Any]) -> int:
    return max(_VALUES_PER_SNAPSHOT_CHUNK // max(configuration.nbytes, 512), 1)


@dataclass(frozen=True)
class StoredChain:
    """Reads and checks one chain."""

    checkpoints: Checkpoints
    chunk: int
    name: ChainName

    def latest(self, at_least: int = 0) -> Checkpoint | None:
        """The last checkpoint. `at_least` is a length that the chain is known to have reached."""
        while (found := self.checkpoints.of(self.name)) and found[0].samples >= at_least:
            try:
                return self.checkpoints.read(self.name, found[0])
            except DamageError:
                self.checkpoints.refresh(self.name)
                if self.checkpoints.of(self.name) == found:  # else a running task has moved on
                    raise
        if at_least:
            sweeps = at_least * self.name.point.every
            raise DamageError(f"chain {self.name}: its checkpoint at sweep {sweeps} is missing")
        return None

    def read(
        self, checkpoint: Checkpoint, first: int = 0, end: int | None = None, only: str = ""
    ) -> Iterator[Samples]:
        """The samples from `first` to `end`, a chunk at a time, in buffers that are reused."""
        if self.name.point.freed:
            raise InputError(
                f"at {self.name.point}: the series were dropped, and only the results are kept"
            )
        end = checkpoint.samples if end is None else min(end, checkpoint.samples)
        dtypes = {only: checkpoint.dtypes[only]} if only else checkpoint.dtypes
        buffers = {series: np.empty(self.chunk, dtype) for series, dtype in dtypes.items()}
        for k in range(first // self.chunk, -(-end // self.chunk) if first < end else 0):
            part = slice(max(first - k * self.chunk, 0), end - k * self.chunk)
            yield {
                s: encoding.decode(self.content(checkpoint, s, k), out)[part]
                for s, out in buffers.items()
            }

    def snapshots(self, checkpoint: Checkpoint, k: int) -> NDArray[Any]:
        """The kth chunk of snapshots, as [snapshot, *the configuration's shape]."""
        return encoding.unpack_configurations(self.content(checkpoint, SNAPSHOTS, k))

    def first_damage(self, checkpoint: Checkpoint) -> tuple[int, DamageError] | None:
        """The end of the first full chunk that is not as the checkpoint says, and what is wrong."""
        every = self.name.point.snapshot_every
        snapshots = every and every * snapshots_per_chunk(checkpoint.configuration)
        chunks = (
            ((k + 1) * (snapshots if series == SNAPSHOTS else self.chunk), series, k)
            for series, checksums in checkpoint.checksums.items()
            for k in range(len(checksums))
        )
        for end, series, k in sorted(chunks):
            try:
                self.content(checkpoint, series, k)
            except DamageError as error:
                return end, error
        return None

    def show_unfinished(self, checkpoint: Checkpoint) -> None:
        """Copy the unfinished chunks to the Zarr arrays, unless those already hold as much."""
        files, (k, count) = self.checkpoints.files, divmod(checkpoint.samples, self.chunk)
        for series, content in checkpoint.unfinished.items():
            if series.startswith("_"):
                continue
            present = files.get(key := self.chunk_key(series, k))
            if present != content and not self._agree(checkpoint, series, present, count):
                files.put(key, content)

    def chunk_key(self, series: str, k: int) -> str:
        if series.startswith("_"):
            return f"{PRIVATE}/chunks/{self.name.identity}/{series[1:]}.{k}"
        return f"series/{series}/c.{self.name.index}.{k}"

    def _agree(self, checkpoint: Checkpoint, series: str, other: bytes | None, count: int) -> bool:
        """Whether another chunk begins with the `count` samples of the unfinished one."""
        if other is None:
            return False
        ours, theirs = np.empty((2, self.chunk), checkpoint.dtypes[series])
        try:
            encoding.decode(encoding.intact(other), theirs)
        except DamageError:
            return False
        encoding.decode(checkpoint.unfinished[series], ours)
        return np.array_equal(ours[:count], theirs[:count])

    def content(self, checkpoint: Checkpoint, series: str, k: int) -> bytes:
        """The checked bytes of a series' kth chunk."""
        if k == len(checksums := checkpoint.checksums[series]):
            return checkpoint.unfinished[series]
        key = self.chunk_key(series, k)
        try:
            return encoding.intact(self.checkpoints.files.get(key), int(checksums[k]))
        except DamageError as error:
            raise DamageError(f"chain {self.name}: chunk {key}: {error}") from None


class ChainWriter:
    """Appends to a chain, from a checkpoint or from its start."""

    def __init__(self, stored: StoredChain, dtypes: dict[str, str], resumed: Checkpoint | None):
        self.stored, self.dtypes = stored, dtypes
        self.samples = resumed.samples if resumed else 0
        self._buffers = {series: np.empty(stored.chunk, dtype) for series, dtype in dtypes.items()}
        self._snapshots: list[NDArray[Any]] = []
        self._checksums: dict[str, list[int]] = {
            series: resumed.checksums[series].tolist() if resumed else []
            for series in [*dtypes, *[SNAPSHOTS] * bool(stored.name.point.snapshot_every)]
        }
        for series, content in resumed.unfinished.items() if resumed else ():
            if series == SNAPSHOTS:
                self._snapshots = list(encoding.unpack_configurations(content))
            else:
                encoding.decode(content, self._buffers[series])

    def room(self) -> int:
        """How many samples may come before a chunk is full or a snapshot is due."""
        periods = filter(None, (self.stored.chunk, self.stored.name.point.snapshot_every))
        return min(period - self.samples % period for period in periods)

    def space(self, count: int) -> Samples:
        """Arrays for further samples, at most `room`. Fill them, then call `commit`."""
        at = self.samples % self.stored.chunk
        return {series: buffer[at : at + count] for series, buffer in self._buffers.items()}

    def commit(self, count: int, configuration: NDArray[Any]) -> None:
        """Take the samples in, and the configuration after them if a snapshot is due."""
        self._take(count)
        if (every := self.stored.name.point.snapshot_every) and self.samples % every == 0:
            self._snapshots.append(configuration.copy())
            if len(self._snapshots) == snapshots_per_chunk(configuration):
                self._write_chunk(SNAPSHOTS, encoding.pack_configurations(self._snapshots))
                self._snapshots = []

    def append(self, samples: Samples) -> None:
        """Take in any number of samples that were made elsewhere, but no snapshots."""
        while left := len(next(iter(samples.values()))):
            count = min(left, self.stored.chunk - self.samples % self.stored.chunk)
            for series, space in self.space(count).items():
                space[:] = samples[series][:count]
            self._take(count)
            samples = {series: values[count:] for series, values in samples.items()}

    def _take(self, count: int) -> None:
        self.samples += count
        if self.samples % self.stored.chunk == 0:
            for series, buffer in self._buffers.items():
                self._write_chunk(series, encoding.encode(buffer))

    def checkpoint(self, state: Mapping[str, Any], bins: Mapping[str, Any] | None) -> Checkpoint:
        """What vouches for everything so far, once it is written."""
        unfinished = {}
        if at := self.samples % self.stored.chunk:
            for series, buffer in self._buffers.items():
                buffer[at:] = encoding.fill_value(buffer.dtype)
                unfinished[series] = encoding.encode(buffer)
        if self._snapshots:
            unfinished[SNAPSHOTS] = encoding.pack_configurations(self._snapshots)
        checksums = {series: np.array(sums, np.uint32) for series, sums in self._checksums.items()}
        identity = self.stored.name.identity
        return Checkpoint(identity, self.samples, state, self.dtypes, checksums, unfinished, bins)

    def _write_chunk(self, series: str, content: bytes) -> None:
        checksums = self._checksums[series]
        self.stored.checkpoints.files.put(self.stored.chunk_key(series, len(checksums)), content)
        checksums.append(encoding.checksum(content))
