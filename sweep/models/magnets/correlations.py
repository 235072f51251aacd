"""The correlation function and the structure factor, as an addition to any magnet."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.lattices import pairs
from sweep.lattices.lattice import Lattice
from sweep.lattices.parameters import couplings_of, lattice_of
from sweep.lattices.symmetries import symmetrised
from sweep.models.protocol import Model, Named, Parameter, Parameters, Result, Series, Walker

MAX_VALUES = 2**22  # of an array: a chain's checkpoint holds up to 32 bins of it
_VALUES_AT_ONCE = 2**16  # in one FFT: enough to hide Python's cost, and few enough for the cache
_SUMS = "pair_sums"


def with_correlations(model: Model) -> Model:
    """The magnet with the parameter `correlation_function`, which leaves its samples alone."""
    plain: Any = model

    def advance_bundle(walkers: Sequence[Walker], every: int) -> None:
        _measuring(walkers, lambda some: plain.advance_bundle(some, every))

    def observables(series: Named, p: Parameters) -> dict[str, Any]:
        return {**plain.observables(series, p), **{n: series[n] for n in series if n == _SUMS}}

    def check(p: Parameters) -> None:
        plain.check(p)
        if p.correlation_function:
            _check_size(lattice_of(p))

    def added(own: Any, more: Callable[[Lattice], dict[str, Any]]) -> Any:
        return lambda p: own(p) | (more(lattice_of(p)) if p.correlation_function else {})

    switch = Parameter(bool, False, dynamics=False)
    return dataclasses.replace(
        model,
        parameters={**model.parameters, "correlation_function": switch},
        advance_bundle=advance_bundle,
        series=added(model.series, _series),
        results=added(model.results, _results),
        observables=observables,
        check=check,
    )


def _check_size(lattice: Lattice) -> None:
    waves = math.prod(lattice.sides) * math.prod(pairs.zones(lattice))
    if (values := max(math.prod(pairs.sums_shape(lattice)), waves)) > MAX_VALUES:
        raise ValueError(
            f"correlation_function: it takes {values:,} values on this lattice, "
            f"and the limit is {MAX_VALUES:,}"
        )


def _series(lattice: Lattice) -> dict[str, Series]:
    dims = {f"pair_{k}": length for k, length in enumerate(pairs.sums_shape(lattice))}
    return {_SUMS: Series("Σ sᵢ·sⱼ over the pairs at each displacement", "1", dims=dims)}


@functools.lru_cache(maxsize=64)
def _results(lattice: Lattice) -> dict[str, Result]:
    def sums(mean: Named, p: Parameters) -> pairs.Floats:
        return symmetrised(lattice, couplings_of(p), mean[_SUMS])

    return {
        "correlation": Result(
            lambda mean, p: pairs.correlation(lattice, sums(mean, p)),
            "correlation function ⟨s₀·sᵣ⟩",
            "1",
            pairs.displacements(lattice),
        ),
        "structure_factor": Result(
            lambda mean, p: pairs.structure_factor(lattice, sums(mean, p)),
            "structure factor S(k)",
            "1",
            pairs.wave_vectors(lattice),
        ),
    }


def _measuring(walkers: Sequence[Walker], advance: Callable[[Sequence[Walker]], Any]) -> None:
    """Advance a sample at a time, and transform the configurations a batch at a time."""
    measured = [walker for walker in walkers if _SUMS in walker.out]
    if not measured:
        advance(walkers)
        return
    count, *shape = measured[0].out[_SUMS].shape
    batch = max(_VALUES_AT_ONCE // math.prod(shape), 1)
    for first in range(0, count, batch):
        samples = range(first, min(first + batch, count))
        kept = [np.empty((len(samples), *w.state[0].shape), w.state[0].dtype) for w in measured]
        for sample in samples:
            advance([_one_sample(walker, sample) for walker in walkers])
            for walker, spins in zip(measured, kept, strict=True):
                spins[sample - first] = walker.state[0]
        for (_, p, out), spins in zip(measured, kept, strict=True):
            out[_SUMS][first : samples.stop] = pairs.pair_sums(lattice_of(p), _components(spins, p))


def _one_sample(walker: Walker, sample: int) -> Walker:
    scalars = {name: x[sample : sample + 1] for name, x in walker.out.items() if name != _SUMS}
    return walker._replace(out=Named(scalars))


def _components(spins: NDArray[Any], p: Parameters) -> Iterator[NDArray[Any]]:
    """The spins as unit vectors. Colours are the corners of a regular simplex."""
    if spins.dtype.kind == "f":
        yield from np.moveaxis(spins, -1, 0)
    elif q := getattr(p, "q", None):
        yield from (((spins == colour) - 1 / q) * math.sqrt(q / (q - 1)) for colour in range(q))
    else:
        yield spins
