"""Choosing a report's figures of the whole study, and of slices of its grid."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from sweep import plot
from sweep.analysis.crossed import Crossed
from sweep.plot import Study
from sweep.plot.grid import Strand, abscissa, strands
from sweep.plot.images import Image, evenly, image, images_at
from sweep.plot.limits import is_located
from sweep.status import QUOTABLE
from sweep.study.ladder_results import FLOW_NAMES

_MOST_SLICES = 4
_MOST_RESULTS = 12
_MOST_ARRAY_POINTS = 3
_MOST_CURVES = 5
_BINS = 30  # of a histogram; with more, the levels of a small lattice make it ragged
ORDER_OBSERVABLES = ("staggered_abs_m", "abs_m")


def status_map(study: Study) -> list[Image]:
    """The status of every point."""
    x = abscissa(study.axes)
    rows = study.manifest.cells // len(study.axes[x]) if x else 1
    return image("status of each point", partial(plot.status, study), 10, 1 + 0.25 * min(rows, 16))


def cells(study: Study) -> list[Image]:
    """The cell of a built-in magnet, or of each that the grid has."""
    choices: list[dict[str, Any]] = [{"lattice": name} for name in study.axes.get("lattice", ())]
    draws = (partial(plot.cell, study, **at) for at in choices or [{}])
    return [x for draw in draws for x in image("the cell and its bonds", draw, 5, 3.2)]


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
    for point in evenly(sorted(points, key=lambda x: list(x.along.values())), _MOST_ARRAY_POINTS):
        draws: dict[str, Any] = {
            name: partial(plot.array, name=name)
            for name in study.array_names(point)[:_MOST_RESULTS]
        }
        if study.lattice(point.along):
            draws = {"correlation": plot.correlation, "structure_factor": plot.structure_factor}
        for name, draw in draws.items():
            images += image(f"{name} at {point}", partial(draw, study, **point.along), 5, 3.6)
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
    return [dict(zip(outer, values, strict=True)) for values in evenly(asked, _MOST_SLICES)]


def results(study: Study, at: dict[str, Any]) -> list[Image]:
    """Every result, and τ_int, in one slice."""
    names = [n for n in study.manifest.results if study.results[n].sel(at).notnull().any()]
    names = [name for name in names if not (study.manifest.swap_every and name in FLOW_NAMES)]
    figures: dict[str, Any] = {
        name: partial(plot.result, study, name) for name in names[:_MOST_RESULTS]
    }
    taus = {name: study.results[f"{name}_tau"].sel(at).fillna(0).max().item() for name in names}
    if taus and not study.manifest.blocks:
        figures["autocorrelation time"] = partial(plot.tau, study, max(taus, key=taus.__getitem__))
    return images_at(figures, at)


def transition(study: Study, at: dict[str, Any]) -> list[Image]:
    """The fit, what it gives, and the crossings and collapses, in one slice."""
    if study.critical is None:
        return []
    crossed = Crossed.in_dataset(study.critical.attrs)
    figures = {crossed.title: partial(plot.crossings, study), "the fit": partial(plot.fit, study)}
    for name in "beta_c", "nu", "gamma_over_nu", "latent_heat":
        figures[f"extrapolation of {name}"] = partial(plot.extrapolation, study, name)
    for name in crossed.of, "susceptibility":
        figures[f"scaling collapse of {name}"] = partial(plot.collapse, study, name)
    return images_at(figures, at)


def histograms(study: Study, at: dict[str, Any]) -> list[Image]:
    """The energy and the order parameter in one slice: at the transition, or else at a few runs."""
    if study.manifest.blocks:
        return []
    axes, size = study.chosen(at), study.manifest.size
    lines = strands(study, axes, x := abscissa(axes))
    known = study.model.observables_at(study.parameters({n: v[0] for n, v in axes.items()}))
    if is_located(study, at):
        chosen = at | {size: evenly(axes[size], _MOST_CURVES)}
    else:  # the last line that has sound points, which is that of the largest size
        sound = ((line, _sound(study, line, x)) for line in reversed(lines))
        line, along = next((one for one in sound if one[1]), (lines[-1], lines[-1].along))
        chosen = line.at | ({x: evenly(along, _MOST_CURVES)} if x else {})
    names = [known[0], *[name for name in ORDER_OBSERVABLES if name in known][:1]]
    return images_at(
        {f"histogram of {n}": partial(plot.histogram, study, n, bins=_BINS) for n in names}, chosen
    )


def _sound(study: Study, line: Strand, x: str | None) -> list[Any]:
    statuses = study.results.status.sel(line.at | ({x: line.along} if x else {}))
    return list(itertools.compress(line.along, np.atleast_1d(statuses == "ok")))


def ladders(study: Study, at: dict[str, Any]) -> list[Image]:
    """How the walkers of tempering moved, in one slice."""
    draws = {"swap rates": plot.swap_rates, "flow of the walkers": plot.flow}
    return images_at({text: partial(draw, study) for text, draw in draws.items()}, at)
