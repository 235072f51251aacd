"""Unit vectors in the plane (XY) and in space (Heisenberg).

H = -Σ J sᵢ·sⱼ - h Σ (first component) - D Σ (last component)².
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.magnets.cold_starts import ordered_vectors
from sweep.models.magnets.model import magnet_model
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Model, Parameter, Parameters

_UPDATES = Literal["metropolis", "overrelaxed", "random-site", "wolff", "swendsen-wang"]


def _vector_model(name: str, components: int, **parameters: Parameter) -> Model:
    def hot(p: Parameters, rng: np.random.Generator) -> NDArray[np.float64]:
        spins = rng.normal(size=(*lattice_of(p).shape, components))
        return np.asarray(spins / np.linalg.norm(spins, axis=-1, keepdims=True))

    return magnet_model(
        Spin(name, hot, lambda p: ordered_vectors(p, components), components),
        update=Parameter(_UPDATES, "metropolis"),
        anisotropy=Parameter(float, 0.0, "anisotropy D", "energy"),
        **parameters,
    )


xy = _vector_model("xy", 2, helicity=Parameter(bool, False, dynamics=False))
heisenberg = _vector_model("heisenberg", 3)
