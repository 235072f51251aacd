"""The bytes and the files that a store is going to have."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sweep.statistics.arrays import MOST_BINS
from sweep.store.chunks import snapshots_per_chunk
from sweep.store.identities import Point
from sweep.store.manifest import Manifest
from sweep.study.footprint_trials import Footprint
from sweep.study.stand_ins import Values

_WINDOWS = 8  # of time, that a block keeps
# Measured on stores with few samples:
_BYTES_PER_VARIABLE = 800  # the metadata of an array in a Zarr group
_OTHER_VARIABLES = 24  # in those groups: notes, diagnostics and their coordinates
_BYTES_PER_RECORD = 500  # besides its results
_BYTES_PER_RESULT = 150  # at one point: its numbers and blocking table, in a record and a group
_BYTES_PER_MEMBER = 10  # in a record


class Stored(NamedTuple):
    """What one point is going to keep."""

    point: Point
    values: Values
    lengths: Mapping[int, int]  # how many of its chains or blocks have each number of samples
    realizations: int = 0
    checkpoints: float = 2  # of each chain, on average
    per_file: float = 1  # chains in a checkpoint's file


class Size(NamedTuple):
    """Bytes by what they are for, and a number of files."""

    series: float = 0
    snapshots: float = 0
    other: float = 0
    files: float = 0

    @property
    def bytes(self) -> float:
        return self.series + self.snapshots + self.other


def size_of_store(
    manifest: Manifest, points: Sequence[Stored], footprints: Sequence[Footprint], *more: Size
) -> Size:
    """All that the store holds in the end: these points, and any `more`."""
    pairs = zip(points, footprints, strict=True)
    sizes = [_size_of_point(manifest, one, footprint) for one, footprint in pairs]
    variables = 4 * len(manifest.results) + 3 * len(manifest.axes) + _OTHER_VARIABLES
    shared = Size(other=_BYTES_PER_VARIABLE * variables, files=2 * variables)
    return Size(*map(sum, zip(shared, *more, *sizes, strict=True)))


def _size_of_point(manifest: Manifest, stored: Stored, footprint: Footprint) -> Size:
    results, members = len(manifest.results), sum(stored.lengths.values())
    record = _BYTES_PER_RECORD + _BYTES_PER_RESULT * results + _BYTES_PER_MEMBER * members
    # The file of array results has about two of them for each array, with their errors.
    arrays = 8 * results * stored.realizations or 4 * footprint.bin
    total = [0.0, 0.0, record + arrays, float(bool(arrays or stored.point.company.ladder))]
    for samples, count in stored.lengths.items():
        chain = size_of_chain(stored, footprint, manifest.chunk, samples)
        total = [so_far + count * more for so_far, more in zip(total, chain, strict=True)]
    return Size(*total)


def size_of_chain(stored: Stored, footprint: Footprint, chunk: int, samples: int) -> Size:
    """What one chain takes at some length; or one rung's share of a block."""
    point, kept = stored.point, stored.checkpoints
    if not samples:
        return Size()
    checkpoint = footprint.fixed + footprint.state + footprint.bin * bins_of(point, samples)
    if point.company.block:
        share = kept / max(len(point.company.ladder), 1)
        return Size(other=share * checkpoint, files=share)
    # The last checkpoint repeats the unfinished chunks. The one before has a chunk half full.
    repeated = samples % chunk + (kept - 1) * min(samples, chunk) / 2
    snapshots, in_chunk = 0, 1
    if point.snapshot_every:
        snapshots, in_chunk = samples // point.snapshot_every, snapshots_in_chunk(footprint)
    if point.freed:
        return Size(snapshots=snapshots * footprint.snapshot, other=footprint.state, files=1)
    return Size(
        series=(samples + repeated) * (footprint.counts + footprint.reals),
        snapshots=(snapshots + (kept - 1) * min(snapshots, in_chunk - 1) / 2) * footprint.snapshot,
        other=kept * checkpoint + footprint.empty_chunks,
        files=footprint.series * math.ceil(samples / chunk)
        + snapshots // in_chunk
        + kept / stored.per_file,
    )


def bins_of(point: Point, samples: int) -> int:
    """How many bins a chain has at some length, with the open one; or a block, windows."""
    if point.company.block:
        return min(samples, _WINDOWS)
    return 1 + (samples >> max(samples.bit_length() - (MOST_BINS - 1).bit_length(), 0))


def snapshots_in_chunk(footprint: Footprint) -> int:
    return snapshots_per_chunk(np.broadcast_to(np.uint8(0), round(footprint.raw_snapshot)))
