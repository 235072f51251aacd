"""Results as a table for people to read: `sweep.table`."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.critical_tables import critical_table
from sweep.analysis.opening import open_results
from sweep.analysis.table_columns import is_in_temperature, plain, rows, with_errors
from sweep.analysis.table_forms import Column, Section, Table
from sweep.errors import InputError, suggestion
from sweep.text import label, plain_value

_MOST_ADVICE = 12
_ROUND_TAU = 10  # sweeps; a longer τ is shown without decimals


def table(
    data: xr.Dataset | str | os.PathLike[str], columns: str | Sequence[str] | None = None
) -> Table:
    """Results as ``value(error)``: to print, to see in a notebook, or to put in a paper.

    The table also has the methods ``latex()``, ``csv()`` and ``json()``. It shows T in place of β
    if the grid was given in T.

    Parameters
    ----------
    data
        A store's path or URL; or a dataset from `run`, `open_results`, `reweight`, `derive`,
        `histogram` or `critical`, or any selection of one.
    columns
        The results to show, in this order, with nothing else but the axes. By default all are
        shown, with each point's τ and status.
    """
    if isinstance(data, str | os.PathLike):
        data = open_results(data)
    if not isinstance(data, xr.Dataset) or not data.data_vars:
        raise InputError(
            f"data: expected a store or a dataset of results, not {type(data).__name__}"
        )
    if "of" in data.attrs and "size" in data.attrs:
        if columns:
            raise InputError("columns: the tables of the critical point have fixed columns")
        return critical_table(data)
    return results_table(data, [columns] if isinstance(columns, str) else columns)


def results_table(
    results: xr.Dataset,
    columns: Sequence[str] | None = None,
    only: Collection[tuple[Any, ...]] | None = None,
) -> Table:
    """The points that were ever asked for, or `only` these, with advice on those that have any."""
    found = points(results)
    dims = [str(name) for name in found.columns if name in results.dims]
    if only is not None and dims:
        found = found[[point in only for point in found[dims].itertuples(index=False, name=None)]]
    names = [name for name in map(str, results) if f"{name}_err" in results]
    names = [name for name in names if not (name.endswith("_tau") and name[:-4] in names)]
    if not names:
        raise InputError("data: it has no result with its error; select NAME_err beside each NAME")
    for name in columns or ():
        if name not in names:
            raise InputError(f"no result is named '{name}'; {suggestion(name, names)}")
    unwanted = set(names) - set(columns or names)
    ends = "", "_err", "_tau", "_tau_err"
    found = found.drop(columns=[name + end for name in unwanted for end in ends], errors="ignore")
    axes = shown_axes(results)
    layout = partial(_layout, axes=axes, names=columns or names, is_bare=bool(columns))
    about = shown_axes(results[["advice"]]) if "advice" in results else {}
    return Table(found, layout, _advice(found, about))


def points(dataset: xr.Dataset) -> pd.DataFrame:
    """The `rows` of the points that were asked for; by rising T if the grid was given in T."""
    if is_in_temperature(dataset) and "beta" in dataset.dims:
        dataset = dataset.sortby("beta", ascending=False)
    found = rows(dataset)
    if along_bins := _along_bins(dataset):  # leave out the padding, but keep a row for each point
        found = found[found[along_bins[0]].notna() | (found["bin"] == 0)]
    return found[found.status != "not_requested"] if "status" in found else found


def shown_axes(dataset: xr.Dataset) -> dict[str, str]:
    """The heading of each axis, and its column of the `rows`."""
    dims = max((variable.dims for variable in dataset.data_vars.values()), key=len)
    chosen = [name for name, coordinate in dataset.coords.items() if not coordinate.dims]
    names = [str(name) for name in (*dims, *chosen) if name != "temperature"]
    if along_bins := _along_bins(dataset):
        names = [name for name in names if name != "bin"] + along_bins
    if is_in_temperature(dataset) and "temperature" in dataset.coords:
        heading = "temperature" if "T" in dataset else "T"
        return dict((heading, "temperature") if name == "beta" else (name, name) for name in names)
    return {name: name for name in names}


def _along_bins(dataset: xr.Dataset) -> list[str]:
    """The coordinates of a histogram's bins: their centres and widths."""
    return [str(n) for n, along in dataset.coords.items() if "bin" in along.dims and n != "bin"]


def _layout(
    found: pd.DataFrame, axes: dict[str, str], names: Sequence[str], is_bare: bool
) -> list[Section]:
    columns = [plain(heading, found[name]) for heading, name in axes.items()]
    columns += [with_errors(name, found[name], found[f"{name}_err"]) for name in names]
    if not is_bare:
        columns += _about_points(found, names, taken=[*axes, *names])
    if "reduced_with" in found and any(found.reduced_with):
        columns.append(plain("reduced_with", found.reduced_with))
    return [Section("", columns)]


def _about_points(found: pd.DataFrame, names: Sequence[str], taken: Sequence[str]) -> list[Column]:
    """The longest τ, what was averaged over, and the status. A model may have `taken` a name."""
    columns = []
    if taus := [f"{name}_tau" for name in names if f"{name}_tau" in found]:
        longest = list(map(_rough, found[taus].max(axis=1)))
        columns.append(Column("longest tau" if "tau" in taken else "tau", longest))
    counts = [name for name in ("realizations", "chains") if name in found and name not in taken]
    return columns + [plain(name, found[name]) for name in (*counts[:1], "status") if name in found]


def _rough(tau: float) -> str:
    return "-" if np.isnan(tau) else f"{tau:.0f}" if tau > _ROUND_TAU else f"{tau:.2g}"


def _advice(found: pd.DataFrame, axes: dict[str, str]) -> list[str]:
    if "advice" not in found:
        return []
    advised, notes = found[found.advice != ""], []
    for row in advised[:_MOST_ADVICE].to_dict("records"):
        point = label({heading: plain_value(row[name]) for heading, name in axes.items()})
        status = f"{row['status']}. " if "status" in row else ""
        notes.append(f"{point}: {status}{row['advice']}")
    if len(advised) > _MOST_ADVICE:
        notes.append(f"... and {len(advised) - _MOST_ADVICE:,} more, in `sweep results --csv`.")
    return notes
