"""Unit vectors with H = -Σ sᵢ·sⱼ: the XY model in the plane, the Heisenberg model in space."""

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Model, Parameters, Series
from sweep.models.sitewise import Magnet


def _vector_model(name: str, components: int) -> Model:
    def configuration(p: Parameters, start: str, rng: np.random.Generator) -> NDArray[np.float64]:
        shape = (*lattice_of(p).shape, components)
        spins = rng.normal(size=shape) if start == "hot" else np.eye(components)[0] * np.ones(shape)
        return np.asarray(spins / np.linalg.norm(spins, axis=-1, keepdims=True))

    return Magnet(components, configuration).model(name, Series("total energy", "energy"))


xy = _vector_model("xy", 2)
heisenberg = _vector_model("heisenberg", 3)
