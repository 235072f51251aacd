"""Removing points from a store, or only their series."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sweep.analysis.reading_jobs import find_model
from sweep.errors import InputError, SweepError
from sweep.keeping.conditions import as_typed, matching
from sweep.status import QUOTABLE
from sweep.store import formats, groups, removal
from sweep.store.arrays import read_arrays
from sweep.store.claim import Claim
from sweep.store.files import Files
from sweep.store.identities import Point
from sweep.store.manifest import Manifest, family, update_of
from sweep.store.requests import size_key, split
from sweep.store.store import Store
from sweep.study.joining import appended
from sweep.text import size_in_bytes

_MOST_LISTED = 20  # points in the question


def drop(
    store: str | os.PathLike[str], *, series: bool = False, yes: bool = False, **values: Any
) -> None:
    """Delete some points of a store for good, or only their series.

    It says what it will delete, and asks first. If it is interrupted, call it again.

    Parameters
    ----------
    store
        A path or URL.
    series
        Delete only the series, of all finished points or of the chosen ones. Their results and
        configurations stay, but they can no longer be extended, reduced again or reweighted.
    yes
        Do not ask. Without a terminal to ask on, nothing is deleted unless this is true.
    **values
        Choose points by a value or a list of values, as in ``beta=4.4, L=[8, 16]`` or ``T=2``.
    """
    drop_where(store, values, series, yes)


def drop_where(
    location: str | os.PathLike[str], conditions: Mapping[str, Any], series: bool, yes: bool
) -> None:
    """`drop`, with the conditions apart from its options."""
    if not all(isinstance(flag, bool) for flag in (series, yes)):
        raise InputError("series, yes: each must be True or False")
    if not (conditions or series):
        raise InputError("say what to drop: some points, as in beta=4.4, or the series")
    opened = Store.open(location, forgiving=not series)
    before = formats.Found(opened.format, opened.manifest)
    whole = opened.under(opened.manifest.whole)
    points = matching(whole.manifest, conditions)
    if series:
        points = _with_final_results(opened, points)
        _check_all_reduced(whole, points)
    else:
        remaining = _without(opened.manifest, points)
    if opened.format != formats.FORMAT and not opened.manifest.code:
        find_model(opened, None)  # an upgrade would make mixed-up points look sound
    _ask(_description(whole, points, series), yes)
    with Claim(opened.files) as claim:
        if formats.read_manifest(opened.files) != before:
            raise SweepError(f"{opened.files.location} is busy: another run has just changed it")
        formats.upgrade(claim.files, before)
        if series:
            freed = sorted({*opened.manifest.freed, *(point.identity for point in points)})
            _write(claim.files, manifest := replace(opened.manifest, freed=freed))
            removal.delete_series(_store(claim.files, manifest.whole), points)
        else:
            # The points leave the manifest last, so that a repeat still finds what a kill has left.
            begun = _write(claim.files, replace(opened.manifest, under_way="drop"))
            removal.delete_points(_store(claim.files, whole.manifest), points)
            left = _store(claim.files, remaining)
            left.manifest = replace(
                remaining, samples=_longest(left), under_way="", generation=begun.generation
            )
            groups.write_all(left)
            _write(claim.files, left.manifest)


def _store(files: Files, manifest: Manifest) -> Store:
    return Store(files, formats.Found(formats.FORMAT, manifest), forgiving=True)


def _write(files: Files, manifest: Manifest) -> Manifest:
    formats.write_manifest(files, written := manifest.following())
    return written


def _with_final_results(store: Store, points: Sequence[Point]) -> list[Point]:
    """Those that are finished, with the rest of their ladder. Their results must be readable."""
    manifest, finished = store.manifest, set[Point]()
    if manifest.blocks:
        raise InputError("series: a study with disorder keeps none")
    identities = {point.identity for point in points}
    for key, record in store.finished():
        if (point := manifest.point(key)).identity in identities and record.status != "incomplete":
            if record.arrays is not None:
                read_arrays(store.files, point, record.arrays)
            finished.add(point)
    final = {point.identity for point in finished if finished.issuperset(manifest.rungs(point))}
    if not final:
        raise InputError("series: none of these points is finished, so there is no result to keep")
    return [point for point in points if point.identity in final]


def _check_all_reduced(store: Store, points: Sequence[Point]) -> None:
    """Refuse to delete samples that no result has taken in."""
    checkpoints = store.checkpoints().survey()
    for point in points:
        record, stored = store.records.get(point.key), store.lengths(point, checkpoints)
        if record and not point.freed and stored != record.lengths:
            remedy = "take them in first, with `sweep reduce`"
            if others := sorted({seed for seed, _ in stored.keys() - record.lengths.keys()}):
                remedy = f"take them in first, by running seed = {others} there with few sweeps"
            raise InputError(
                f"series: at {as_typed(store.manifest, point)}, a run that was given up has "
                f"left samples that are not in the results; {remedy}"
            )


def _without(manifest: Manifest, points: Sequence[Point]) -> Manifest:
    """The manifest of a store that never had these points, but for their empty places."""
    gone = [point.along for point in points]
    runs = [split(run, gone)[1] for run in manifest.runs]
    if not any(runs):
        raise InputError("that would leave no point; to drop them all, delete the store itself")
    left = manifest.with_runs(runs, split(manifest.aside, gone)[1])
    kept = [left.whole.point(key) for key in left.whole.requested]
    sizes = {size_key(left.values(point.along), left.size) for point in kept}
    families = {family(point.along) for point in kept}
    places = {
        name: values[: values.index(left.whole.axes[name][-1]) + 1]
        for name, values in left.stored_axes.items()
    }
    return replace(
        left,
        places=places,
        dropped={
            name: appended(manifest.dropped.get(name, []), [along[name] for along in gone])
            for name in manifest.axes
        },
        freed=sorted(point.identity for point in kept if point.freed),
        measure_every=_only(left.measure_every, sizes),
        snapshot_every=_only(left.snapshot_every, sizes),
        streams=_only(left.streams, {update_of(left.values(point.along)) for point in kept}),
        updates=_only(left.updates, sizes),
        ladders=_only(left.ladders, families),
        blocks=_only(left.blocks, families),
    )


def _only(table: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: entry for key, entry in table.items() if key in keys}


def _longest(store: Store) -> int:
    """The samples of the longest chain."""
    manifest, checkpoints = store.manifest, store.checkpoints().survey()
    lengths = (store.lengths(manifest.point(key), checkpoints) for key in manifest.requested)
    return max((n for by_chain in lengths for n in by_chain.values()), default=1)


def _description(store: Store, points: Sequence[Point], series: bool) -> str:
    count = f"{len(points):,} of the {len(store.manifest.requested):,} points"
    what = f"the series at {count}" if series else f"the samples and results at {count}"
    lines, checkpoints = [f"This deletes {what} of {store.files.location}:"], store.checkpoints()
    for point in sorted(points, key=lambda point: [*point.along.values()])[:_MOST_LISTED]:
        sweeps = point.every * max(store.lengths(point, checkpoints).values(), default=0)
        lines.append(
            f"  {as_typed(store.manifest, point)}: {store.status(point.key)}, {sweeps:,} sweeps"
        )
    if len(points) > _MOST_LISTED:
        lines.append(f"  ... and {len(points) - _MOST_LISTED:,} more")
    freed = size_in_bytes(sum(removal.file_sizes(store, points, series)))
    lines.append(f"That frees at least {freed}.")
    if series:
        lines.append(
            "Their results and configurations stay. They can no longer be extended, reduced "
            "again or reweighted, nor serve `critical`, `derive` or `histogram`."
        )
        if poor := sum(store.status(point.key) not in QUOTABLE for point in points):
            lines.append(f"At {poor:,} of them the results cannot be trusted, and will stay so.")
    return "\n".join(lines)


def _ask(description: str, yes: bool) -> None:
    print(description, file=sys.stderr)
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError("nothing was deleted: there is no terminal to ask; give --yes (yes=True)")
    print("Delete them? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise SweepError("nothing was deleted")
