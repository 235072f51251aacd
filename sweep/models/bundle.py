"""One running chain: its random stream, its state, and the samples that it yields."""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.errors import InputError, ProtocolError
from sweep.models.protocol import Model, Named, Parameters

Samples = dict[str, NDArray[Any]]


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
        self.rng = np.random.Generator(np.random.SFC64(_key(model, self.p, seed, start)))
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

    def sample(self, count: int, every: int = 1) -> Samples:
        """The next `count` samples, one after every `every` sweeps."""
        out = {name: np.empty(count, series.dtype) for name, series in self.series.items()}
        self.fill(out, every)
        return out

    def fill(self, out: Samples, every: int) -> None:
        """Fill the arrays `out` with the next samples."""
        if self.model.advance is not None:
            self.model.advance(self.state, self.p, self.rng, every, Named(out))
        else:
            self._step_and_measure(out, every)
        for name, values in out.items():
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise InputError(f"the model measured {name} = {_first_bad(values)}")

    def _step_and_measure(self, out: Samples, every: int) -> None:
        step: Any = self.model.step
        measure: Any = self.model.measure
        rows = np.empty((len(next(iter(out.values()))), len(out)))
        arguments = self.state, self.p, self.rng
        if not _loop(step, measure)(*arguments, every, rows):
            shape = np.array(measure(self.state, self.p), np.object_).shape
            raise ProtocolError(
                f"'measure' must return {len(out)} number(s), for {', '.join(out)}; "
                f"it returned the shape {shape}"
            )
        for name, column in zip(out, rows.T, strict=True):
            out[name][:] = column
            if out[name].dtype.kind == "i" and (out[name] != column).any():
                raise InputError(f"the model measured a {name} that {out[name].dtype} cannot hold")


def _first_bad(values: NDArray[Any]) -> str:
    return str(values[~np.isfinite(values)][0]).replace("nan", "NaN")


def _key(model: Model, p: Parameters, seed: int, start: str) -> int:
    """Parameters at their defaults stay out, so that adding a parameter changes no stream."""
    changed = {
        name: value
        for (name, known), value in zip(model.parameters.items(), p, strict=True)
        if known.dynamics and value != known.default
    }
    text = json.dumps([model.name, changed, seed, start], sort_keys=True)
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


@functools.lru_cache(maxsize=8)
def _loop(step: Callable[..., Any], measure: Callable[..., Any]) -> Callable[..., bool]:
    from sweep.kernels.loop import sampling_loop

    return sampling_loop(step, measure)
