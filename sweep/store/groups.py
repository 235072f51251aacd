"""The Zarr groups that open with plain xarray. All are derived, and every run rewrites them."""

import contextlib
import itertools
import json
import warnings
from typing import Any

import xarray as xr
import zarr
import zarr.codecs
import zarr.storage
from zarr.buffer import cpu

from sweep.store import datasets, encoding, series
from sweep.store.files import Files
from sweep.store.manifest import Manifest
from sweep.store.store import Store


def write_all(store: Store) -> None:
    """Bring the groups up to date with the manifest and the records."""
    if not store.manifest.blocks:
        _write_series_metadata(store.files, store.manifest)
    _write_results(store)


def _write_series_metadata(files: Files, manifest: Manifest) -> None:
    """Describe the arrays whose chunks the workers write."""
    axes = manifest.chain_axes | manifest.stored_axes
    coordinates = datasets.coordinates(manifest, axes) | {
        "measure_every": series.measure_every(manifest, axes)
    }
    content, group = _encode(xr.Dataset({}, coordinates, datasets.attributes(manifest)))
    for name, described in manifest.series.items():
        fill = encoding.fill_value(described["dtype"])
        zarr.create_array(
            group,
            name=name,
            shape=(*map(len, axes.values()), manifest.samples),
            chunks=(*[1] * len(axes), manifest.chunk),
            dtype=described["dtype"],
            fill_value=fill,
            compressors=[zarr.codecs.BloscCodec(**encoding.COMPRESSOR), zarr.codecs.Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=[*axes, "sample"],
            attributes=series.labels(manifest, name)
            | ({"_FillValue": fill} if isinstance(fill, int) else {}),
        )
    _copy(content, files, "series")


def _write_results(store: Store) -> None:
    """Rewrite the groups "results" and "diagnostics" from the records."""
    for name, dataset in (
        ("results", datasets.results(store)),
        ("diagnostics", datasets.diagnostics(store)),
    ):
        _copy(_encode(dataset)[0], store.files, name)


def read(files: Files, group: str) -> xr.Dataset:
    """A group as it stands, but without the chunks of any series."""
    content = {}
    for name in files.names(group):
        metadata = files.get(f"{group}/{name}/zarr.json") or b""
        is_series = b'"sample"' in metadata
        for key in [f"{group}/{name}/zarr.json"] if is_series else files.walk(f"{group}/{name}"):
            content[key.partition("/")[2]] = files.get(key)
    content["zarr.json"] = files.get(f"{group}/zarr.json")
    buffers: Any = {key: cpu.Buffer.from_bytes(x) for key, x in content.items() if x is not None}
    found: xr.Dataset = xr.open_zarr(
        zarr.storage.MemoryStore(buffers), consolidated=False, chunks=None
    )
    return found


def _encode(dataset: xr.Dataset) -> tuple[dict[str, Any], Any]:
    """A dataset as a Zarr group in memory, with each variable in one checksummed chunk."""
    content: dict[str, Any] = {}
    group = zarr.storage.MemoryStore(content)
    compressors = [zarr.codecs.ZstdCodec(), zarr.codecs.Crc32cCodec()]
    options = {
        "compressors": compressors,
        "chunk_key_encoding": {"name": "default", "separator": "."},
    }
    encodings = {name: {**options, "chunks": v.shape} for name, v in dataset.variables.items()}
    dataset.to_zarr(
        group, zarr_format=3, consolidated=False, encoding=encodings, write_empty_chunks=True
    )
    return content, group


def _copy(content: dict[str, Any], files: Files, group: str) -> None:
    new = {key: buffer.to_bytes() for key, buffer in content.items()}
    old = {key: files.get(f"{group}/{key}") for key in new}
    if theirs := set(files.names(group)) - {key.partition("/")[0] for key in new}:
        _move_aside(files, group, theirs, old, new)
    for key in sorted(new, key=lambda key: (key == "zarr.json", key)):
        if old[key] != new[key]:
            files.put(f"{group}/{key}", new[key])


def _move_aside(
    files: Files, group: str, names: set[str], old: dict[str, Any], new: dict[str, bytes]
) -> None:
    """A user's arrays in our group must not get other labels, so they move with their own."""
    arrays = {key.partition("/")[0]: json.loads(x) for key, x in new.items() if "/zarr.json" in key}
    axes = [name for name, array in arrays.items() if array.get("dimension_names") == [name]]
    same_axes = all(old[key] == new[key] for key in new if key.partition("/c.")[0] in axes)
    if same_axes and all(_shape(old[f"{n}/zarr.json"]) == x["shape"] for n, x in arrays.items()):
        return
    theirs = [key for name in names for key in files.walk(f"{group}/{name}")]
    if not any(key.endswith("/zarr.json") for key in theirs):
        return
    aside = next(n for k in itertools.count(1) if not files.names(n := f"{group}_kept_{k}"))
    for key in [*theirs, *(key for name in axes for key in files.walk(f"{group}/{name}"))]:
        files.put(f"{aside}{key.removeprefix(group)}", files.get(key) or b"", durable=True)
    files.put(f"{aside}/zarr.json", b'{"zarr_format": 3, "node_type": "group"}', durable=True)
    for key in sorted(theirs, key=lambda key: not key.endswith("zarr.json")):
        files.delete(key)
    warnings.warn(
        f"the axes have changed, so your arrays in {group} are now in {aside}", stacklevel=2
    )


def _shape(metadata: bytes | None) -> Any:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return json.loads(metadata or b"")["shape"]
