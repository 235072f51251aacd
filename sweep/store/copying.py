"""Copying a chain or a record to another store, where it has another identity and place."""

from dataclasses import replace

from sweep.errors import DamageError
from sweep.store.arrays import read_arrays, write_arrays
from sweep.store.checkpoints import Checkpoint
from sweep.store.chunks import SNAPSHOTS, ChainWriter, StoredChain
from sweep.store.files import Files
from sweep.store.identities import Point
from sweep.store.records import Record
from sweep.store.removal import without_series


def check_chain(source: StoredChain, samples: int) -> None:
    """Raise `DamageError` unless a chain can be copied at this length."""
    checkpoint = _checkpoint(source, samples)
    kept = without_series(checkpoint) if source.name.point.freed else checkpoint
    if damage := source.first_damage(kept):
        raise damage[1]


def _checkpoint(source: StoredChain, samples: int) -> Checkpoint:
    file = next(file for file in source.checkpoints.of(source.name) if file.samples == samples)
    return source.checkpoints.read(source.name, file)


def copy_chain(source: StoredChain, samples: int, target: StoredChain) -> Checkpoint:
    """Write the full chunks of a chain that has a checkpoint at this length, checking each.

    The stores' chunks may differ in size. Returns the checkpoint that is to vouch for the copy.
    """
    checkpoint = _checkpoint(source, samples)
    if target.name.point.freed:
        checkpoint = without_series(checkpoint)
    for k in range(len(checkpoint.checksums.get(SNAPSHOTS, ()))):
        content = source.content(checkpoint, SNAPSHOTS, k)
        target.checkpoints.files.put(target.chunk_key(SNAPSHOTS, k), content)
    for file in target.checkpoints.of(target.name):
        try:
            target.checkpoints.read(target.name, file)
        except DamageError:  # it would hide the copy
            target.checkpoints.drop(target.name, file)
    checksums, unfinished = dict(checkpoint.checksums), dict(checkpoint.unfinished)
    if checkpoint.dtypes:
        writer = ChainWriter(target, checkpoint.dtypes, None)
        for piece in source.read(checkpoint):
            writer.append(piece)
        made = writer.checkpoint({}, None)
        checksums |= {series: made.checksums[series] for series in checkpoint.dtypes}
        unfinished = made.unfinished | without_series(checkpoint).unfinished
    return replace(
        checkpoint, identity=target.name.identity, checksums=checksums, unfinished=unfinished
    )


def copy_record(record: Record, source: Files, old: Point, target: Files, new: Point) -> Record:
    """Write a record's array results, and return it as the other store is to have it."""
    arrays = record.arrays
    if arrays is not None:
        arrays = write_arrays(target, new, read_arrays(source, old, arrays))
    return replace(record, identity=new.identity, arrays=arrays)
