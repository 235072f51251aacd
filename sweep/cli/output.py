"""What the commands print. Functions named ``show_`` print, and return the exit status."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from sweep.analysis.table_forms import Column, Section, Table, strict_json
from sweep.status import QUOTABLE
from sweep.text import with_error

if TYPE_CHECKING:
    import xarray as xr

    from sweep.statistics.series import Analysis

Note = Callable[[str], None]

_ANALYSIS = ("mean", "err", "tau", "tau_err", "status", "advice", "discarded", "chains")
_FORMS = {"csv": Table.csv, "json": Table.json, "latex": Table.latex}


def show_results(
    results: "xr.Dataset",
    form: str = "text",
    columns: Sequence[str] | None = None,
    only: Collection[tuple[Any, ...]] | None = None,
) -> int:
    """Print the points that were asked for, and advice on those without an estimate."""
    from sweep.analysis.tables import results_table

    _show(table := results_table(results, columns, only), form)
    return 0 if table.rows.status.isin(QUOTABLE).all() else 3


def show_critical(found: "xr.Dataset", form: str) -> int:
    """Print the kind of transition, its infinite-size values, and what they rest on."""
    from sweep.analysis.critical_tables import critical_table

    _show(critical_table(found), form)
    is_settled = found.beta_c.notnull() | (found.transition == "none")
    return 0 if is_settled.all() else 3


def show_progress(store: str) -> None:
    """Print each point's progress, and who is running the study."""
    from sweep.analysis.opening import open_progress
    from sweep.analysis.table_columns import plain
    from sweep.analysis.tables import points, shown_axes
    from sweep.store.claim import holders
    from sweep.store.files import files_at

    table = points(progress := open_progress(store))
    counts = list(zip(table.done, table.asked, strict=True))
    columns = [
        *(plain(heading, table[name]) for heading, name in shown_axes(progress).items()),
        Column("sweeps", [f"{done:,} of {asked:,}" for done, asked in counts]),
        Column("progress", [f"{100 * done // max(asked, 1)}%" for done, asked in counts]),
        plain("status", table.status),
    ]
    sys.stdout.writelines(f"{line}\n" for line in Section("", columns).lines())
    running = ", ".join(holders(files_at(store)))
    finished = f"{(table.status != 'incomplete').sum():,} of {len(table):,} points are finished."
    note(
        f"Sweeps are summed over each point's {progress.attrs['summed_over']}. {finished} "
        + (f"The store is claimed by {running}." if running else "No run is going on.")
    )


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
        sys.stdout.write(strict_json(documents))
    return 0 if all(one.status in QUOTABLE for one in found.values()) else 3


def _show(table: Table, form: str) -> None:
    if form == "text":
        sys.stdout.writelines(f"{line}\n" for line in table.lines())
    else:
        sys.stdout.write(_FORMS[form](table))
    sys.stdout.flush()
    for text in table.notes:
        note(text)


def note(text: str) -> None:
    """Say something that is not a result."""
    sys.stdout.flush()
    print(text, file=sys.stderr)
