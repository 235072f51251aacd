"""The dataset of `critical` as tables: the kind of transition, the answer, and what it rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from sweep.analysis.table_columns import is_in_temperature, plain, rows, with_errors
from sweep.analysis.table_forms import Column, Section, Table
from sweep.text import label, plain_value

#: What a reader is told for each value of `transition`.
KINDS = {
    "continuous": "continuous",
    "first_order": "first order",
    "bkt": "BKT",
    "none": "none",
    "undecided": "undecided",
}
_PEAKS = ("susceptibility_peak", "specific_heat_peak")


def critical_table(found: xr.Dataset) -> Table:
    """A row for each size. The infinite-size values come first, and are the same in each row."""
    from sweep.analysis.crossed import Crossed  # here, so that plain results need not load models

    size, crossed = found.attrs["size"], Crossed.in_dataset(found.attrs)
    limits_first = sorted(found.data_vars, key=lambda name: size in found[name].dims)
    table = rows(found[limits_first]).assign(reduced_with=found.attrs.get("reduced_with", ""))
    outer = [str(name) for name in found.coords if name not in (size, f"next_{size}")]
    layout = _Layout(outer, size, crossed.variable, crossed.long_name, is_in_temperature(found))
    return Table(table, layout, _advice(table, outer))


@dataclass(frozen=True)
class _Layout:
    """Turns the rows into sections. Rows, columns and sections without a number are left out."""

    outer: list[str]  # the axes other than β and the size
    size: str
    ratio: str  # the variable of the quantity that crosses, ...
    long_name: str  # ... and its name for a reader
    in_temperature: bool

    def __call__(self, table: pd.DataFrame) -> list[Section]:
        limits = table.drop_duplicates(self.outer) if self.outer else table[:1]
        sections = [
            self._infinite_size(limits),
            self._by_smallest_size(table),
            self._equal_weights(table),
            self._pairs(table),
            self._peaks(table),
        ]
        return self._kind(limits) + [section for section in sections if section.columns]

    def _kind(self, limits: pd.DataFrame) -> list[Section]:
        if "transition" not in limits:
            return []
        if not self.outer:
            return [Section(f"Transition: {KINDS[limits.transition.item()]}")]
        kinds = plain("transition", limits.transition.map(KINDS))
        return [Section("Transition", [*(plain(name, limits[name]) for name in self.outer), kinds])]

    def _infinite_size(self, limits: pd.DataFrame) -> Section:
        places = ["T_c", "beta_c"] if self.in_temperature else ["beta_c", "T_c"]
        names = [*places, "nu_c", "gamma_over_nu_c", "latent_heat"]
        names += [f"{ratio}_c" for ratio in (self.ratio, "binder", "q_binder")]
        limits, values = self._values(limits, {name: name for name in names})
        if not values:
            return Section("")
        is_critical = limits.get("transition", pd.Series()).ne("first_order").all()
        columns = [*values, *_goodness(limits, "chi2", "dof")]
        if "L_min" in limits:
            columns.append(plain(f"{self.size}_min", limits.L_min))
        title = f"{'Critical' if is_critical else 'Transition'} point at infinite size"
        return Section(title, [*self._keys(limits), *columns])

    def _by_smallest_size(self, table: pd.DataFrame) -> Section:
        names = {
            name: f"{name}_from" for name in ("beta_c", "nu_c", "gamma_over_nu_c", "latent_heat")
        }
        table, values = self._values(table, names, inverse={"beta_c": "T_c"})
        if not values:
            return Section("")
        keys = [*self._keys(table), plain(f"{self.size}_min", table[self.size])]
        title = "How the answer moves with the smallest size in the fit"
        return Section(title, [*keys, *values, *_goodness(table, "chi2_from", "dof_from")])

    def _equal_weights(self, table: pd.DataFrame) -> Section:
        names = {"beta": "equal_weight_beta", "energy_gap": "energy_gap", "barrier": "barrier"}
        table, values = self._values(table, names, inverse={"beta": "T"})
        title = "Each size where its two phases have equal weight"
        return Section(title, values and [*self._keys(table, self.size), *values])

    def _pairs(self, table: pd.DataFrame) -> Section:
        place = "T" if self.in_temperature else "beta"
        names = {place: place, self.ratio: self.ratio}
        names |= {f"{name}_eff": name for name in ("nu", "gamma_over_nu")}
        table, values = self._values(table, names)
        title = f"Effective values, where two sizes cross in {self.long_name}; they drift with size"
        keys = self._keys(table, self.size, f"next_{self.size}")
        return Section(title, values and [*keys, *values])

    def _peaks(self, table: pd.DataFrame) -> Section:
        names = {name: name for peak in _PEAKS for name in (f"{peak}_beta", peak)}
        inverse = {f"{peak}_beta": f"{peak}_T" for peak in _PEAKS}
        table, values = self._values(table, names, inverse)
        return Section("Peaks of each size", values and [*self._keys(table, self.size), *values])

    def _keys(self, table: pd.DataFrame, *more: str) -> list[Column]:
        return [plain(name, table[name]) for name in (*self.outer, *more) if name in table]

    def _values(
        self, table: pd.DataFrame, names: Mapping[str, str], inverse: Mapping[str, str] = {}
    ) -> tuple[pd.DataFrame, list[Column]]:
        """The rows that have any of these variables, and a column of each under its heading.

        `inverse` gives the headings that columns of β take when they are shown as T.
        """
        known = {name for name in table if f"{name}_err" in table and table[name].notna().any()}
        names = {heading: name for heading, name in names.items() if name in known}
        table, columns = table.dropna(how="all", subset=list(names.values())), []
        for heading, name in names.items():
            value, error = table[name], table[f"{name}_err"]
            if self.in_temperature and heading in inverse:
                columns.append(with_errors(inverse[heading], 1 / value, error / value**2))
            else:
                columns.append(with_errors(heading, value, error))
        return table, columns


def _goodness(table: pd.DataFrame, chi2: str, dof: str) -> list[Column]:
    if chi2 not in table or table[chi2].isna().all():
        return []
    pairs = zip(table[chi2], table[dof], strict=True)
    return [Column("chi2/dof", ["-" if pd.isna(x) else f"{x:.1f}/{n:.0f}" for x, n in pairs])]


def _advice(table: pd.DataFrame, outer: Sequence[str]) -> list[str]:
    """Each piece once, after the values of the other axes that it is about."""
    notes = []
    if chosen := table.reduced_with.iloc[0]:
        notes.append(f"These come from points that were reduced with {chosen}.")
    for name in "advice", "beta_c_advice":
        for row in table.to_dict("records"):
            is_moot = name == "advice" and row.get("transition") == "first_order"  # on crossings
            if row.get(name) and not is_moot:
                at = label({axis: plain_value(row[axis]) for axis in outer})
                notes.append(f"{at}: {row[name]}" if outer else row[name])
    return list(dict.fromkeys(notes))
