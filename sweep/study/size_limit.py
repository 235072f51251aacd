"""Refusing a run whose store would pass `max_store_size`, with advice that has been tried."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweep.errors import InputError
from sweep.store.manifest import Manifest
from sweep.study.footprints import footprints
from sweep.study.store_size import Size, Stored, size_of_store
from sweep.study.trials import Trials
from sweep.text import size_in_bytes
from sweep.workflow.definition import Workflow

_MARGIN = 1.25  # the next plan's trials will not give quite the same size
_FEWEST_SAMPLES = 1000  # in a chain: fewer would seldom give an estimate
_ATTEMPTS = 4  # at a spacing that fits


def check_size(
    size: Size,
    workflows: Sequence[Workflow],
    trials: Trials,
    manifest: Manifest,
    points: Sequence[Stored],
    is_new: bool,
) -> None:
    """Raise `InputError` if the `size` of a store with these points is over the limit."""
    if size.bytes <= (limit := max(workflow.max_store_size for workflow in workflows)):
        return
    advice = f'raise it to "{size_in_bytes(_MARGIN * size.bytes)}"'
    # A store has settled its spacings; and a precision would begin with as many samples anyway.
    is_free = is_new and not any(workflow.request.precision for workflow in workflows)
    if is_free and (spacing := _wider_spacing(limit / _MARGIN, size, trials, manifest, points)):
        advice += f", or use {spacing}"
    raise InputError(
        f"run.max_store_size: the store would take about {size_in_bytes(size.bytes)}, over the "
        f"limit of {size_in_bytes(limit)}; {advice}"
    )


def _wider_spacing(
    goal: float, size: Size, trials: Trials, manifest: Manifest, points: Sequence[Stored]
) -> str:
    """The setting that thins out the larger of snapshots and series enough; else ""."""
    of_snapshots, factor = size.snapshots > size.series, 1
    key = "snapshot_every" if of_snapshots else "measure_every"
    for _ in range(_ATTEMPTS):
        part = size.snapshots if of_snapshots else size.series
        if (room := goal - (size.bytes - part)) <= 0:
            break
        factor = max(math.ceil(factor * part / room), factor + 1)
        factor = factor if of_snapshots else _dividing_snapshots(factor, points)
        thinned = [
            (_fewer_snapshots if of_snapshots else _fewer_samples)(x, factor) for x in points
        ]
        if len(possible := [one for one in thinned if one]) < len(points):
            break
        size = size_of_store(manifest, possible, footprints(trials, manifest, possible))
        if size.bytes <= goal:
            return f"{key} = {_by_size({n: factor * x for n, x in getattr(manifest, key).items()})}"
    return ""


def _dividing_snapshots(least: int, points: Sequence[Stored]) -> int:
    """The next factor that leaves a sample at every snapshot, if there is one."""
    common = math.gcd(*(one.point.snapshot_every for one in points))
    small = (n for n in range(1, math.isqrt(common) + 1) if common % n == 0)
    return min((x for n in small for x in (n, common // n) if x >= least), default=least)


def _fewer_snapshots(stored: Stored, factor: int) -> Stored:
    every = factor * stored.point.snapshot_every
    return stored._replace(point=replace(stored.point, snapshot_every=every))


def _fewer_samples(stored: Stored, factor: int) -> Stored | None:
    """None if too few would be left, or if a snapshot would fall between two of them."""
    point, lengths = stored.point, Counter[int]()
    if min(stored.lengths) < factor * _FEWEST_SAMPLES or point.snapshot_every % factor:
        return None
    for samples, count in stored.lengths.items():
        lengths[samples // factor] += count
    wider = replace(
        point, every=factor * point.every, snapshot_every=point.snapshot_every // factor
    )
    values = {**stored.values, "_run": (wider.every, max(lengths))}
    return stored._replace(point=wider, values=values, lengths=lengths)


def _by_size(spacings: Mapping[str, int]) -> str:
    """As a workflow file has it."""
    if len(distinct := set(spacings.values())) == 1:
        return str(distinct.pop())
    return "{ " + ", ".join(f'"{size}" = {every}' for size, every in spacings.items()) + " }"
