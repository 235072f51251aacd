"""What sets one magnet apart from the others: its kind of spin."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweep.lattices.parameters import lattice_of
from sweep.models.protocol import Parameters


@dataclass(frozen=True)
class Spin:
    """A kind of spin. A configuration has the lattice's shape, and then any components."""

    name: str
    #: ``(p, rng)`` draws a uniformly random configuration.
    hot: Callable[[Parameters, np.random.Generator], NDArray[Any]]
    #: ``(p)`` returns an ordered one.
    cold: Callable[[Parameters], NDArray[Any]]
    components: int = 1
    #: Whether a spin is one of q colours, and not a unit vector. Ising's has one component.
    colours: bool = False

    @property
    def continuous(self) -> bool:
        return self.components > 1

    def counts_bonds(self, p: Parameters) -> bool:
        """Whether H follows from integers: a sum over bonds that share one J, and Ising's M."""
        one_coupling = lattice_of(p).cell.couplings == ("coupling",) and p.disorder == "none"
        return one_coupling and not self.continuous and not (self.colours and p.field)
