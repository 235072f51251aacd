"""The transition that a store's sizes show, and its values at infinite size, as a dataset."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import xarray as xr
from annotated_types import Interval

from sweep.analysis.crossed import Crossed, choose
from sweep.analysis.curves import Line, Others, lines
from sweep.analysis.deriving import keys_within
from sweep.analysis.reading_jobs import find_model
from sweep.analysis.transitions import variables
from sweep.analysis.transitions.decision import decide
from sweep.analysis.transitions.extent import sites_in
from sweep.analysis.transitions.findings import FEWEST_SIZES, Sizes, Value
from sweep.analysis.transitions.pairs import peaks_and_crossings
from sweep.errors import InputError
from sweep.execution.where import compute_on
from sweep.models.protocol import Model
from sweep.models.theory import common
from sweep.statistics.scaling import SPLINE_POINTS
from sweep.store import datasets
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.threads import one_blas_thread
from sweep.values import Positive, axis, scalar
from sweep.workflow.definition import Source

_Omega = Annotated[float, Interval(ge=0.05, le=10)]


def critical(
    store: str | os.PathLike[str],
    of: str | None = None,
    L_min: float | None = None,
    omega: float | None = None,
    *,
    L: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """The kind of transition, and its β, exponents or latent heat at infinite size.

    ``transition`` is ``continuous``, ``first_order``, ``bkt``, ``none`` or ``undecided``. The
    errors of ``beta_c``, ``T_c``, ``nu_c``, ``gamma_over_nu_c``, ``binder_c`` and ``latent_heat``
    include the drift with size. What does not apply or cannot be found is NaN, and
    ``beta_c_advice`` says why. Along ``L`` are the peaks of each size, the effective values where
    it crosses the next size, and the fits that begin with it, such as ``nu_c_from``.

    Parameters
    ----------
    of
        What crosses: ``"binder"``, ``"xi"``, ``"q_binder"``, ``"q_xi"`` or ``"helicity"``. By
        default it is ``"binder"``; for a glass ``"q_xi"`` or ``"q_binder"``; and ``"helicity"``
        where a BKT transition is expected.
    L_min
        The smallest size that the fit may use. It leaves out further ones until its χ² is good.
    omega
        The exponent of the leading correction to scaling, if you know it. By default the errors
        span the values that the model allows.
    L
        The sizes to use, as in ``L=[4, 8]``; by default all.
    store, workflow, **where
        As for `reweight`.
    """
    opened = Store.open(store)
    model = find_model(opened, workflow)
    search = Search.of(opened.manifest, model, of, L, L_min, omega)
    manifest = opened.manifest
    keys = keys_within(manifest, {**manifest.axes, manifest.size: search.sizes})
    with compute_on(**where) as place:
        found = search.through(lines(opened, model, None, place, keys))
    return found.assign_attrs(datasets.choices(opened))


def crossings(
    store: str | os.PathLike[str],
    of: str | None = None,
    *,
    L: Any = None,
    workflow: Source | None = None,
    **where: Any,
) -> xr.Dataset:
    """Where the curves of successive sizes cross, along ``L``, the smaller of each pair.

    It holds ``beta``, ``T``, the value there (such as ``binder`` or ``q_xi_over_L``), ``nu`` and,
    but for an overlap, ``gamma_over_nu``, each with its ``_err``. A pair without a crossing has
    NaN, and a warning says why. The arguments are those of `critical`.
    """
    found = critical(store, of, L=L, workflow=workflow, **where)
    pairs = found.isel({found.attrs["size"]: slice(-1)})
    reasons = pairs.advice.where(pairs.advice != "", pairs.beta_c_advice).where(
        pairs.beta.isnull(), ""
    )
    for advice in filter(None, dict.fromkeys(reasons.values.ravel())):
        warnings.warn(advice, stacklevel=3)
    names = variables.by_pair(Crossed.in_dataset(found.attrs))
    return pairs[[*(name + end for name in names for end in ("", "_err")), "advice"]]


@dataclass(frozen=True)
class Search:
    """The checked arguments of `critical`."""

    manifest: Manifest
    model: Model
    crossed: Crossed
    sizes: list[Any]
    smallest: float
    omega: float | None

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        model: Model,
        of: str | None = None,
        L: Any = None,
        L_min: float | None = None,
        omega: float | None = None,
    ) -> "Search":
        crossed, sizes = choose(manifest, model, of), _sizes(manifest, L)
        _check_axes(manifest, crossed)
        smallest = 0 if L_min is None else scalar("L_min", L_min, Positive)
        if smallest and sum(size >= smallest for size in sizes) < FEWEST_SIZES:
            raise InputError(f"L_min: a fit needs {FEWEST_SIZES} sizes from {smallest:g} on")
        omega = None if omega is None else scalar("omega", omega, _Omega)
        return cls(manifest, model, crossed, sizes, smallest, omega)

    @one_blas_thread()
    def through(self, found: Mapping[Others, Line]) -> xr.Dataset:
        """The dataset of `critical`."""
        manifest, size = self.manifest, self.manifest.size
        axes = {n: sorted(v) for n, v in manifest.axes.items() if n != "beta"} | {size: self.sizes}
        outer = {name: values for name, values in axes.items() if name != size}
        coordinates = datasets.coordinates(manifest, axes)
        coordinates[f"next_{size}"] = size, [*self.sizes[1:], 0]
        dataset = self._empty(outer).assign_coords(coordinates)
        for at in np.ndindex(*map(len, outer.values())):
            fixed = {name: values[k] for (name, values), k in zip(outer.items(), at, strict=True)}
            keys = {L: tuple((fixed | {size: L})[name] for name in axes) for L in self.sizes}
            along = {L: found.get(key, Line()) for L, key in keys.items()}
            _fill(dataset, at, self._sizes_at(fixed, along))
        attributes = {k: v for k, v in datasets.attributes(manifest).items() if k != "beta"}
        attributes |= {"size": size, "of": self.crossed.of}
        if self.crossed.of == "helicity":
            attributes["dimension"] = self.crossed.dimension
        return dataset.assign_attrs(attributes)

    def _sizes_at(self, fixed: Mapping[str, Any], along: Mapping[Any, Line]) -> Sizes:
        manifest, model = self.manifest, self.model
        beta = {"beta": manifest.axes["beta"][0]} if "beta" in manifest.axes else {}
        points = {L: model.at(manifest.values({**fixed, **beta, manifest.size: L})) for L in along}
        return Sizes(
            manifest.size,
            along,
            self.crossed,
            # An odd size may frustrate a magnet that even ones do not.
            common([model.theory_at(p) for p in points.values()]),
            bool(manifest.blocks),
            {L: model.sites(p) if model.sites else sites_in(along[L]) for L, p in points.items()},
            self.smallest,
            self.omega,
        )

    def _empty(self, outer: Mapping[str, Any]) -> xr.Dataset:
        once = {name: len(values) for name, values in outer.items()}
        each = once | {self.manifest.size: len(self.sizes)}
        found = {"transition": _filled(once, "", "kind of transition")}
        for lengths, names in (
            (once, variables.at_infinite_size(self.crossed)),
            (each, variables.by_size(self.crossed)),
        ):
            for name, text in names.items():
                found[name] = _filled(lengths, np.nan, text)
                if name not in variables.EXACT:
                    found[f"{name}_err"] = _filled(lengths, np.nan, f"error of {text}")
        found["advice"] = _filled(each, "", "why there is no crossing with the next size")
        found["beta_c_advice"] = _filled(once, "", "what is lacking, and what would settle it")
        return xr.Dataset(found)


def _filled(lengths: Mapping[str, int], value: float | str, long_name: str) -> xr.Variable:
    values = np.full(tuple(lengths.values()), value, object if value == "" else float)
    return xr.Variable(tuple(lengths), values, {"long_name": long_name})


def _fill(dataset: xr.Dataset, at: tuple[int, ...], given: Sizes) -> None:
    """Enter all that these sizes show, at an index of the other axes."""

    def enter(values: Mapping[str, Value], index: tuple[int, ...]) -> None:
        for name, (value, error) in values.items():
            dataset[name].data[index] = value
            if name not in variables.EXACT:
                dataset[f"{name}_err"].data[index] = error

    finding = decide(given)
    dataset.transition.data[at], dataset.beta_c_advice.data[at] = finding.kind, finding.advice
    enter(finding.limits, at)
    replicas, advice = peaks_and_crossings(given, finding.kind)
    for k, L in enumerate(given.lines):
        enter({name: Value.of(x) for name, x in replicas[L].items()}, (*at, k))
        enter(finding.by_size.get(L, {}), (*at, k))
        dataset.advice.data[*at, k] = advice.get(L, "")


def _check_axes(manifest: Manifest, crossed: Crossed) -> None:
    """An axis would take the place of the dataset's variable of the same name."""
    taken = {"transition", *variables.at_infinite_size(crossed), *variables.by_size(crossed)}
    for name in sorted(manifest.axes.keys() & taken - {"beta"}):
        raise InputError(f"the axis '{name}' has the name of a variable of `critical`: rename it")


def _sizes(manifest: Manifest, chosen: Any) -> list[Any]:
    """The chosen sizes, or all."""
    sizes = sorted(manifest.axes.get(manifest.size, ()))
    if chosen is not None:
        for size in set(chosen := axis("L", chosen, float)) - set(sizes):
            raise InputError(f"L: the store has no size {size:g}")
        sizes = [size for size in sizes if size in chosen]
    if len(sizes) < 2:
        raise InputError(f"crossings need at least two values of {manifest.size}")
    if manifest.blocks and len(manifest.axes.get("beta", ())) < SPLINE_POINTS:
        raise InputError(f"with disorder, crossings need {SPLINE_POINTS} values of beta")
    return sizes
