"""Figures of one disordered point. They are diagnostics, and are drawn whatever its status."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sweep.errors import InputError
from sweep.plot import grid, style
from sweep.plot.study import Shown, Study, opened
from sweep.store.arrays import ArrayResult
from sweep.study.disorder_arrays import DRIFT, IDENTITY, OVERLAP_DISTRIBUTION

_TESTED = ("energy", "specific_heat", "q2", "link_overlap", "m2")  # shown, if the model has them
_MOST_LINES, _MOST_BINS = 4, 40
_DODGE = 1.04  # moves each line's points aside, so that their bars can be told apart


def equilibration(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """Results in two earlier windows of time, less those of the last half, in their quoted errors.

    With Gaussian bonds it also shows how far the energy is from -c (1 - link overlap).
    """
    drift = _stored(study := opened(study), DRIFT, values, "equilibration tests")
    ax, names = style.axes(ax), list(drift.coordinates["result"])
    record = study.store.records.get((point := study.point(values)).key)
    assert record is not None
    units = np.where(record.error > 0, record.error, np.nan)[: len(names)]
    shown = [name for name in dict.fromkeys([*_TESTED, *names]) if name in names][:_MOST_LINES]
    lines = {
        n: np.array([drift.value, drift.error])[..., names.index(n)] / units[names.index(n)]
        for n in shown
    }
    if identity := study.stored(point).get(IDENTITY):
        lines["identity, in its own error"] = (
            np.array([identity.value, identity.error]) / identity.error[-1]
        )
    sweeps = np.array(drift.coordinates["sweep"])
    ax.axhline(0, **style.GUIDE)
    for k, (name, (y, errors)) in enumerate(lines.items()):
        ax.errorbar(sweeps * _DODGE**k, y, errors, label=style.plain(name), **style.JOINED)
    ax.set(xscale="log", xlabel="sweeps at the window's end", ylabel="drift, in quoted errors")
    ax.set_xticks(sweeps[sweeps > 0], [f"{n:,}" for n in sweeps if n])
    ax.set_xticks([], minor=True)
    style.legend(ax)
    return ax


def overlap_distribution(study: Shown, ax: Axes | None = None, **values: Any) -> Axes:
    """P(q), averaged over the realizations."""
    found = _stored(study := opened(study), OVERLAP_DISTRIBUTION, values, "distribution of q")
    q, ax = found.coordinates["q"], style.axes(ax)
    room = _room(study, study.point(values).along, len(q))
    density, errors = np.array([found.value, np.nan_to_num(found.error)])[:, room > 0]
    grid.band(ax, q[room > 0], density / room[room > 0], errors / room[room > 0], "#0072b2")
    ax.set(xlabel="overlap q", ylabel="P(q)", xlim=(-1, 1), ylim=0)
    return ax


def _room(study: Study, along: Mapping[str, Any], bins: int) -> Any:
    """How many of a lattice's possible values of q each bin holds, relative to an even share."""
    if not (lattice := study.lattice(along)):
        return np.ones(bins)
    step = 1 if study.parameters(along).disorder == "site-dilution" else 2
    possible = np.arange(0, 2 * lattice.sites + 1, step) * bins // (2 * lattice.sites)
    return np.bincount(np.minimum(possible, bins - 1)) * step * bins / (2 * lattice.sites)


def spread(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """A histogram of one result over the realizations, with its average."""
    name = (study := opened(study)).result_name(name)
    found, ax = _stored(study, name, values, f"{name} of single realizations"), style.axes(ax)
    finite = found.value[np.isfinite(found.value)]
    if not finite.size:
        raise InputError(f"no realization has a finite {name}")
    ax.hist(finite, min(_MOST_BINS, len(np.unique(finite))), color="#0072b2")
    ax.axvline(finite.mean(), label="average", **style.GUIDE)
    ax.set(xlabel=style.title(name, vars(found)), ylabel="realizations")
    style.legend(ax)
    return ax


def _stored(study: Study, name: str, values: Mapping[str, Any], what: str) -> ArrayResult:
    point = study.point(values)
    if not study.manifest.blocks or (found := study.stored(point).get(name)) is None:
        raise InputError(f"the store has no {what} at {point}")
    return found
