"""Datasets as tables of text, for the command and the report."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from sweep.text import with_error


def rows(dataset: xr.Dataset) -> pd.DataFrame:
    """One row for each point, with the coordinates as the first columns."""
    dims = max((variable.dims for variable in dataset.data_vars.values()), key=len)
    table = dataset.expand_dims("_").to_dataframe(["_", *dims]).reset_index()
    return table[
        [*dims, *(name for name in dataset.coords if name not in dims), *dataset.data_vars]
    ]


def with_errors(table: pd.DataFrame, names: Iterable[str]) -> dict[str, list[str]]:
    """Columns of `rows`, each with its error in brackets."""
    return {name: list(map(with_error, table[name], table[f"{name}_err"])) for name in names}


def readable(table: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """The `rows` of results as text: values with their errors, the longest τ, and the status."""
    names = [str(name) for name in table if f"{name}_tau_err" in table]
    taus = table[[f"{name}_tau" for name in names]].max(axis=1)
    longest = ["-" if np.isnan(tau) else f"{tau:.0f}" if tau > 10 else f"{tau:.2g}" for tau in taus]
    shown = table[list(axes)].map(
        lambda value: f"{value:.7g}" if isinstance(value, float) else str(value)
    )
    shown = pd.concat([shown, pd.DataFrame(with_errors(table, names), shown.index)], axis=1)
    shown["longest tau" if "tau" in shown else "tau"] = longest
    if "realizations" in table and "realizations" not in shown:
        shown["realizations"] = table.realizations
    elif "chains" not in shown:
        shown["chains"] = table.chains
    shown["status"] = table.status
    return shown.assign(reduced_with=table.reduced_with) if any(table.reduced_with) else shown


def critical_tables(found: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The dataset of `critical` as tables of text, by title. Those with no number are left out."""
    from sweep.analysis.critical_point import BY_SIZE, by_pair  # only this table needs the models
    from sweep.analysis.crossed import Crossed

    table, size, crossed = rows(found), found.attrs["size"], Crossed(found.attrs["of"])
    outer, pairs = list(found.beta_c.dims), table[table[f"next_{size}"] > 0]
    limits = table.drop_duplicates(outer) if outer else table[:1]
    parts = limits[["beta_c_stat", "beta_c_drift"]].map("{:.1e}".format)
    tables = {
        crossed.title: (pairs, [*outer, size, f"next_{size}"], by_pair(crossed)),
        "Peaks": (table, [*outer, size], BY_SIZE),
        "Critical point": (limits, outer, ["beta_c"]),
    }
    shown = {
        title: part[keys].assign(**with_errors(part, names))
        for title, (part, keys, names) in tables.items()
        if part[list(names)].notna().any(axis=None)
    }
    if "Critical point" in shown:
        shown["Critical point"][["statistical", "drift with size"]] = parts.to_numpy()
    return shown
