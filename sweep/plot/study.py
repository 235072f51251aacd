"""What the figures show, computed when it is first needed."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from sweep.analysis.critical_point import Search
from sweep.analysis.curves import Line, Others, lines
from sweep.analysis.reading_jobs import find_model, gather
from sweep.errors import InputError, KeywordError, suggestion
from sweep.execution.where import Where, compute_on
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Model, Parameters
from sweep.plot import style
from sweep.statistics.binning import MOST_BINS, Binned
from sweep.store import datasets
from sweep.store.arrays import ArrayResult, read_arrays
from sweep.store.identities import ChainName, Point
from sweep.store.store import Store
from sweep.study.reduction import Read
from sweep.text import label, plain_value
from sweep.workflow.definition import Source
from sweep.workflow.rehearsal import can_reweight

_OBSERVABLES = {"e": "e = H/N", "abs_m": "|m|", "staggered_abs_m": "staggered |m|"}
_MOST_CHAINS = 8
_SAME_VALUE = 1e-6  # relative: a value that is typed with the seven digits of a table is found


class Study:
    """A store, opened for plotting. The arguments are those of `sweep.critical`.

    Without its `workflow`, a model of your own shows its series in place of its observables, and
    has no reweighted or exact curves.
    """

    def __init__(
        self,
        store: str | os.PathLike[str],
        workflow: Source | None = None,
        *,
        of: str | None = None,
        L_min: float | None = None,
        omega: float | None = None,
        **where: Any,
    ) -> None:
        self.store, self._where = Store.open(store), where
        self.manifest, self.results = self.store.manifest, datasets.results(self.store)
        self.results.attrs |= datasets.choices(self.store)
        self.axes = {name: sorted(values) for name, values in self.manifest.axes.items()}
        self.in_temperature = self.manifest.in_temperature
        if self.manifest.code and workflow is None:
            self.model = _series_only(list(self.manifest.series))
        else:
            self.model = find_model(self.store, workflow)
        try:
            self._search: Search | None = Search.of(
                self.manifest, self.model, of, None, L_min, omega
            )
        except InputError:
            if (of, L_min, omega) != (None, None, None):
                raise
            self._search = None  # most studies are not of a transition
        self.most_samples: int | None = None  # of a run, that a histogram reads; by default all
        self._place: Where | None = None
        self._binned: dict[Any, dict[ChainName, Binned]] = {}

    def parameters(self, along: Mapping[str, Any]) -> Parameters:
        return self.model.at(self.manifest.values(along))

    def lattice(self, along: Mapping[str, Any]) -> Lattice | None:
        """A point's lattice, if the model is a built-in magnet."""
        is_magnet = not self.manifest.code and "lattice" in self.model.parameters
        return lattice_of(self.parameters(along)) if is_magnet else None

    def arrays(self, point: Point) -> xr.Dataset:
        """A point's array-valued results, as `sweep.open_arrays` gives them."""
        axes = {name: [value] for name, value in point.along.items()}
        return datasets.arrays(self.store, axes, False).squeeze(list(axes))

    def array_names(self, point: Point) -> list[str]:
        """The names of those results; none if the point has none."""
        stored = self.stored(point).items()
        return [n for n, x in stored if n[0] != "_" and "realization" not in x.coordinates]

    def stored(self, point: Point) -> dict[str, ArrayResult]:
        """All of a finished point's array results, whatever its status."""
        record = self.store.records.get(point.key)
        if not record or record.arrays is None or self.store.status(point.key) == "incomplete":
            return {}
        return read_arrays(self.store.files, point, record.arrays)

    def chosen(self, values: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Each axis's values: the one or the several that are chosen, or else all."""
        axes = dict(self.axes)
        for name, given in values.items():
            is_inverse = name == "T" and name not in axes and "beta" in axes
            if is_inverse and "beta" in values:
                raise InputError("beta, T: give one or the other, not both")
            if not is_inverse and name not in axes:
                raise KeywordError(name, "there is no such axis", axes)
            along = axes[axis := "beta" if is_inverse else name]
            known = inverse(along).tolist() if is_inverse else along
            axes[axis] = [along[k] for k in _positions(name, given, known)]
        return axes

    def point(self, values: Mapping[str, Any]) -> Point:
        """The one point that these values leave."""
        asked = self.asked(axes := self.chosen(values))
        if len(found := np.argwhere(asked.values)) > 1:
            differing = {n: 0 for n, k in zip(axes, found.T, strict=True) if np.ptp(k)}
            raise InputError(
                f"choose one point: give one value of {', '.join(self.named(differing))}"
            )
        if not len(found):
            raise InputError(f"the store has no point at {label(values)}")
        along = {name: axes[name][k] for name, k in zip(axes, found[0], strict=True)}
        return self.manifest.point(self.manifest.key(along))

    def asked(self, axes: Mapping[str, Any]) -> xr.DataArray:
        """Where the study has a point, along these axes: each size may have its own values of β."""
        others = [name for name in self.axes if name not in axes]
        return self._asked.sel(axes).any(others)

    @cached_property
    def _asked(self) -> xr.DataArray:
        return self.results["status"] != "not_requested"

    def shown(self, axis: str | None, values: Any) -> Any:
        """Values of an axis as the user gave them: T in place of β, if the grid was given in T."""
        return inverse(values) if axis == "beta" and self.in_temperature else values

    def named(self, along: Mapping[str, Any]) -> dict[str, str]:
        """The names and values of some axes, as text, with T in the same way."""
        names = {"beta": "T"} if self.in_temperature else {}
        return {names.get(n, n): plain_value(self.shown(n, value)) for n, value in along.items()}

    def result_name(self, name: str | None) -> str:
        """The name, checked; by default the first result's."""
        if name is not None and name not in self.manifest.results:
            raise InputError(
                f"no result is named '{name}'; {suggestion(name, self.manifest.results)}"
            )
        return name or next(iter(self.manifest.results))

    def observable_label(self, name: str) -> str:
        return style.plain(name if self.manifest.code else _OBSERVABLES.get(name, name))

    @contextlib.contextmanager
    def computing(self) -> Iterator[Where]:
        """Where jobs run. Uses within another share its place, which MPI gives only once."""
        if self._place is not None:
            yield self._place
            return
        try:
            with compute_on(**self._where) as self._place:
                yield self._place
        finally:
            self._place = None

    @cached_property
    def lines(self) -> dict[Others, Line]:
        """The curves along β: with disorder, splines; else reweighted, if the model allows."""
        points = (self.manifest.point(key).along for key, _ in self.store.records.items())
        thermal = (can_reweight(self.model, self.parameters(along)) for along in points)
        if "beta" not in self.axes or not (self.manifest.blocks or all(thermal)):
            return {}
        with self.computing() as place:
            try:
                return lines(self.store, self.model, None, place)
            except InputError as refusal:
                warnings.warn(f"there are no reweighted curves: {refusal}", stacklevel=2)
                return {}

    @cached_property
    def critical(self) -> xr.Dataset | None:
        """The dataset of `sweep.critical`, if the store can have one."""
        return self._search.through(self.lines) if self._search and self.lines else None

    def chains(self, point: Point) -> list[ChainName]:
        """A point's first few chains."""
        self.store.require_series("series")
        return sorted(self.store.chains(point), key=lambda name: name.member)[:_MOST_CHAINS]

    def binned(self, point: Point, first: int, end: int | None) -> dict[ChainName, Binned]:
        """The observables of those chains between two samples, in many bins."""
        if (point, first, end) not in self._binned:
            known = {n: self.store.known_length(n) for n in self.chains(point)}
            reads = {name: Read(name, n, first, end, 1, MOST_BINS) for name, n in known.items()}
            found = gather(self.store, self.model, reads)
            self._binned[point, first, end] = {name: x for name, (_, x) in found.items() if x}
        if not self._binned[point, first, end]:
            raise InputError(f"there are no samples to show at {point}")
        return self._binned[point, first, end]


Shown: TypeAlias = Study | str | os.PathLike[str]


def opened(study: Shown) -> Study:
    """The study itself, or that of a store."""
    return study if isinstance(study, Study) else Study(study)


def inverse(values: Any) -> Any:
    """T from β, or β from T."""
    with np.errstate(divide="ignore"):
        return 1 / np.asarray(values, float)


def _positions(name: str, given: Any, known: list[Any]) -> list[int]:
    """Where one value, or each of a list, lies on an axis."""
    wanted = list(given) if isinstance(given, set) else np.ravel(np.array(given, object)).tolist()
    if not wanted:
        raise InputError(f"{name}: give at least one value")
    found = set()
    for value in wanted:
        if value not in known and isinstance(value, Real) and isinstance(known[0], float):
            nearest = known[np.abs(np.subtract(known, float(value))).argmin()]
            value = nearest if math.isclose(nearest, value, rel_tol=_SAME_VALUE) else value
        if value not in known:
            raise InputError(f"{name}: the store has no point at {value}")
        found.add(known.index(value))
    return sorted(found)


def _series_only(series: list[str]) -> Model:
    """A stand-in for a model whose code is not at hand. It can be read, but not run."""
    return Model(start=lambda *_: (), advance=lambda *_: None, series=series)
