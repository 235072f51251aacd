"""The protocol of a model: one Markov chain, what it measures, and what is derived from that."""

import functools
import math
from collections import namedtuple
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError
from sweep.models.declarations import (
    Dims,
    Named,
    Parameter,
    Parameters,
    Result,
    Series,
    State,
    Walker,
    mean_of,
)
from sweep.models.seeding import realization_generator
from sweep.models.theory import KINDS, Theory
from sweep.values import word

__all__ = [
    "OBSERVED",
    "Dims",
    "Model",
    "Named",
    "Parameter",
    "Parameters",
    "Result",
    "Series",
    "Walker",
    "mean_of",
]

T = TypeVar("T")
PerPoint: TypeAlias = T | Callable[[Parameters], T]
#: Observables that take an array to form are stored like series, under names that begin so.
OBSERVED = "_observed_"


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """One Markov chain. Give `start`, `series`, and either `step` and `measure`, or `advance`.

    Every function receives the point's parameters as a named tuple ``p``, and must take all its
    random numbers from ``rng``. `series`, `results`, `starts` and `stream` may be functions of
    ``p``.

    Parameters
    ----------
    name
        The model's name in stores and reports.
    parameters
        For each name: a type if it is required, else its default; or a `Parameter`.
    start
        ``(p, start, rng)`` returns the first state, an array or a tuple of arrays.
    step
        ``(state, p, rng)`` makes one sweep, in place. If it and `measure` are numba functions,
        the loop around them is compiled too.
    measure
        ``(state, p)`` returns one number for each series.
    series
        The names of the measured numbers, or a mapping of the names to `Series`.
    results
        For each name, ``(mean, p)`` or a `Result`. By default, the mean of each observable.
    observables
        ``(series, p)`` maps arrays of samples to named arrays, whose means `results` receive.
        By default they are the series themselves.
    starts
        The names that `start` knows.
    advance
        ``(state, p, rng, every, out)`` fills the named arrays ``out``, one sample after every
        ``every`` sweeps. The samples must not depend on how they are split between calls.
    disorder
        ``(p, rng)`` returns one realization's frozen randomness, an array or a tuple of them.
        `start`, `step` and the measurements find it as ``p.quenched``.
    measure_pair
        ``(state, other, p)`` returns one number for each of `pair_series`, from two replicas.
    pair_series
        The names of those numbers, whose means `results` receive. ``"q"`` is the overlap.
    is_disordered, block_size, ensemble
        For a built-in model's own disorder: see ``sweep/models/ensembles.py``.
    is_glass, symmetric_bonds
        ``(p)`` says whether the overlap is the order parameter; and whether -J is as likely as J,
        so that a cold start is as random as a hot one.
    link_identity
        ``(p)`` returns the c for which energy = -c (1 - link_overlap) in equilibrium, or None.
    couplings
        ``(p, realization)`` returns the variables of `sweep.couplings`, as (dimensions, values).
    travelling
        How many of the state's first arrays change rungs in tempering. By default, all that
        `start` does not make differently at another β.
    bundle_key
        ``(p)`` returns a key, or None. Chains with equal keys go to `advance_bundle` together.
    advance_bundle
        ``(walkers, every)`` does what `advance` does, for up to eight walkers, each with its
        ``state``, ``p`` and ``out``. A walker's samples must not depend on the others.
        Without `advance` or `step`, it also serves a chain that has no key, as a bundle of one.
    more_parameters
        ``(values)`` returns further parameters that the fixed values call for.
    describe
        ``(p)`` returns lines of text for ``sweep plan`` to print.
    check
        ``(p)`` raises `ValueError` for a combination of parameters that makes no sense.
    size
        The parameter that by-size tables refer to.
    work
        ``(p)`` returns a number in proportion to the cost of a sweep; by default, the size.
    hamiltonian
        ``(series, p)`` returns each sample's H, for a model that samples exp(-``p.beta`` H).
        It allows reweighting, except at points where it returns None.
    sites, log_states
        ``(p)`` returns the number of sites; and ln Z per site at β = 0, such as ln 2. With both,
        reweighting gives the free energy and the entropy.
    largest_jump
        ``(p)`` returns a bound on the jump of H at any first-order transition, 0 if there is no
        such transition, or None if that is unknown. It limits how far reweighting extrapolates.
    is_weighted
        ``(p)`` says whether samples count only with a weight that `observables` applies. Plain
        averages then mean nothing, so `sweep.derive` and `sweep.histogram` refuse.
    exact
        ``(p)`` returns the exact values of any results that have one.
    transition
        The kind of phase transition, if you know it: ``"continuous"``, ``"first_order"``, ``"bkt"``
        or ``"none"``. `sweep.critical` then rules out the others. It may be a function of ``p``.
    hint
        ``(p)`` returns a sentence to add to the advice on a slow or stuck point.
    stream
        Raised whenever a built-in model's samples change for the same seed. It may depend on the
        parameter ``update``, and on no other.
    """

    name: str = "model"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    start: Callable[[Parameters, str, np.random.Generator], State]
    step: Callable[[Any, Parameters, np.random.Generator], Any] | None = None
    measure: Callable[[Any, Parameters], Any] | None = None
    series: PerPoint[Sequence[str] | Mapping[str, Series]]
    results: PerPoint[Mapping[str, Result | Callable[[Named, Parameters], Any]]] | None = None
    observables: Callable[[Named, Parameters], Mapping[str, Any]] | None = None
    starts: PerPoint[Sequence[str]] = ("cold", "hot")
    advance: Callable[[Any, Parameters, np.random.Generator, int, Named], Any] | None = None
    disorder: Callable[[Parameters, np.random.Generator], State] | None = None
    measure_pair: Callable[[Any, Any, Parameters], Any] | None = None
    pair_series: PerPoint[Sequence[str]] = ()
    is_disordered: Callable[[Parameters], bool] | None = None
    block_size: Callable[[Parameters, int, int], int] | None = None
    ensemble: Callable[[Any, Any], Any] | None = None
    is_glass: Callable[[Parameters], bool] | None = None
    symmetric_bonds: Callable[[Parameters], bool] | None = None
    link_identity: Callable[[Parameters], float | None] | None = None
    couplings: Callable[[Parameters, int], Mapping[str, Any]] | None = None
    travelling: int | None = None
    bundle_key: Callable[[Parameters], Hashable | None] | None = None
    advance_bundle: Callable[[Sequence[Walker], int], Any] | None = None
    more_parameters: Callable[[Mapping[str, Any]], Mapping[str, Parameter]] | None = None
    describe: Callable[[Parameters], str] | None = None
    check: Callable[[Parameters], None] | None = None
    size: str = "L"
    work: Callable[[Parameters], float] | None = None
    hamiltonian: Callable[[Named, Parameters], Any] | None = None
    sites: Callable[[Parameters], float] | None = None
    log_states: Callable[[Parameters], float] | None = None
    largest_jump: Callable[[Parameters], float | None] | None = None
    is_weighted: Callable[[Parameters], bool] | None = None
    exact: Callable[[Parameters], Mapping[str, float]] | None = None
    transition: PerPoint[str | Theory] = field(default_factory=Theory)
    hint: Callable[[Parameters], str] | None = None
    stream: PerPoint[int] = 1

    def __post_init__(self) -> None:
        if not (self.advance or self.advance_bundle or (self.step and self.measure)):
            raise InputError(f"model '{self.name}' needs 'step' and 'measure'")
        declared = {name: _as_parameter(given) for name, given in self.parameters.items()}
        object.__setattr__(self, "parameters", declared)

    def parameters_for(self, values: Mapping[str, Any]) -> Mapping[str, Parameter]:
        """The declared parameters, and any that these fixed values call for."""
        more = self.more_parameters(values) if self.more_parameters else {}
        return {**self.parameters, **more}

    def at(self, values: Mapping[str, Any]) -> Parameters:
        """The named tuple of these values, with defaults for the rest."""
        parameters = self.parameters_for(values)
        kind = _tuple_type(tuple(parameters))
        return kind(*(_frozen(values.get(n, known.default)) for n, known in parameters.items()))

    def disordered_at(self, p: Parameters) -> bool:
        return self.disorder is not None or bool(self.is_disordered and self.is_disordered(p))

    def in_realization(self, p: Parameters, realization: int) -> Parameters:
        """The parameters with the field ``realization`` and, given `disorder`, ``quenched``."""
        more: dict[str, Any] = {"realization": realization}
        if self.disorder:
            rng = realization_generator(self.name, getattr(p, self.size, None), realization)
            more["quenched"] = self.disorder(p, rng)
        return _tuple_type((*p._fields, *more))(*p, *more.values())

    def pair_series_at(self, p: Parameters) -> list[str]:
        """What is measured between two replicas at a point."""
        names = _at(self.pair_series, p)
        return [names] if isinstance(names, str) else list(names)

    def theory_at(self, p: Parameters) -> Theory:
        """What is known of the transition along β."""
        if isinstance(known := _at(self.transition, p), Theory):
            return known
        kind = word("the model's transition", known, KINDS)
        return Theory((kind,), f"The model says that its transition is '{kind}'.")

    def largest_jump_at(self, p: Parameters) -> float | None:
        """A bound on the jump of H at any first-order transition; None if nothing is known."""
        bound = self.largest_jump(p) if self.largest_jump else None
        return math.inf if bound is None and self.theory_at(p).is_first_order else bound

    def stream_at(self, p: Parameters) -> int:
        """The version of a point's sampler."""
        return _at(self.stream, p)

    def series_at(self, p: Parameters) -> dict[str, Series]:
        """The series that are measured at a point."""
        series = _at(self.series, p)
        names = [series] if isinstance(series, str) else series
        return dict(series) if isinstance(series, Mapping) else {n: Series(n) for n in names}

    def starts_at(self, p: Parameters) -> Sequence[str]:
        """The starts that a point offers."""
        return _at(self.starts, p)

    def observe(self, series: Mapping[str, NDArray[Any]], p: Parameters) -> Mapping[str, Any]:
        """The observables of some samples, formed in floating point."""
        if self.observables and any(name.startswith(OBSERVED) for name in series):
            return {n.removeprefix(OBSERVED): x for n, x in series.items() if n[0] == "_"}
        floats = {n: np.asarray(x, np.float64) for n, x in series.items() if n[0] != "_"}
        return {**self.observables(Named(floats), p)} if self.observables else floats

    def observables_at(self, p: Parameters) -> list[str]:
        """The names of a point's scalar observables."""
        return self._scalar_observables(p)[0]

    def means_at(self, p: Parameters) -> list[str]:
        """The names of the means that results receive: the observables, then the pair series."""
        return [*self.observables_at(p), *self.pair_series_at(p)]

    def stored_observables(self, p: Parameters) -> list[str]:
        """Those that must be formed while sampling, because the samples of arrays are not kept."""
        names, need_arrays = self._scalar_observables(p)
        return names if need_arrays else []

    def results_at(self, p: Parameters) -> dict[str, Result]:
        """The results that are derived from a point's scalar observables."""
        if self.results is None:
            return {name: mean_of(name, name) for name in self.means_at(p)}
        return self._given_results(p, of_arrays=False)

    def array_results_at(self, p: Parameters, arrays: Sequence[str]) -> dict[str, Result]:
        """The results that take any of the array-valued observables, which have these names."""
        if self.results is None:
            return {name: mean_of(name, name) for name in arrays}
        return self._given_results(p, of_arrays=True)

    def has_arrays(self, p: Parameters) -> bool:
        return any(series.dims for series in self.series_at(p).values())

    def _given_results(self, p: Parameters, of_arrays: bool) -> dict[str, Result]:
        given = _at(self.results or {}, p)
        results = {n: r if isinstance(r, Result) else Result(r, n) for n, r in given.items()}
        if not self.has_arrays(p):
            return {} if of_arrays else results
        scalars = Named(dict.fromkeys(self.means_at(p), np.ones(2)))
        return {n: r for n, r in results.items() if _needs_more(r, scalars, p) == of_arrays}

    @np.errstate(all="ignore")
    def _scalar_observables(self, p: Parameters) -> tuple[list[str], bool]:
        """Their names, and whether they can be formed only beside the array-valued series."""
        series = self.series_at(p)
        scalars = {name: np.ones(2) for name, one in series.items() if not one.dims}
        try:
            return list(self.observe(scalars, p)), False
        except (KeyError, AttributeError):
            if len(scalars) == len(series):
                raise
        found = self.observe({n: np.ones((2, *shape)) for n, shape in self.shapes_at(p).items()}, p)
        return [name for name, values in found.items() if np.ndim(values) == 1], True

    def shapes_at(self, p: Parameters) -> dict[str, tuple[int, ...]]:
        """The shape of one sample of each series."""
        from sweep.models.bundle import Chain  # lengths may be known only from a measurement

        chain = Chain(self, p._asdict(), 0, self.starts_at(p)[0])
        return {name: values.shape[1:] for name, values in chain.empty(0).items()}

    def derive(self, p: Parameters) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
        """The function from `means_at` [mean, ...] to results [result, ...]."""
        names, results = self.means_at(p), self.results_at(p).values()

        def derive(means: NDArray[Any]) -> NDArray[np.float64]:
            mean, out = (
                Named(zip(names, means, strict=True)),
                np.empty((len(results), *means.shape[1:])),
            )
            with np.errstate(all="ignore"):
                for k, result in enumerate(results):
                    out[k] = result.function(mean, p)
            return out

        return derive


def _at(value: PerPoint[T], p: Parameters) -> T:
    return value(p) if callable(value) else value


@np.errstate(all="ignore")
def _needs_more(result: Result, means: Named, p: Parameters) -> bool:
    try:
        return bool(result.dims) or np.ndim(result.function(means, p)) > 1
    except (KeyError, AttributeError):
        return True


def _frozen(value: Any) -> Any:
    """Lists as tuples: a store gives back lists, and parameters serve as keys."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _as_parameter(given: Any) -> Parameter:
    if isinstance(given, Parameter):
        return given
    if isinstance(given, np.generic):
        given = given.item()
    is_value = isinstance(given, bool | int | float | str)
    return Parameter(type(given), given) if is_value else Parameter(given)


@functools.cache
def _tuple_type(names: tuple[str, ...]) -> Any:
    """One class for each set of names, because numba compiles afresh for a new class."""
    make: Any = namedtuple
    return make("Parameters", names)
