"""What the search for a transition is given, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sweep.analysis.crossed import Crossed
from sweep.analysis.curves import Line
from sweep.analysis.transitions.extent import dimension_of
from sweep.models.theory import Theory
from sweep.statistics.binning import Floats
from sweep.statistics.scaling import Curve, error

#: Two sizes leave a drift with size unseen.
FEWEST_SIZES = 3
#: The relative error up to which a logarithm or an inverse is nearly Gaussian.
KNOWN_WELL = 0.2
#: With half the points, a spline's slope is 8 times as far off, and its value 16 times. So a change
#: of this many errors means that the spline through all points is off by about half an error.
ROUGH_ERRORS = 4


@dataclass(frozen=True)
class Sizes:
    """The sizes of a study, at fixed values of its other axes."""

    name: str  # of the size, such as "L"
    lines: Mapping[float, Line]  # ascending
    crossed: Crossed
    theory: Theory
    disordered: bool
    sites: Mapping[float, float]  # NaN where unknown
    smallest: float = 0  # that a fit may use
    omega: float | None = None  # as the user fixed it

    @property
    def fittable(self) -> list[float]:
        return [L for L in self.lines if self.smallest <= L]

    @property
    def dimension(self) -> int | None:
        return self.theory.dimension or dimension_of(self.sites)

    @property
    def surfaces(self) -> list[bool]:
        """Whether there may be a surface, and whether there may be none."""
        known = self.theory.has_surface
        return [False, True] if known is None else [known]

    def curves(self, result: str) -> dict[float, Curve]:
        """One result, at each of the `fittable` sizes that has it."""
        found = {L: self.lines[L].curves.get(result) for L in self.fittable}
        return {L: curve for L, curve in found.items() if curve}

    def label(self, sizes: list[float]) -> str:
        return f"{self.name} = {', '.join(f'{L:g}' for L in sizes)}"


class Value(NamedTuple):
    """A number, with its error if it has one."""

    value: float
    error: float = np.nan

    @classmethod
    def of(cls, replicas: Floats) -> "Value":
        return cls(float(replicas[0]), float(error(replicas)))


@dataclass(frozen=True)
class Finding:
    """A kind of transition, and the variables of `critical` that could be found."""

    kind: str = "undecided"
    advice: str = ""
    limits: Mapping[str, Value] = field(default_factory=dict)
    by_size: Mapping[float, Mapping[str, Value]] = field(default_factory=dict)

    def adding(self, by_size: Mapping[float, Mapping[str, Value]]) -> "Finding":
        """With more variables along the size."""
        both = {
            L: {**self.by_size.get(L, {}), **by_size.get(L, {})} for L in {*self.by_size, *by_size}
        }
        return replace(self, by_size=both)

    def advising(self, advice: str) -> "Finding":
        return replace(self, advice=f"{self.advice} {advice}".strip())
