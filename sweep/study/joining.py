"""Joining two descriptions of one study, and refusing those whose settings differ."""

import json
from dataclasses import replace
from typing import Any

from sweep.errors import InputError
from sweep.models.protocol import Model
from sweep.store.manifest import Manifest
from sweep.workflow.definition import MAX_CHAINS
from sweep.workflow.user_models import is_built_in

_NEW_STORE = "to change it, use a new store"
_DROP_SIZE = "to change it, drop that size first, or use a new store"
_OTHER_CELL = "another cell, or this one with its sites or bonds listed in another order"
_LONGEST_SHOWN = 40  # characters of a value in a message


class ConflictError(InputError):
    """A store has one setting, and what is to join it has another."""

    def __init__(self, key: str, difference: str, remedy: str = _NEW_STORE) -> None:
        super().__init__(key, difference, remedy)
        self.key, self.difference, self.remedy = key, difference, remedy

    def __str__(self) -> str:
        return f"{self.key}: the store {self.difference}; {self.remedy}"


def check_settings(manifest: Manifest, other: Manifest, model: Model) -> None:
    """Refuse other axes, other fixed parameters, and another spacing or update at a known size."""
    if differing := sorted(manifest.axes.keys() ^ other.axes.keys()):
        has = "has it" if differing[0] in manifest.axes else "does not have it"
        raise ConflictError(differing[0], f"{has} as an axis under [grid]")
    parameters = model.parameters_for(other.fixed)
    for name, value in other.fixed.items():
        stored = manifest.fixed.get(name, parameters[name].default)
        if name == "update" and _has_updates_by_size(manifest):
            _check_updates(manifest, other)
        elif stored is ... or json.dumps(stored) != json.dumps(value):
            shown = f"{stored!r}, not {value!r}"
            if max(len(repr(stored)), len(repr(value))) >= _LONGEST_SHOWN:
                is_cell = name == "lattice" and is_built_in(model)
                shown = _OTHER_CELL if is_cell else "another value"
            raise ConflictError(f"model.{name}", f"has {shown}")
    for key in "measure_every", "snapshot_every":
        for size, every in getattr(other, key).items():
            if (stored := getattr(manifest, key).get(size, every)) != every:
                at = f" for {manifest.size} = {size}" if size else ""
                shown = f"has {stored or 'none'}{at}, not {every or 'none'}"
                is_axis = manifest.size in manifest.axes
                raise ConflictError(f"run.{key}", shown, _DROP_SIZE if is_axis else _NEW_STORE)


def joined(manifest: Manifest, other: Manifest) -> Manifest:
    """The manifest with the other's values, sizes and names too. Its requests stay as they are."""
    fixed, updates = other.fixed, {}
    if _has_updates_by_size(manifest):
        fixed = fixed | {"update": manifest.fixed["update"]}
        by_size = _updates(manifest) | _updates(other)
        updates = {size: update for size, update in by_size.items() if update != fixed["update"]}
    places = {n: appended(old, other.stored_axes[n]) for n, old in manifest.stored_axes.items()}
    found = replace(
        manifest,
        fixed=fixed,
        updates=updates,
        axes={name: appended(values, other.axes[name]) for name, values in manifest.axes.items()},
        places=places if manifest.places or other.places else {},
        seeds=appended(manifest.seeds, other.seeds),
        starts=appended(manifest.starts, other.starts),
        measure_every=manifest.measure_every | other.measure_every,
        snapshot_every=manifest.snapshot_every | other.snapshot_every,
        streams=other.streams | manifest.streams,
        series=manifest.series | other.series,
        results=manifest.results | other.results,
        labels=other.labels,
        versions=appended(manifest.versions, other.versions),
    )
    if found.cells > MAX_CHAINS:
        raise InputError(
            f"grid: the store would span {found.cells:,} points, and the limit is {MAX_CHAINS:,}"
        )
    return found


def appended(old: list[Any], more: list[Any]) -> list[Any]:
    """The old values in their places, and then the new ones."""
    return list(dict.fromkeys([*old, *more]))


def _has_updates_by_size(manifest: Manifest) -> bool:
    return "update" in manifest.fixed and manifest.size in manifest.axes


def _updates(manifest: Manifest) -> dict[str, Any]:
    """The update of every size that a store has."""
    return dict.fromkeys(manifest.measure_every, manifest.fixed["update"]) | manifest.updates


def _check_updates(manifest: Manifest, other: Manifest) -> None:
    settled = _updates(manifest)
    for size, update in _updates(other).items():
        if settled.get(size, update) != update:
            raise ConflictError(
                "model.update",
                f"has {settled[size]!r} for {manifest.size} = {size}, not {update!r}",
                f"give each size its own in a table or, {_DROP_SIZE}",
            )
