"""Results as text, CSV and JSON. Functions named ``show_`` print, and return the exit status."""

import itertools
import json
import math
import sys
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from sweep.status import QUOTABLE
from sweep.text import label, with_error

if TYPE_CHECKING:
    import xarray as xr

    from sweep.statistics.series import Analysis

Note = Callable[[str], None]

_MOST_ADVICE = 12
_ANALYSIS = ("mean", "err", "tau", "tau_err", "status", "advice", "discarded", "chains")


def show_results(
    results: "xr.Dataset", form: str = "table", only: Collection[tuple[Any, ...]] | None = None
) -> int:
    """Print the points that were asked for, and advice on those without an estimate."""
    from sweep.analysis.tables import readable, rows

    axes, table = list(map(str, results.status.dims)), rows(results)
    table = table[table.status != "not_requested"]
    if only is not None and axes:
        table = table[[point in only for point in table[axes].itertuples(index=False, name=None)]]
    if form == "csv":
        table.map(_as_text_in_a_spreadsheet).to_csv(sys.stdout, index=False)
    elif form == "json":
        _print_json(table.to_dict("records"))
    else:
        _print(readable(table, axes))
    advised = table[table.advice != ""].to_dict("records")
    for row in advised[:_MOST_ADVICE]:
        note(f"{label({name: row[name] for name in axes})}: {row['status']}. {row['advice']}")
    if len(advised) > _MOST_ADVICE:
        note(f"... and {len(advised) - _MOST_ADVICE:,} more, in `sweep results --csv`.")
    return 0 if table.status.isin(QUOTABLE).all() else 3


def show_progress(store: str) -> None:
    """Print each point's progress, and who is running the study."""
    from sweep.analysis.opening import open_progress
    from sweep.analysis.tables import rows
    from sweep.store.claim import holders
    from sweep.store.files import files_at

    progress = open_progress(store)
    table = rows(progress).query("status != 'not_requested'")
    shown = table[list(progress.status.dims)].astype(str)
    shown["sweeps"] = [
        f"{done:,} of {asked:,}" for done, asked in zip(table.done, table.asked, strict=True)
    ]
    shown["progress"] = [
        f"{int(100 * done / max(asked, 1))}%"
        for done, asked in zip(table.done, table.asked, strict=True)
    ]
    _print(shown.assign(status=table.status))
    running = ", ".join(holders(files_at(store)))
    finished = f"{(table.status != 'incomplete').sum():,} of {len(table):,} points are finished."
    note(
        f"Sweeps are summed over each point's {progress.attrs['summed_over']}. {finished} "
        + (f"The store is claimed by {running}." if running else "No run is going on.")
    )


def show_critical(found: "xr.Dataset", as_json: bool) -> int:
    """Print the crossings, the peaks and β_c."""
    from sweep.analysis.tables import critical_tables, rows

    if as_json:
        _print_json(
            rows(found).assign(reduced_with=found.attrs.get("reduced_with", "")).to_dict("records")
        )
    else:
        for title, table in critical_tables(found).items():
            print(title)
            _print(table)
            print()
    if chosen := found.attrs.get("reduced_with"):
        note(f"These come from points that were reduced with {chosen}.")
    for advice in filter(None, [*found.advice.values.flat, *found.beta_c_advice.values.flat]):
        note(advice)
    return 3 if any(found.advice.values.flat) else 0


def show_analyses(found: Mapping[str, "Analysis"], as_json: bool) -> int:
    """Print each series' estimate, its blocking table and the cost of measuring less often."""
    documents = []
    for name, one in found.items():
        blocking = one.blocking.to_dataframe().reset_index()[
            ["level", "bin_size", "bins", "plain", "improved", "plain_err", "improved_err"]
        ]
        thinning = one.thinning.to_dataframe().reset_index() if one.err > 0 else pd.DataFrame()
        if as_json:
            fields = {key: getattr(one, key) for key in _ANALYSIS}
            tables = {"blocking": blocking, "thinning": thinning}
            documents.append(
                {"name": name} | fields | {k: t.to_dict("records") for k, t in tables.items()}
            )
            continue
        mean, tau = with_error(one.mean, one.err), with_error(one.tau, one.tau_err)
        cut = f"discarded {one.discarded:,}" + f" of each of {one.chains} chains" * (one.chains > 1)
        print(f"{name}: mean {mean}, tau_int {tau}, {cut}, {one.status}")
        if one.advice:
            note(f"{name}: {one.advice}")
        for title, table in {
            "Blocking: n * error^2, and the error": blocking,
            "Measuring less often": thinning,
        }.items():
            if len(table) and one.status != "constant":
                print(f"\n{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}")
        print()
    if as_json:
        _print_json(documents)
    return 0 if all(one.status in QUOTABLE for one in found.values()) else 3


def _print(table: pd.DataFrame) -> None:
    """Line by line: for a large table, `to_string` takes hundreds of megabytes."""
    widths = [1 + max(map(len, map(format, [name, *table[name]]))) for name in table]
    for row in itertools.chain([tuple(table)], table.itertuples(index=False, name=None)):
        print(*(format(cell).rjust(width) for cell, width in zip(row, widths, strict=True)))
    sys.stdout.flush()


def note(text: str) -> None:
    """Say something that is not a result."""
    sys.stdout.flush()
    print(text, file=sys.stderr)


def _print_json(content: Any) -> None:
    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [finite(entry) for entry in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(finite(content), indent=1))


def _as_text_in_a_spreadsheet(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
