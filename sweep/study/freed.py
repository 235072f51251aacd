"""What can no longer be done with points whose series were dropped: their records are final."""

import warnings
from collections.abc import Mapping
from typing import Any

from sweep.errors import InputError
from sweep.models.protocol import Model
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.reduction import code_version


def check_not_extended(store: Store) -> None:
    """Refuse a last run that asks more of such a point than its record answers."""
    manifest = store.manifest
    for key in manifest.requested_by(manifest.runs[-1]) if manifest.freed else ():
        if (point := manifest.point(key)).freed and store.status(key) == "incomplete":
            raise InputError(
                f"at {point}: the series were dropped, so its chains cannot go on; "
                "ask no more than its results have, or compute it afresh in a new store"
            )


def check_same_results(manifest: Manifest, model: Model) -> None:
    """Refuse a user's model that would give other numbers the names of the kept ones."""
    (_, _, kept), (_, _, ours) = (
        code.partition(" ") for code in (manifest.results_code, code_version(model))
    )
    if manifest.freed and kept and kept != ours:
        raise InputError(
            "model: its results have been redefined, and the series to form them from were "
            "dropped; put the old definitions back, or use a new store"
        )


def check_reducible(manifest: Manifest, model: Model, options: Mapping[str, Any]) -> None:
    """Refuse to reduce a store again if that could not treat all its points alike."""
    if not manifest.freed:
        return
    check_same_results(manifest, model)
    freed = [point for point in map(manifest.point, manifest.requested) if point.freed]
    where = f"at {len(freed):,} of {len(manifest.requested):,} points"
    if options or len(freed) == len(manifest.requested):
        raise InputError(f"the series {where} were dropped, so they cannot be reduced again")
    warnings.warn(f"the series {where} were dropped, so their results stay", stacklevel=4)
