"""The q-state Potts model, H = -Σ J δ(sᵢ, sⱼ) - h Σ δ(sᵢ, 0)."""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.magnets.cold_starts import ordered_colours
from sweep.models.magnets.model import magnet_model
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Parameter, Parameters


def _hot(p: Parameters, rng: np.random.Generator) -> NDArray[np.uint8]:
    return rng.integers(p.q, size=lattice_of(p).shape, dtype=np.uint8)


potts = magnet_model(
    Spin("potts", _hot, lambda p: ordered_colours(p, p.q), colours=True),
    q=Parameter(Annotated[int, Interval(ge=2, le=255)], long_name="number of colours q"),
)
