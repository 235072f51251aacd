"""A dataset as rows, and those rows as columns of text."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from sweep.analysis.table_forms import Column
from sweep.text import plain_value, with_error


def rows(dataset: xr.Dataset) -> pd.DataFrame:
    """One row for each point, with the coordinates as the first columns."""
    dims = max((variable.dims for variable in dataset.data_vars.values()), key=len)
    table = dataset.expand_dims("_").to_dataframe(["_", *dims]).reset_index()
    return table[
        [*dims, *(name for name in dataset.coords if name not in dims), *dataset.data_vars]
    ]


def is_in_temperature(dataset: xr.Dataset) -> bool:
    """Whether the study's grid was given in T."""
    return dataset.attrs.get("given_in") == "T"


def plain(heading: str, values: Iterable[Any]) -> Column:
    """A column of words, or of numbers that have no error."""
    values = list(values)
    is_numeric = not any(isinstance(value, str | bool) for value in values)
    return Column(heading, list(map(plain_value, values)), is_numeric)


def with_errors(heading: str, values: Iterable[float], errors: Iterable[float]) -> Column:
    """A column of ``value(error)``."""
    return Column(heading, list(map(with_error, values, errors)))
