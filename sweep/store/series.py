"""A store's series, as a lazy xarray dataset that checks what it reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.store import datasets
from sweep.store.identities import Key
from sweep.store.manifest import Manifest
from sweep.store.requests import size_key
from sweep.store.store import Store

_SAMPLES_PER_TASK = 2**22


def measure_every(manifest: Manifest, axes: Mapping[str, list[Any]]) -> xr.DataArray:
    """Sweeps per sample: one number, or one for each size if they differ; 0 for a dropped size."""
    attributes, size = {"long_name": "sweeps per sample", "units": "sweeps"}, manifest.size
    sizes = axes.get(size, [manifest.fixed.get(size)])
    every = [manifest.measure_every.get(size_key({size: value}, size), 0) for value in sizes]
    if len(distinct := set(every) - {0}) == 1:
        return xr.DataArray(distinct.pop(), attrs=attributes)
    return xr.DataArray(every, dims=size, attrs=attributes)


def labels(manifest: Manifest, series: str) -> dict[str, str]:
    """A series' long name and units, as far as it has them."""
    return {k: text for k, text in manifest.series[series].items() if text and k != "dtype"}


def open_series(store: Store) -> xr.Dataset:
    """Every series, over (*point axes, seed, start, sample), with NaN where nothing is written."""
    manifest, axes = store.manifest, store.manifest.chain_axes
    if manifest.freed and all(manifest.point(key).freed for key in manifest.requested):
        raise InputError("this store's series were dropped; only its results are kept")
    order = [np.argsort(values) for values in axes.values()]
    shape, step = (*map(len, order), manifest.samples), min(manifest.samples, _SAMPLES_PER_TASK)
    together = _SAMPLES_PER_TASK // 16 // step // len(manifest.starts)  # seeds of short chains
    chunks = *[1] * len(manifest.axes), *((together, -1) if together else (1, 1)), step
    variables = {}
    for name in manifest.series:
        reader = _Reader(store, order, name, shape)
        lazy = dask.array.from_array(
            reader, chunks, name=False, fancy=False, meta=np.empty((0,) * len(shape))
        )
        variables[name] = (*axes, "sample"), lazy, labels(manifest, name)
    every = measure_every(manifest, axes)
    every = every.isel({dim: order[list(axes).index(str(dim))] for dim in every.dims})
    counted = xr.DataArray(dask.array.arange(1, manifest.samples + 1, chunks=step), dims="sample")
    coordinates = datasets.coordinates(
        manifest, {name: sorted(values) for name, values in axes.items()}
    )
    coordinates |= {"sample": pd.RangeIndex(manifest.samples), "measure_every": every}
    coordinates["sweep"] = (every * counted).assign_attrs(long_name="sweeps made", units="sweeps")
    return xr.Dataset(variables, coordinates, datasets.attributes(manifest))


@dataclass(frozen=True, eq=False)
class _Reader:
    """One series, with sorted axes, as something that Dask can slice."""

    store: Store
    order: list[NDArray[np.intp]]
    name: str
    shape: tuple[int, ...]
    dtype = np.dtype(np.float64)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: tuple[int | slice, ...]) -> NDArray[np.float64]:
        chosen = [
            range(size)[i if isinstance(i, slice) else slice(i, i + 1)]
            for size, i in zip(self.shape, index, strict=True)
        ]
        out = np.full(tuple(map(len, chosen)), np.nan)
        for at in np.ndindex(out.shape[:-1]) if out.size else ():
            key = tuple(
                int(order[along[k]])
                for order, along, k in zip(self.order, chosen, at, strict=False)
            )
            first, last = sorted((chosen[-1][0], chosen[-1][-1]))
            out[at] = self._read(key, first, last + 1)[:: chosen[-1].step]
        return out[tuple(slice(None) if isinstance(i, slice) else 0 for i in index)]

    def _read(self, key: Key, first: int, end: int) -> NDArray[np.float64]:
        out, at, manifest = np.full(end - first, np.nan), 0, self.store.manifest
        member = manifest.seeds[key[-2]], manifest.starts[key[-1]]
        name = manifest.chain(manifest.point(key[:-2]), member)
        if name.point.freed:
            return out
        stored, checkpoint = self.store.chain(name), self.store.latest(name)
        if checkpoint and self.name in checkpoint.dtypes:
            for piece in stored.read(checkpoint, first, end, self.name):
                out[at : (at := at + len(piece[self.name]))] = piece[self.name]
        return out
