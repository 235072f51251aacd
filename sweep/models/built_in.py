"""The built-in models, by name."""

from sweep.models import finite, gas, gaussian, potts, vectors
from sweep.models.ising.model import ising
from sweep.models.magnets.correlations import with_correlations

_ALL = (
    *map(with_correlations, (ising, potts.potts, vectors.xy, vectors.heisenberg)),
    gas.gas,
    gaussian.gaussian,
    finite.two_spin,
    finite.markov,
)
BUILT_IN = {model.name: model for model in _ALL}
