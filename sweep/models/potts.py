"""The q-state Potts model, H = -Σ δ(sᵢ, sⱼ)."""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Parameter, Parameters, Series
from sweep.models.sitewise import Magnet


def _configuration(p: Parameters, start: str, rng: np.random.Generator) -> NDArray[np.uint8]:
    return rng.integers(p.q if start == "hot" else 1, size=lattice_of(p).shape, dtype=np.uint8)


potts = Magnet(0, _configuration).model(
    "potts",
    Series("total energy", "energy", "int32"),
    q=Parameter(Annotated[int, Interval(ge=2, le=255)], long_name="number of colours q"),
)
