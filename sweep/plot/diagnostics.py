"""Figures of one point's chains. They show its first eight chains."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sweep.errors import InputError, suggestion
from sweep.plot import style
from sweep.plot.crystal import draw_spins
from sweep.plot.study import Shown, Study, opened
from sweep.statistics import blocking as estimators
from sweep.statistics.binning import MOST_BINS, halve
from sweep.status import QUOTABLE
from sweep.store.identities import ChainName, Point

_MOST_POINTS = 512
_MOST_PIXELS = 512
_TRACE_REACH = 2  # times the range of the late values: enough to show how a transient ends
_TRACE_MARGIN = 0.05  # of the height, as matplotlib leaves by itself


def traces(
    study: Shown, observable: str | None = None, ax: Axes | None = None, **values: Any
) -> Axes:
    """The chains against time, with the cut: their beginning if the point is sound, else all."""
    study, point, row, name = _observable(study, observable, values)
    ax, cut = style.axes(ax), _cut(study, point)
    end = max(5 * cut, 100) if study.store.status(point.key) in QUOTABLE else None
    late = []
    for chain, binned in study.binned(point, 0, end).items():
        factor = 2 ** (binned.bins.shape[1] // _MOST_POINTS).bit_length()
        means, size = halve(binned.bins[row], factor), binned.size * factor
        times = point.every * (size * np.arange(len(means)) + (size + 1) / 2)
        ax.plot(times, means, linewidth=0.6, alpha=0.7, **_line(study, chain))
        late += list(means[len(means) // 2 :])
    if cut:
        ax.axvline(cut * point.every, label="cut", zorder=3, **style.GUIDE)
    _zoom(ax, np.extract(np.isfinite(late), late))
    ax.set(xlabel="sweeps", ylabel=name + f", means of {size:,}" * (size > 1))
    ax.locator_params(axis="x", nbins=5)
    style.legend_above(ax)
    return ax


def _zoom(ax: Axes, late: Any) -> None:
    """Keep near the late values: a hot gas starts at energies that would flatten all the rest."""
    if late.size and (reach := _TRACE_REACH * np.ptp(late)):
        low, high = np.clip(ax.dataLim.intervaly, late.min() - reach, late.max() + reach)
        margin = _TRACE_MARGIN * (high - low)
        ax.set_ylim(low - margin, high + margin)


def running_means(
    study: Shown, observable: str | None = None, ax: Axes | None = None, **values: Any
) -> Axes:
    """Each chain's mean so far, from the cut on."""
    study, point, row, name = _observable(study, observable, values)
    ax = style.axes(ax)
    for chain, binned in study.binned(point, _cut(study, point), None).items():
        bins = binned.bins[row]
        counts = np.unique(np.geomspace(len(bins) / 300 + 1, len(bins), _MOST_POINTS).astype(int))
        times = point.every * binned.size * counts
        ax.plot(times, bins.cumsum()[counts - 1] / counts, linewidth=0.8, **_line(study, chain))
    ax.set(xscale="log", xlabel="sweeps after the cut", ylabel=f"running mean of {name}")
    style.legend(ax)
    return ax


def autocorrelation(
    study: Shown, observable: str | None = None, ax: Axes | None = None, **values: Any
) -> Axes:
    """The autocorrelation function after the cut, about the mean of all chains."""
    study, point, row, name = _observable(study, observable, values)
    ax, cut, record = style.axes(ax), _cut(study, point), study.store.records.get(point.key)
    tau = float(np.nanmax(record.tau, initial=0)) / point.every if record else 1e4
    chains = study.binned(point, cut, cut + MOST_BINS * max(int(tau / 16), 1)).values()
    size = max(chain.size for chain in chains)
    bins = estimators.Bins.of([halve(c.bins[row : row + 1], size // c.size) for c in chains])
    rho = estimators.autocorrelation(bins)[0, : max(int(8 * tau / size), 12)]
    ax.axhline(0, **style.GUIDE)
    ax.plot(
        point.every * size * np.arange(len(rho)), rho, ".-" if len(rho) < 50 else "-", color="0.1"
    )
    ax.set(xlabel="lag in sweeps", ylabel=f"autocorrelation of {name}")
    ax.locator_params(axis="x", nbins=5)
    return ax


def blocking(study: Shown, name: str | None = None, ax: Axes | None = None, **values: Any) -> Axes:
    """A result's error by the plain and the improved estimator, against the length of the bins."""
    study = opened(study)
    point, name = study.point(values), study.result_name(name)
    record = study.store.records.get(point.key)
    if not record or name not in record.names or not record.blocking.size:
        raise InputError(f"there is no blocking table of {name} at {point}")
    ax, row = style.axes(ax), record.names.index(name)
    samples = sum(record.lengths[chain] - _cut(study, point) for chain in record.used)
    sizes = 2.0 ** np.arange(record.blocking.shape[2])
    for kind, table, pairs in zip(("plain", "improved"), record.blocking[row], (1, 3), strict=True):
        errors = np.sqrt(table / samples)
        noise = errors * np.sqrt(pairs * sizes / samples / 2)
        ax.errorbar(point.every * sizes, errors, noise, label=kind, **style.JOINED)
    if record.status == "ok" and record.quotes(name):
        ax.axhline(record.error[row], label="quoted", **style.GUIDE)
    ax.set(xscale="log", xlabel="sweeps in a bin", ylabel=f"error of {style.plain(name)}", ylim=0)
    ax.ticklabel_format(axis="y", scilimits=(-2, 3))
    style.legend(ax)
    return ax


def configuration(
    study: Shown,
    ax: Axes | None = None,
    seed: int | None = None,
    start: str | None = None,
    **values: Any,
) -> Axes:
    """A chain's last configuration: a plane of a lattice, or particles seen from above."""
    study = opened(study)
    point = study.point(values)
    study.store.require_series("configurations")
    names = study.store.chains(point)
    name = next((n for n in names if seed in (None, n.seed) and start in (None, n.start)), None)
    if name is None or not (checkpoint := study.store.chain(name).latest()):
        raise InputError(f"there is no such chain at {point}")
    state, ax = np.real(checkpoint.configuration), style.axes(ax)
    vectors = state.dtype.kind == "f" and state.ndim > 1 and state.shape[-1] in (2, 3)
    if vectors and not np.allclose(np.linalg.norm(state, axis=-1), 1):
        x, y = state.reshape(-1, state.shape[-1])[:20_000, :2].T
        ax.scatter(x, y, s=min(30, 4000 / len(x)), linewidths=0, color="#0072b2")
        ax.set_box_aspect(1)
    else:
        shown, colours = _coloured(state, vectors)
        if lattice := study.lattice(point.along):
            draw_spins(ax, lattice, shown, **colours)
        else:
            ax.imshow(_plane(shown), interpolation="nearest", **colours)
    ax.set(xticks=[], yticks=[])
    ax.set_title(style.plain(f"{name.start}, seed {name.seed}"), fontsize="small")
    return ax


def _coloured(state: Any, vectors: bool) -> tuple[Any, dict[str, Any]]:
    """A number for each site, and its colour scale. A vector shows its angle in the plane."""
    if vectors:
        angles = np.arctan2(state[..., 1], state[..., 0])
        return angles, {"cmap": "twilight", "vmin": -np.pi, "vmax": np.pi}
    low, high = (-1, 1) if np.isin(state, (-1, 1)).all() else (None, None)
    return state, {"cmap": "cividis", "vmin": low, "vmax": high}


def _plane(values: Any) -> Any:
    """A picture of at most `_MOST_PIXELS` a side. A chain is drawn as a strip."""
    if values.ndim < 2:
        return np.tile(values.ravel()[:_MOST_PIXELS], (min(values.size, _MOST_PIXELS) // 4 + 1, 1))
    plane = values[(slice(None), slice(None), *[0] * (values.ndim - 2))]
    stride = -(-max(plane.shape) // _MOST_PIXELS) | 1  # odd, to see both sublattices
    return plane[::stride, ::stride]


def _observable(
    study: Shown, name: str | None, values: Mapping[str, Any]
) -> tuple[Study, Point, int, str]:
    """The study, the point, and the observable's row and label."""
    study = opened(study)
    known = study.model.observables_at(study.parameters((point := study.point(values)).along))
    if (name := name or known[0]) not in known:
        raise InputError(f"no observable is named '{name}'; {suggestion(name, known)}")
    return study, point, known.index(name), study.observable_label(name)


def _cut(study: Study, point: Point) -> int:
    record = study.store.records.get(point.key)
    return record.discarded // point.every if record else 0


def _line(study: Study, chain: ChainName) -> dict[str, Any]:
    colour = style.start_colour(chain.start, study.manifest.starts)
    return {"color": colour, "label": style.plain(chain.start)}
