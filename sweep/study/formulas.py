"""A user's further observables and results, added to a model after its run.

They join the model's own, so that a point is cut and checked on all of them together, exactly as
if the model had been written with them.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from sweep.models.protocol import Model, Named, Parameters, Result
from sweep.store.store import Store
from sweep.study.context import Context
from sweep.workflow import user_models

Observables = Callable[[Named, Parameters], Mapping[str, Any]]


@dataclass(frozen=True)
class Formulas:
    """Each mapping is by the user's names. An inner name differs where the model has that name."""

    results: Mapping[str, Result]
    observables: Observables | None
    inner_results: Mapping[str, str]
    inner_observables: Mapping[str, str]  # those that the results read, and the model lacks

    def observe(self, known: Mapping[str, Any], p: Parameters) -> Mapping[str, Any]:
        """All that the user can name, given the model's observables and series."""
        return {**known, **self.observables(Named(known), p)} if self.observables else known

    def evaluate(self, name: str, mean: Named, p: Parameters) -> Any:
        own = {user: mean[inner] for user, inner in self.inner_observables.items()}
        return self.results[name].function(Named({**mean, **own}), p)


@dataclass(frozen=True, kw_only=True, eq=False)
class DerivedModel(Model):
    """A model with `Formulas`."""

    base: Model
    formulas: Formulas

    @classmethod
    def of(cls, base: Model, formulas: Formulas) -> "DerivedModel":
        parts = {field.name: getattr(base, field.name) for field in dataclasses.fields(base)}
        return cls(**parts, base=base, formulas=formulas)

    def observe(self, series: Mapping[str, NDArray[Any]], p: Parameters) -> Mapping[str, Any]:
        found = self.base.observe(series, p)
        if not (names := self.formulas.inner_observables):
            return found
        more = self.formulas.observe({**found, **as_floats(series)}, p)
        return {**found, **{inner: more[user] for user, inner in names.items()}}

    def results_at(self, p: Parameters) -> dict[str, Result]:
        return self.base.results_at(p) | {
            inner: replace(
                self.formulas.results[user],
                function=functools.partial(self.formulas.evaluate, user),
            )
            for user, inner in self.formulas.inner_results.items()
        }


def as_floats(series: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The series that a model declares, in floating point."""
    return {name: x.astype(float, copy=False) for name, x in series.items() if name[0] != "_"}


@dataclass(frozen=True)
class DerivedContext(Context):
    """The formulas travel apart from the model, so that a built-in one still goes by its name."""

    formulas: bytes = b""

    @property
    def model(self) -> Model:
        return _derived(super().model, self.formulas)


@functools.lru_cache(maxsize=4)
def _derived(base: Model, formulas: bytes) -> DerivedModel:
    return DerivedModel.of(base, user_models.unpickled(formulas))


def context_of(store: Store, model: Model) -> Context:
    """The context for any model, with or without formulas."""
    if not isinstance(model, DerivedModel):
        return Context.of(store, model)
    shipped = user_models.pickled(model.formulas, "the formulas")
    return DerivedContext(**vars(Context.of(store, model.base)), formulas=shipped)
