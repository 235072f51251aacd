"""Choosing the few points that a report shows in detail, and their figures."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sweep import plot
from sweep.plot import Study
from sweep.plot.gallery import ORDER_OBSERVABLES
from sweep.plot.images import Image, evenly, image
from sweep.status import QUOTABLE
from sweep.store.identities import Point
from sweep.text import label

_MOST_POINTS = 6


class PointFigures(NamedTuple):
    name: str
    status: str
    advice: str
    images: list[Image]
    configurations: list[Image]


def chosen_points(study: Study) -> list[Point]:
    """Flagged points, of each kind in turn; then the slowest sound one, and others."""
    by_status: dict[str, list[Point]] = {}
    for key in study.manifest.requested:
        by_status.setdefault(study.store.status(key), []).append(study.manifest.point(key))
    sound = [point for status in QUOTABLE for point in by_status.pop(status, [])]
    taus = {key: np.nanmax(record.tau, initial=0) for key, record in study.store.finished()}
    sound.sort(key=lambda point: -taus[point.key])
    if study.manifest.blocks:  # there is no τ, and the largest and coldest is the slowest
        for points in sound, *by_status.values():
            points[:] = _coldest_first(study, points)
    turns = itertools.zip_longest(*(evenly(points, _MOST_POINTS) for points in by_status.values()))
    flagged = [point for turn in turns for point in turn if point][: _MOST_POINTS - bool(sound)]
    return [*flagged, *evenly(sound, min(3, _MOST_POINTS - len(flagged)))]


def _coldest_first(study: Study, points: Sequence[Point]) -> list[Point]:
    """A ladder's coldest rung stands for all of it."""
    coldest = (point for point in points if point == study.manifest.rungs(point)[-1])
    names = study.manifest.size, "beta"
    return sorted(coldest, key=lambda x: [x.along.get(name, 0) for name in names], reverse=True)


def point(study: Study, point: Point) -> PointFigures:
    """The diagnostics of one point."""
    found = study.results.sel(point.along)
    figures = (_of_realizations if study.manifest.blocks else _of_chains)(study, point)
    return PointFigures(
        label(study.named(point.along)), found.status.item(), found.advice.item(), *figures
    )


def _of_realizations(study: Study, point: Point) -> tuple[list[Image], list[Image]]:
    results = list(study.manifest.results)
    orders = [name for name in ("q2", "staggered_m2", "m2") if name in results]
    draws: dict[str, Any] = {"equilibration": plot.equilibration, "P(q)": plot.overlap_distribution}
    for name in results[0], *orders[:1]:
        draws[f"spread of {name}"] = partial(plot.spread, name=name)
    draws["spread of round trips"] = partial(plot.spread, name="round_trips")
    draws = {text: partial(draw, study, **point.along) for text, draw in draws.items()}
    return [x for text, draw in draws.items() for x in image(text, draw, 3.8, 2.8)], []


def _of_chains(study: Study, point: Point) -> tuple[list[Image], list[Image]]:
    known = study.model.observables_at(study.parameters(point.along))
    orders = [name for name in ORDER_OBSERVABLES if name in known]
    results = list(study.manifest.results)
    magnetizations = [n for n in ("staggered_magnetization", "abs_magnetization") if n in results]
    images = []
    for observable, result in [
        (known[0], results[0]),
        *zip(orders[:1], magnetizations, strict=False),
    ]:
        for draw, name in zip(
            (plot.traces, plot.running_means, plot.autocorrelation, plot.blocking),
            (observable, observable, observable, result),
            strict=True,
        ):
            text = f"{draw.__name__.replace('_', ' ')} of {name}"
            images += image(text, partial(draw, study, name, **point.along), 3.8, 2.8)
    configurations = []
    for chain in study.chains(point):
        checkpoint = study.store.chain(chain).latest()
        if checkpoint and checkpoint.configuration.size > 1:
            draw = partial(
                plot.configuration, study, seed=chain.seed, start=chain.start, **point.along
            )
            configurations += image(f"last configuration of {chain}", draw, 1.8, 2)
    return images, configurations
