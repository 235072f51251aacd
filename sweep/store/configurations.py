"""The chains' last configurations, and their snapshots, as xarray arrays of floats."""

import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.store import datasets
from sweep.store.checkpoints import Checkpoint
from sweep.store.chunks import snapshots_per_chunk
from sweep.store.identities import ChainName
from sweep.store.store import Store

#: Values of the point axes, the seed and the start.
Axes = Mapping[str, list[Any]]


def last(store: Store, axes: Axes) -> xr.DataArray:
    """Each chain's last configuration."""
    found = {at: checkpoint.configuration for at, _, checkpoint in _checkpoints(store, axes)}
    shape, dtype = _common(store, {(x.shape, x.dtype) for x in found.values()})
    stacked = np.full((*map(len, axes.values()), *shape), np.nan, dtype)
    for at, configuration in found.items():
        stacked[at] = configuration
    return _labelled(store, axes, stacked, [])


def snapshots(store: Store, axes: Axes) -> xr.DataArray:
    """Every chain's snapshots, read when they are needed. Shorter chains are padded with NaN."""
    import dask.array

    counts, kinds, spacings, each = {}, set(), set(), 1
    for at, name, checkpoint in _checkpoints(store, axes):
        if every := name.point.snapshot_every:
            counts[at] = name, checkpoint.samples // every
            kinds.add((checkpoint.configuration.shape, checkpoint.configuration.dtype))
            spacings.add(every * name.point.every)
            each = snapshots_per_chunk(checkpoint.configuration)
    if not (longest := max((count for _, count in counts.values()), default=0)):
        raise InputError("snapshots: there are none here; a run keeps them with snapshot_every")
    if len(spacings) > 1:
        raise InputError(f"snapshots: their spacings differ; choose one {store.manifest.size}")
    shape, dtype = _common(store, kinds)
    lengths = (each,) * (longest // each) + (longest % each,) * (longest % each > 0)

    def read(block_id: tuple[int, ...]) -> NDArray[Any]:
        at, k = block_id[: len(axes)], block_id[len(axes)]
        out = np.full((lengths[k], *shape), np.nan, dtype)
        name, count = counts.get(at, (None, 0))
        if name and (here := min(count - k * each, each)) > 0:
            stored = store.chain(name)
            checkpoint = stored.latest(count * name.point.snapshot_every)
            assert checkpoint is not None
            out[:here] = stored.snapshots(checkpoint, k)[:here]
        return out[(None,) * len(axes)]

    chunks = *((1,) * len(along) for along in axes.values()), lengths, *((n,) for n in shape)
    meta = np.empty((0,) * len(chunks), dtype)
    lazy = dask.array.map_blocks(read, chunks=chunks, meta=meta, name=f"snapshots-{uuid.uuid4()}")
    sweeps = "snapshot", spacings.pop() * np.arange(1, longest + 1), {"units": "sweeps"}
    return _labelled(store, axes, lazy, ["snapshot"]).assign_coords(
        snapshot=range(longest), sweep=sweeps
    )


def _checkpoints(
    store: Store, axes: Axes
) -> Iterator[tuple[tuple[int, ...], ChainName, Checkpoint]]:
    manifest = store.manifest
    for at in np.ndindex(*map(len, axes.values())):
        values = {name: along[k] for (name, along), k in zip(axes.items(), at, strict=True)}
        point = manifest.point(manifest.key(values))
        name = manifest.chain(point, (values["seed"], values["start"]))
        if checkpoint := store.latest(name):
            yield at, name, checkpoint


def _common(store: Store, kinds: set[Any]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The one shape among these (shape, type), and a type of float that holds them all."""
    if len(shapes := {shape for shape, _ in kinds}) != 1:
        problem = f"they differ in shape; choose one {store.manifest.size}"
        raise InputError(f"configurations: {problem if shapes else 'there are none yet'}")
    return shapes.pop(), np.result_type(np.float32, *(dtype for _, dtype in kinds))


def _labelled(store: Store, axes: Axes, values: Any, more: list[str]) -> xr.DataArray:
    dims = [*axes, *more, *(f"dim_{k}" for k in range(values.ndim - len(axes) - len(more)))]
    return xr.DataArray(values, datasets.coordinates(store.manifest, axes), dims, "configuration")
