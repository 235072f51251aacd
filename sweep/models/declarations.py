"""What a model is declared with: parameters, series and results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

#: A point's parameters, as a named tuple: ``p.beta``, ``p.L``.
Parameters: TypeAlias = Any
#: All that a chain remembers besides its generator. The first array is its configuration.
State: TypeAlias = NDArray[Any] | tuple[NDArray[Any], ...]
#: The dimensions of an array: their names, or a mapping of the names to lengths or coordinates.
Dims: TypeAlias = str | Sequence[str] | Mapping[str, Any]


class Named(dict[str, Any]):
    """Series or means by name: ``mean.E`` or ``mean["E"]``."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)


class Walker(NamedTuple):
    """One chain of a bundle, with the named arrays that are to take its next samples."""

    state: Any
    p: Parameters
    out: Named


@dataclass(frozen=True)
class Parameter:
    """A model's parameter.

    Parameters
    ----------
    kind
        A type that pydantic can check, such as ``float``, ``Annotated[int, Ge(2)]`` or
        ``Literal["open", "periodic"]``.
    default
        Left out if the workflow must give a value.
    dynamics
        False for a parameter that only adds a measurement, and so leaves the random stream alone.
    """

    kind: Any
    default: Any = ...
    long_name: str = ""
    units: str = ""
    dynamics: bool = True


@dataclass(frozen=True)
class Series:
    """A measured quantity, stored once per sample as ``int32``, ``float32`` or ``float64``.

    With `dims` it is an array, of which only a bounded number of bins is stored.
    """

    long_name: str = ""
    units: str = ""
    dtype: str = "float64"
    dims: Dims = ()


@dataclass(frozen=True)
class Result:
    """A function ``(mean, p)`` of the means of observables. It must accept arrays of means.

    A result that uses an array-valued observable receives one set of means at a time. If it is an
    array itself, it has the `dims` given here, or else those of the series of its shape.

    With disorder, a result is the average of each realization's own value. One that is
    `of_averages`, as a Binder cumulant is, is formed from the averaged means instead.
    """

    function: Callable[[Named, Parameters], Any]
    long_name: str = ""
    units: str = ""
    dims: Dims = ()
    of_averages: bool = False


def mean_of(name: str, long_name: str = "", units: str = "") -> Result:
    """The result that is simply the mean of one observable."""
    return Result(lambda mean, _: mean[name], long_name, units)
