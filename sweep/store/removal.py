"""Deleting points, or only their series. Each step may be killed, and then repeated."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace

from sweep.errors import DamageError
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.chunks import SNAPSHOTS, StoredChain
from sweep.store.files import PRIVATE
from sweep.store.identities import Point
from sweep.store.store import Store


def delete_points(store: Store, points: Collection[Point]) -> None:
    """What vouches goes before what it vouches for, so that what is left is never damaged."""
    for point in points:
        store.records.remove(point.key)
    store.records.save(store.files)
    for folder in "checkpoints", "arrays", "chunks":
        for key in list(_by_identity(store, folder, points)):
            store.files.delete(key)
    _delete_zarr_chunks(store, points)


def delete_series(store: Store, points: Collection[Point]) -> None:
    """Of points that the manifest calls freed, leave only the results and the configurations."""
    _delete_zarr_chunks(store, points)
    for key in list(_by_identity(store, "chunks", points)):
        if not key.rpartition("/")[2].startswith(f"{SNAPSHOTS[1:]}."):
            store.files.delete(key)
    checkpoints = Checkpoints(store.files, durable=True).survey()  # they cannot be made again
    kept = set[str]()
    for point in points:
        last = {}
        for name in store.chains(point):
            with contextlib.suppress(DamageError):
                if checkpoint := StoredChain(checkpoints, store.manifest.chunk, name).latest():
                    last[name] = without_series(checkpoint)
        kept.update(checkpoints.write(last))
    for key in set(_by_identity(store, "checkpoints", points)) - kept:
        store.files.delete(key)


def without_series(checkpoint: Checkpoint) -> Checkpoint:
    """A checkpoint that holds only the state, and vouches only for the snapshots."""
    checksums = {name: x for name, x in checkpoint.checksums.items() if name == SNAPSHOTS}
    unfinished = {name: x for name, x in checkpoint.unfinished.items() if name == SNAPSHOTS}
    return replace(checkpoint, dtypes={}, checksums=checksums, unfinished=unfinished, bins=None)


def _by_identity(store: Store, folder: str, points: Collection[Point]) -> Iterator[str]:
    """The files of these points under a folder, whose own folders begin with an identity."""
    identities = {point.identity for point in points}
    for key in store.files.walk(f"{PRIVATE}/{folder}"):
        if key.split("/")[2].partition(".")[0] in identities:
            yield key


def _delete_zarr_chunks(store: Store, points: Collection[Point]) -> None:
    places = {".".join(map(str, ("c", *store.manifest.place(point.key)))) for point in points}
    for series in store.manifest.series:
        for key in list(store.files.walk(f"series/{series}")):
            # A chunk's name ends with its seed, its start and its number.
            if key.rpartition("/")[2].rsplit(".", 3)[0] in places:
                store.files.delete(key)
