"""What Ising, Potts, XY and Heisenberg magnets share: their parameters and their results."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from sweep.errors import InputError
from sweep.lattices import parameters as crystal
from sweep.lattices.cells import SHELL_COUPLINGS
from sweep.lattices.parameters import lattice_of
from sweep.models.common import ACCEPTANCE_RATE, BETA
from sweep.models.protocol import Named, Parameter, Parameters, Result, Series, mean_of

CLUSTER_UPDATES = ("wolff", "swendsen-wang")

PARAMETERS = {
    "beta": BETA,
    "L": Parameter(Annotated[int, Ge(2)], long_name="linear size L", units="cells"),
    "lattice": Parameter(crystal.LATTICE, "square"),
    "shape": Parameter(crystal.SHAPE, None),
    "boundary": Parameter(crystal.BOUNDARY, "periodic"),
    "order": Parameter(crystal.ORDER, None),
    "update": Parameter(
        Literal["metropolis", "random-site", "wolff", "swendsen-wang"], "metropolis"
    ),
    "correlation_length": Parameter(bool, False, dynamics=False),
    "coupling": Parameter(float, 1.0, "coupling J", "energy"),
    "J2": Parameter(float, 0.0, "coupling J₂", "energy"),
    "J3": Parameter(float, 0.0, "coupling J₃", "energy"),
}
# Names that a workflow or some magnet uses for something else.
_NOT_COUPLINGS = {
    *(PARAMETERS.keys() - SHELL_COUPLINGS),
    *("T", "q", "field", "anisotropy", "acceptance", "helicity", "correlation_function"),
    *("name", "seed", "seeds", "start", "sample", "sweep", "sweeps", "status", "level"),
}


def named_couplings(values: Mapping[str, Any]) -> dict[str, Parameter]:
    """The couplings that a cell of one's own names. It must use any other that is given."""
    names = crystal.coupling_names(values)
    return _couplings(names) if names else {}


@functools.lru_cache(maxsize=16)
def _couplings(names: tuple[str, ...]) -> dict[str, Parameter]:
    for name in names:
        if name in _NOT_COUPLINGS or name.startswith("_"):
            raise InputError(f"model.lattice.bonds: a coupling cannot be named '{name}'")
    unused = [name for name in SHELL_COUPLINGS if name not in names]
    return {name: Parameter(crystal.UNUSED, PARAMETERS[name].default) for name in unused} | {
        name: Parameter(float, ..., f"coupling {name}", "energy")
        for name in names
        if name != "coupling"
    }


def size_of(p: Parameters) -> int:
    """N, the number of sites."""
    return lattice_of(p).sites


def check(p: Parameters) -> None:
    """Refuse what no magnet supports."""
    crystal.check(p)
    if p.order or not lattice_of(p).classic:
        raise ValueError("lattice: the kernels serve only the classic lattices, with no `order`")
    if p.correlation_length and p.boundary != "periodic":
        raise ValueError("correlation_length: it needs periodic boundaries")


def hint(p: Parameters) -> str:
    """Point from a local update to the cluster updates."""
    if p.update in CLUSTER_UPDATES:
        return ""
    return 'Large or stuck systems gain from update = "wolff" or "swendsen-wang", in a new store.'


def structure_series(p: Parameters) -> dict[str, Series]:
    """The structure factor's series, if it is asked for."""
    label = "structure factor at the smallest wave vector"
    return {"S": Series(label, "1")} if p.correlation_length else {}


def observables(series: Named, p: Parameters, hamiltonian: Any = None) -> dict[str, Any]:
    """The powers of e = H/N and m = M/N, and any series whose plain mean is needed."""
    per_site = 1 / size_of(p)
    e = (series.E if hamiltonian is None else hamiltonian) * per_site
    plain = {name: series[name] for name in ("S", "accepted") if name in series}
    return {"e": e, "e2": e * e, **order_powers(series.M * per_site), **plain}


def order_powers(m: Any, prefix: str = "") -> dict[str, Any]:
    """The observables of an order parameter."""
    m2 = m * m
    return {f"{prefix}abs_m": np.abs(m), f"{prefix}m2": m2, f"{prefix}m4": m2 * m2}


def results(p: Parameters, with_acceptance: bool, order: str = "") -> dict[str, Result]:
    """A magnet's results. `order` is the prefix of the order parameter that gives ξ."""

    def xi(mean: Named, p: Parameters) -> Any:
        ratio = size_of(p) * mean[f"{order}m2"] / mean.S
        return np.sqrt(ratio - 1) / lattice_of(p).smallest_waves.wave_number

    return {
        "energy": mean_of("e", "energy per site", "energy"),
        "specific_heat": Result(
            lambda mean, p: p.beta**2 * size_of(p) * (mean.e2 - mean.e**2),
            "specific heat per site",
            "k_B",
        ),
        **order_results(),
        **({"xi": Result(xi, "correlation length ξ", "bonds")} if p.correlation_length else {}),
        **(ACCEPTANCE_RATE if with_acceptance else {}),
    }


def order_results(prefix: str = "") -> dict[str, Result]:
    """The results of an order parameter, whose observables carry `prefix`."""
    kind, m1, m2, m4 = prefix.replace("_", " "), f"{prefix}abs_m", f"{prefix}m2", f"{prefix}m4"
    return {
        f"{prefix or 'abs_'}magnetization": mean_of(m1, f"{kind}magnetisation ⟨|m|⟩", "1"),
        m2: mean_of(m2, f"{kind}⟨m²⟩", "1"),
        f"{prefix}susceptibility": Result(
            lambda mean, p: p.beta * size_of(p) * (mean[m2] - mean[m1] ** 2),
            f"{kind}susceptibility per site",
            "1/energy",
        ),
        f"{prefix}binder": Result(
            lambda mean, _: 1 - mean[m4] / (3 * mean[m2] ** 2), f"{kind}Binder cumulant", "1"
        ),
    }
