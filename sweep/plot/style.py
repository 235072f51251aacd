"""Axes, colours and labels."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

STATUS_COLOURS = {
    "ok": "#4c9f70",
    "constant": "#56b4e9",
    "too_short": "#f0c24b",
    "chains_disagree": "#d55e00",
    "starts_disagree": "#8e2f6e",
    "bottleneck": "#3b3b8f",
    "incomplete": "#9a9a9a",
}
POINTS: dict[str, Any] = {"fmt": "o", "markersize": 3, "linewidth": 1, "capsize": 1.5}
JOINED: dict[str, Any] = POINTS | {"fmt": "o-"}
EFFECTIVE: dict[str, Any] = POINTS | {"color": "black", "markerfacecolor": "white", "markersize": 4}
FITTED: dict[str, Any] = POINTS | {"fmt": "s", "color": "#0072b2", "markersize": 4}
GUIDE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 0.8}

_LEGEND: dict[str, Any] = {"framealpha": 0.7, "edgecolor": "none", "fontsize": "small"}
_LEGEND_STRIP = 0.15  # of the height: one row, even in the report's small panels
_LEGEND_COLUMNS = 4
_MOST_ENTRIES = 14
_MOST_SIZE_TICKS = 8


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def shades(count: int) -> Any:
    """Colours for values in order, which also keep that order in grey."""
    return matplotlib.colormaps["viridis"](np.linspace(0, 0.85, count))


def start_colour(start: str, starts: list[str]) -> str:
    """Blue for cold and red for hot."""
    return {"cold": "#0072b2", "hot": "#d55e00"}.get(start, f"C{2 + starts.index(start) % 8}")


def plain(text: Any) -> str:
    """Text that matplotlib does not take for a formula."""
    return str(text).replace("$", r"\$")


def title(name: str, labels: Mapping[Any, Any]) -> str:
    """An axis label, from a long name and units."""
    units = labels.get("units", "")
    shown = f" [{units}]" if units not in ("", "1", "energy", "1/energy") else ""
    text = plain(textwrap.fill(f"{labels.get('long_name') or name}{shown}", 38))
    return text.replace("[k_B]", "[$k_B$]")


def entry(values: Mapping[str, Any]) -> str:
    """A line's name in a legend."""
    return plain(", ".join(f"{'β' if n == 'beta' else n} = {v}" for n, v in values.items()))


def logarithmic_sizes(ax: Axes, sizes: Sequence[Any]) -> None:
    """A logarithmic abscissa, with ticks at the sizes."""
    ax.set_xscale("log")
    ticks = sizes[:: -(-len(sizes) // _MOST_SIZE_TICKS) or 1]
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)


def small_print(ax: Axes, attributes: Mapping[Any, Any]) -> None:
    """Say so on a figure of results that were reduced with other options than the run's."""
    if choice := attributes.get("reduced_with"):
        text = plain(f"reduced with {choice}")
        ax.annotate(
            text, (1, 0), (0, -32), "axes fraction", "offset points", size=6, ha="right", va="top"
        )


def legend(ax: Axes, **placement: Any) -> None:
    """Each label once; of very many, an even selection."""
    handles, labels = ax.get_legend_handles_labels()
    entries = list(dict(zip(labels, handles, strict=True)).items())
    if entries := entries[:: -(-len(entries) // _MOST_ENTRIES) or 1]:
        ax.legend([h for _, h in entries], [x for x, _ in entries], **_LEGEND, **placement)


def legend_above(ax: Axes) -> None:
    """A legend in a strip of its own, for data that leave no corner free."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + _LEGEND_STRIP * (high - low))
    legend(ax, loc="upper right", ncols=_LEGEND_COLUMNS, columnspacing=1, handlelength=1.5)
