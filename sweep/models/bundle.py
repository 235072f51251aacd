"""Running chains: their random streams and states, and a bundle of them advanced together."""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError, ProtocolError
from sweep.models.common import ACCEPTED
from sweep.models.protocol import Model, Named, Parameters, Walker
from sweep.models.rounding import Rounding
from sweep.models.seeding import generator
from sweep.models.shapes import mismatch, shapes_of

Samples = dict[str, NDArray[Any]]
#: The most chains in a bundle: one to each lane of a vector.
WIDTH = 8


class Chain:
    """A model at one point, with one seed and one start.

    Its samples depend on those alone. Pass what `save` returned as `saved` to go on from there.
    """

    def __init__(
        self,
        model: Model,
        values: Mapping[str, Any],
        seed: int = 0,
        start: str = "cold",
        saved: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.p = model, model.at(values)
        self.series = model.series_at(self.p)
        key = dynamics(model, self.p)
        if model.disordered_at(self.p):
            key["realization"] = values.get("realization", 0)
            self.p = model.in_realization(self.p, key["realization"])
        self.rng = generator(model.name, key, seed, start)
        if saved is None:
            state: Any = model.start(self.p, start, self.rng)
        else:
            self.rng.bit_generator.state = saved["rng"]
            state = saved["arrays"][0] if saved["single"] else tuple(saved["arrays"])
        single = not isinstance(state, tuple)
        arrays = [state] if single else state
        if not all(isinstance(a, np.ndarray) and a.dtype.kind in "biufc" for a in arrays):
            raise ProtocolError("'start' must return a numpy array of numbers, or a tuple of them")
        # Copies: `start` may hand out one array to every chain, and a saved state is read-only.
        self.arrays = tuple(np.array(a, order="C") for a in arrays)
        self.state = self.arrays[0] if single else self.arrays

    def save(self) -> dict[str, Any]:
        """The state and the generator, as plain arrays."""
        return {
            "arrays": [a.copy() for a in self.arrays],
            "single": self.state is not self.arrays,
            "rng": self.rng.bit_generator.state,
        }

    @functools.cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of one sample of each series. Lengths that are not declared are measured."""
        return shapes_of(self.series, self._measurement)

    @functools.cached_property
    def bundle_key(self) -> Any:
        return bundle_key(self.model, self.p)

    @functools.cached_property
    def _rounded(self) -> dict[str, Rounding]:
        """The float32 series. Our own, a ratio of counts, is written as it is stored."""
        return {
            name: Rounding(name, self.shapes[name])
            for name, series in self.series.items()
            if np.dtype(series.dtype) == np.float32 and series not in ACCEPTED.values()
        }

    def _measurement(self) -> Sequence[Any]:
        from sweep.kernels.user_loop import by_series

        if self.model.advance or self.model.measure is None:
            raise ProtocolError("with 'advance', dims must give each length, as in {'r': 8}")
        # Of a copy, because `measure` may reset counters in the state.
        measured = self.model.measure(copy.deepcopy(self.state), self.p)
        return by_series(measured, len(self.series))

    def empty(self, count: int) -> Samples:
        """Arrays for so many samples of each series, as [sample, *dims]."""
        return {
            name: np.empty((count, *self.shapes[name]), series.dtype)
            for name, series in self.series.items()
        }

    def sample(self, count: int, every: int = 1) -> Samples:
        """The next `count` samples, one after every `every` sweeps."""
        return sample([self], count, every)[0]

    def _fill_alone(self, out: Samples, every: int) -> None:
        if self.model.advance is not None:
            self.model.advance(self.state, self.p, self.rng, every, Named(out))
        elif self.model.advance_bundle and not (self.model.step and self.model.measure):
            self.model.advance_bundle([Walker(self.state, self.p, Named(out))], every)
        else:
            self._step_and_measure(out, every)

    def _step_and_measure(self, out: Samples, every: int) -> None:
        step: Any = self.model.step
        measure: Any = self.model.measure
        table, edges = self._layout
        rows = np.empty((len(next(iter(out.values()))), edges[-1]))
        if not _loop(step, measure)(self.state, self.p, self.rng, every, rows, table):
            raise ProtocolError(mismatch(self.shapes, measure(self.state, self.p)))
        for name, (first, end) in zip(self.series, itertools.pairwise(edges), strict=True):
            measured = rows[:, first:end].reshape(out[name].shape)
            with np.errstate(invalid="ignore", over="ignore"):
                out[name][:] = measured
            if out[name].dtype.kind == "i" and (out[name] != measured).any():
                raise InputError(f"the model measured a {name} that {out[name].dtype} cannot hold")

    @functools.cached_property
    def _layout(self) -> tuple[NDArray[np.int64], list[int]]:
        """The series' shapes for the loop, and the columns at which they begin and end."""
        from sweep.kernels.user_loop import shape_table

        shapes = list(self.shapes.values())
        return shape_table(shapes), [0, *itertools.accumulate(map(math.prod, shapes))]


def sample(chains: Sequence[Chain], count: int, every: int = 1) -> list[Samples]:
    """The next `count` samples of each chain of a bundle."""
    outs = [chain.empty(count) for chain in chains]
    fill(chains, outs, every)
    return outs


def fill(chains: Sequence[Chain], outs: Sequence[Samples], every: int) -> None:
    """Fill each chain's arrays with its next samples. The chains share their `bundle_key`."""
    model = chains[0].model
    pairs = [
        (chain, out | {name: np.empty(out[name].shape) for name in chain._rounded})
        for chain, out in zip(chains, outs, strict=True)
    ]
    if model.advance_bundle and chains[0].bundle_key is not None:
        model.advance_bundle([Walker(c.state, c.p, Named(out)) for c, out in pairs], every)
    else:
        for chain, out in pairs:
            chain._fill_alone(out, every)
    for (chain, measured), out in zip(pairs, outs, strict=True):
        for name, rounding in chain._rounded.items():
            rounding.store(measured[name], out[name])
    for name, values in (item for out in outs for item in out.items()):
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError(f"the model measured {name} = {_first_bad(values)}")


def bundle_key(model: Model, p: Parameters) -> Any:
    """What chains must have in common to share a kernel's lanes; None if they never do."""
    return model.bundle_key(p) if model.bundle_key else None


def _first_bad(values: NDArray[Any]) -> str:
    return str(values[~np.isfinite(values)][0]).replace("nan", "NaN")


def dynamics(model: Model, p: Parameters) -> dict[str, Any]:
    """What a stream is keyed on. Defaults stay out, so that adding a parameter changes none."""
    declared = model.parameters
    return {
        name: value
        for name, value in p._asdict().items()
        if name not in declared or (declared[name].dynamics and value != declared[name].default)
    }


@functools.lru_cache(maxsize=8)
def _loop(step: Callable[..., Any], measure: Callable[..., Any]) -> Callable[..., bool]:
    from sweep.kernels.user_loop import sampling_loop

    return sampling_loop(step, measure)
