"""The Hamiltonian of one realization of a store's magnet."""

from typing import Annotated, Any

import xarray as xr
from annotated_types import Ge

from sweep.analysis.opening import Location, chosen_values
from sweep.errors import InputError
from sweep.models.built_in import BUILT_IN
from sweep.store.store import Store
from sweep.values import scalar

# Parameters that do not enter the Hamiltonian's bonds or fields.
_IRRELEVANT = ("beta", "update", "acceptance", "anisotropy")


def couplings(store: Location, realization: int = 0, **values: Any) -> xr.Dataset:
    """The sites `i` and `j` and the coupling `J` of each bond, along the dimension ``bond``.

    Choose values of axes by name, as in ``L=4``. Sites are numbered as the elements of a
    configuration, and a missing bond has J = 0. Along ``site`` there is also `occupied` under site
    dilution, and `field` if there is one; for spins other than Ising's, that has a ``component``.
    """
    manifest = Store.open(store).manifest
    model = None if manifest.code else BUILT_IN.get(manifest.model)
    if model is None or model.couplings is None:
        raise InputError(f"the model '{manifest.model}' is not a built-in magnet, and has no bonds")
    chosen = chosen_values(manifest, manifest.axes, values)
    for name, along in chosen.items():
        if len(along) > 1 and name not in _IRRELEVANT:
            raise InputError(f"{name}: choose one of {', '.join(map(str, along))}")
    p = model.at(manifest.values({name: along[0] for name, along in chosen.items()}))
    return xr.Dataset(model.couplings(p, scalar("realization", realization, Annotated[int, Ge(0)])))
