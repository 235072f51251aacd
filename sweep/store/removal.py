"""Deleting points, or only their series. Each step may be killed, and then repeated."""

import contextlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from sweep.errors import DamageError
from sweep.store.checkpoints import Checkpoint, Checkpoints
from sweep.store.chunks import SNAPSHOTS, StoredChain
from sweep.store.files import PRIVATE
from sweep.store.identities import Point
from sweep.store.store import Store


class _Selection(NamedTuple):
    """Some of the keys under a prefix."""

    prefix: str
    has: Callable[[str], bool]


def file_sizes(store: Store, points: Collection[Point], series: bool = False) -> list[int]:
    """The bytes of each file that deleting these points, or their series, would remove whole."""
    selections = (_series if series else _whole)(store, points)
    return [size for prefix, has in selections for size in store.files.sizes(prefix, has)]


def delete_points(store: Store, points: Collection[Point]) -> None:
    """Their records go first, and then their files."""
    for point in points:
        store.records.remove(point.key)
    store.records.save(store.files)
    _delete(store, _whole(store, points))


def delete_series(store: Store, points: Collection[Point]) -> None:
    """Of points that the manifest calls freed, leave only the results and the configurations."""
    _delete(store, _series(store, points))
    checkpoints = Checkpoints(store.files, durable=True).survey()  # they cannot be made again
    kept = set[str]()
    for point in points:
        last = {}
        for name in store.chains(point):
            with contextlib.suppress(DamageError):
                if checkpoint := StoredChain(checkpoints, store.manifest.chunk, name).latest():
                    last[name] = without_series(checkpoint)
        kept.update(checkpoints.write(last))
    theirs = _private("checkpoints", points)
    _delete(store, [theirs._replace(has=lambda key: theirs.has(key) and key not in kept)])


def without_series(checkpoint: Checkpoint) -> Checkpoint:
    """A checkpoint that holds only the state, and vouches only for the snapshots."""
    checksums = {name: x for name, x in checkpoint.checksums.items() if name == SNAPSHOTS}
    unfinished = {name: x for name, x in checkpoint.unfinished.items() if name == SNAPSHOTS}
    return replace(checkpoint, dtypes={}, checksums=checksums, unfinished=unfinished, bins=None)


def _private(folder: str, points: Collection[Point]) -> _Selection:
    """The files of these points under a folder, whose own folders begin with an identity."""
    identities = {point.identity for point in points}
    return _Selection(
        f"{PRIVATE}/{folder}", lambda key: key.split("/")[2].partition(".")[0] in identities
    )


def _zarr_chunks(store: Store, points: Collection[Point]) -> list[_Selection]:
    places = {".".join(map(str, ("c", *store.manifest.place(point.key)))) for point in points}

    def is_theirs(key: str) -> bool:
        """A chunk's name ends with its seed, its start and its number."""
        return key.rpartition("/")[2].rsplit(".", 3)[0] in places

    return [_Selection(f"series/{series}", is_theirs) for series in store.manifest.series]


def _whole(store: Store, points: Collection[Point]) -> list[_Selection]:
    """What vouches comes before what it vouches for, so that what is left is never damaged."""
    private = [_private(folder, points) for folder in ("checkpoints", "arrays", "chunks")]
    return [*private, *_zarr_chunks(store, points)]


def _series(store: Store, points: Collection[Point]) -> list[_Selection]:
    chunks = _private("chunks", points)

    def is_series(key: str) -> bool:
        return chunks.has(key) and not key.rpartition("/")[2].startswith(f"{SNAPSHOTS[1:]}.")

    return [*_zarr_chunks(store, points), chunks._replace(has=is_series)]


def _delete(store: Store, selections: Iterable[_Selection]) -> None:
    for prefix, has in selections:
        for key in list(filter(has, store.files.walk(prefix))):
            store.files.delete(key)
