"""The built-in models, by name."""

from sweep.models import finite, gas, gaussian, ising, potts, vectors
from sweep.models.correlations import with_correlations

_ALL = (
    *map(with_correlations, (ising.ising, potts.potts, vectors.xy, vectors.heisenberg)),
    gas.gas,
    gaussian.gaussian,
    finite.two_spin,
    finite.markov,
)
BUILT_IN = {model.name: model for model in _ALL}
