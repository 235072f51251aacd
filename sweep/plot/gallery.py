"""Choosing a report's figures, and turning them into images."""

import base64
import contextlib
import io
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.figure import Figure

from sweep import plot
from sweep.analysis.crossed import Crossed
from sweep.errors import InputError
from sweep.plot import Study
from sweep.plot.grid import abscissa
from sweep.plot.scaling import has_crossing
from sweep.status import QUOTABLE
from sweep.store.identities import Point
from sweep.study.ladder_results import FLOW_NAMES
from sweep.text import label

T = TypeVar("T")

_MOST_SLICES = 4
_MOST_RESULTS = 12
_MOST_POINTS = 6
_MOST_ARRAY_POINTS = 3


class Image(NamedTuple):
    description: str
    png: str  # in base 64


class PointFigures(NamedTuple):
    name: str
    status: str
    advice: str
    images: list[Image]
    configurations: list[Image]


def status_map(study: Study) -> list[Image]:
    """The status of every point."""
    x = abscissa(study.axes)
    rows = study.manifest.cells // len(study.axes[x]) if x else 1
    return _image("status of each point", partial(plot.status, study), 10, 1 + 0.25 * min(rows, 16))


def cells(study: Study) -> list[Image]:
    """The cell of a built-in magnet, or of each that the grid has."""
    choices: list[dict[str, Any]] = [{"lattice": name} for name in study.axes.get("lattice", ())]
    draws = (partial(plot.cell, study, **at) for at in choices or [{}])
    return [x for draw in draws for x in _image("the cell and its bonds", draw, 5, 3.2)]


def arrays(study: Study) -> list[Image]:
    """The array-valued results at a few sound points of the largest size that has any."""
    if study.manifest.blocks:
        return []
    finished = (key for key, record in study.store.finished() if record.arrays is not None)
    points = [study.manifest.point(key) for key in finished if study.store.status(key) in QUOTABLE]
    points = [
        point for point in points if not study.manifest.swap_every or study.array_names(point)
    ]
    size = study.manifest.size
    largest = max((point.along.get(size, 0) for point in points), default=0)
    points = [point for point in points if point.along.get(size, 0) == largest]
    images = []
    for point in _spread(sorted(points, key=lambda x: list(x.along.values())), _MOST_ARRAY_POINTS):
        draws: dict[str, Any] = {
            name: partial(plot.array, name=name)
            for name in study.array_names(point)[:_MOST_RESULTS]
        }
        if study.lattice(point.along):
            draws = {"correlation": plot.correlation, "structure_factor": plot.structure_factor}
        for name, draw in draws.items():
            images += _image(f"{name} at {point}", partial(draw, study, **point.along), 5, 3.6)
    return images


def slices(study: Study) -> list[dict[str, Any]]:
    """Values of the axes that one figure has no room for: all, or an even selection."""
    x = abscissa(study.axes)
    rest = [name for name, values in study.axes.items() if name != x and len(values) > 1]
    outer = [
        name
        for name in rest
        if name != (study.manifest.size if study.manifest.size in rest else rest[0])
    ]
    points = (study.manifest.point(key).along for key in study.manifest.requested)
    asked = sorted({tuple(along[name] for name in outer) for along in points})
    return [dict(zip(outer, values, strict=True)) for values in _spread(asked, _MOST_SLICES)]


def results(study: Study, at: dict[str, Any]) -> list[Image]:
    """Every result, τ_int and the critical point, in one slice."""
    names = [n for n in study.manifest.results if study.results[n].sel(at).notnull().any()]
    names = [name for name in names if not (study.manifest.swap_every and name in FLOW_NAMES)]
    figures: dict[str, Any] = {
        name: partial(plot.result, study, name) for name in names[:_MOST_RESULTS]
    }
    taus = {name: study.results[f"{name}_tau"].sel(at).fillna(0).max().item() for name in names}
    if taus and not study.manifest.blocks:
        figures["autocorrelation time"] = partial(plot.tau, study, max(taus, key=taus.__getitem__))
    if study.critical is not None and has_crossing(study, at):
        crossed = Crossed(study.critical.attrs["of"])
        figures[crossed.title] = partial(plot.crossings, study)
        for name in crossed.of, "susceptibility":
            figures[f"scaling collapse of {name}"] = partial(plot.collapse, study, name)
    return [x for text, draw in figures.items() for x in _image(text, partial(draw, **at), 5, 3.6)]


def ladders(study: Study, at: dict[str, Any]) -> list[Image]:
    """How the walkers of tempering moved, in one slice."""
    draws = {"swap rates": plot.swap_rates, "flow of the walkers": plot.flow}
    return [x for text, f in draws.items() for x in _image(text, partial(f, study, **at), 5, 3.6)]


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
    turns = itertools.zip_longest(*(_spread(points, _MOST_POINTS) for points in by_status.values()))
    flagged = [point for turn in turns for point in turn if point][: _MOST_POINTS - bool(sound)]
    return [*flagged, *_spread(sound, min(3, _MOST_POINTS - len(flagged)))]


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
    return [x for text, draw in draws.items() for x in _image(text, draw, 3.8, 2.8)], []


def _of_chains(study: Study, point: Point) -> tuple[list[Image], list[Image]]:
    known = study.model.observables_at(study.parameters(point.along))
    orders = [name for name in ("staggered_abs_m", "abs_m") if name in known]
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
            images += _image(text, partial(draw, study, name, **point.along), 3.8, 2.8)
    configurations = []
    for chain in study.chains(point):
        checkpoint = study.store.chain(chain).latest()
        if checkpoint and checkpoint.configuration.size > 1:
            draw = partial(
                plot.configuration, study, seed=chain.seed, start=chain.start, **point.along
            )
            configurations += _image(f"last configuration of {chain}", draw, 1.8, 2)
    return images, configurations


def _spread(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced from the first to the last."""
    return [items[round(k)] for k in np.linspace(0, len(items) - 1, min(most, len(items)))]


def _image(description: str, draw: Callable[..., Any], width: float, height: float) -> list[Image]:
    """One image, or none where there is nothing to show."""
    figure, content = Figure((width, height), layout="constrained"), io.BytesIO()
    with contextlib.suppress(InputError):
        draw(ax=figure.subplots())
        figure.savefig(content, format="png", dpi=130)
        return [Image(description, base64.b64encode(content.getvalue()).decode())]
    return []
