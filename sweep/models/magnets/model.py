"""What Ising, Potts, XY and Heisenberg magnets share: their parameters, and what they refuse."""

import functools
from collections.abc import Mapping
from typing import Any, Literal

from sweep.errors import InputError
from sweep.lattices import order
from sweep.lattices import parameters as crystal
from sweep.lattices.cells import SHELL_COUPLINGS
from sweep.lattices.parameters import couplings_of, is_frustrated, lattice_of
from sweep.models.common import BETA
from sweep.models.magnets import disorder, measurements, sampler, thermodynamics
from sweep.models.magnets.disorder import has_random_signs
from sweep.models.magnets.spin import Spin
from sweep.models.magnets.theory import theory
from sweep.models.magnets.updates import CLUSTER_UPDATES, IN_ORDER
from sweep.models.protocol import Model, Parameter, Parameters

PARAMETERS = {
    "beta": BETA,
    "L": Parameter(crystal.SIZE, long_name="linear size L", units="cells"),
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
    "field": Parameter(float, 0.0, "field h", "energy"),
    **disorder.PARAMETERS,
}
# Names that a workflow or some magnet uses for something else.
_NOT_COUPLINGS = {
    *(PARAMETERS.keys() - SHELL_COUPLINGS),
    *("T", "q", "anisotropy", "acceptance", "helicity", "correlation_function"),
    *("name", "seed", "seeds", "start", "sample", "sweep", "sweeps", "status", "level"),
    *("realization", "realizations"),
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


def magnet_model(spin: Spin, **parameters: Parameter) -> Model:
    """The model of a kind of spin, with any `parameters` of its own."""
    return Model(
        name=spin.name,
        parameters={**PARAMETERS, **parameters},
        more_parameters=named_couplings,
        start=functools.partial(sampler.start, spin),
        bundle_key=sampler.bundle_key,
        advance_bundle=functools.partial(sampler.advance, spin),
        series=functools.partial(measurements.series, spin),
        observables=functools.partial(measurements.observables, spin),
        results=functools.partial(measurements.results, spin),
        hamiltonian=functools.partial(measurements.hamiltonian, spin),
        sites=measurements.size_of,
        log_states=functools.partial(thermodynamics.log_states, spin),
        largest_jump=functools.partial(thermodynamics.largest_jump, spin),
        is_disordered=disorder.is_disordered,
        symmetric_bonds=disorder.has_symmetric_bonds,
        couplings=functools.partial(disorder.variables, spin),
        travelling=1,
        check=functools.partial(_check, spin),
        describe=functools.partial(_describe, spin),
        transition=functools.partial(theory, spin),
        hint=functools.partial(_hint, spin),
        work=measurements.size_of,
        stream=lambda p: 2 if spin.continuous or p.update in IN_ORDER else 1,
    )


def _describe(spin: Spin, p: Parameters) -> str:
    product, along = ("δ(sᵢ, sⱼ)", "δ(sᵢ, 0)") if spin.colours else ("sᵢsⱼ", "sᵢ")
    single = f" - field Σ {along}"
    if spin.continuous:
        product, last = "sᵢ·sⱼ", "ʸ" if spin.components == 2 else "ᶻ"
        single = f" - field Σ sᵢˣ - anisotropy Σ (sᵢ{last})²"
    energy = f"H = -Σ J {product}{single}, with each bond counted once"
    return "\n  ".join([crystal.describe(p), energy, *disorder.describe(p), *order.describe(p)])


def _check(spin: Spin, p: Parameters) -> None:
    crystal.check(p)
    disorder.check(p)
    boundaries = lattice_of(p).boundaries
    if spin.colours and "antiperiodic" in boundaries:
        raise ValueError("boundary: 'antiperiodic' turns spins over, and a colour has no opposite")
    if p.update in CLUSTER_UPDATES and (reason := _against_clusters(spin, p)):
        instead = "overrelaxed" if spin.continuous else "metropolis"
        raise ValueError(f"update: '{p.update}' cannot be used {reason}; use '{instead}'")
    if p.correlation_length:
        if "periodic" not in boundaries or "antiperiodic" in boundaries:
            raise ValueError("correlation_length: it needs periodic boundaries")
        if (spin.continuous or p.field) and not measurements.has_length(spin, p):
            raise ValueError(
                "correlation_length: with symmetric bonds only the overlap has one, "
                "which needs Ising spins in no field"
            )
        pinned = p.field and p.disorder != "random-field"
        if not p.order and (pinned or (is_frustrated(p) and not has_random_signs(p))):
            where = "in a field" if pinned else _frustration(p)
            raise ValueError(f"correlation_length: {where}, it needs the wave vectors of `order`")
        order.check_length(p)
    if getattr(p, "helicity", False):
        if "open" in boundaries:
            raise ValueError("helicity: an open edge lets a twist unwind; use periodic boundaries")
        if p.field or p.anisotropy:
            raise ValueError(
                "helicity: it is not defined where a field or anisotropy pins the spins"
            )


def _frustration(p: Parameters) -> str:
    values = (f"{name} = {getattr(p, name):g}" for name in (*lattice_of(p).cell.couplings, "L"))
    return f"on a frustrated lattice ({', '.join(values)})"


def _against_clusters(spin: Spin, p: Parameters) -> str:
    """Why cluster updates cannot serve a point, if they cannot."""
    if p.field:
        return "in a field"
    if spin.continuous:
        return "with anisotropy, which a reflection does not conserve" if p.anisotropy else ""
    if spin.colours:
        negative = couplings_of(p).min() < 0 or has_random_signs(p)
        return "with a negative coupling between colours" if negative else ""
    if has_random_signs(p):
        return f"on the frustrated bonds of disorder = '{p.disorder}'"
    if is_frustrated(p):
        return _frustration(p)
    return "with acceptance = 'barker'" if p.acceptance == "barker" else ""


def _hint(spin: Spin, p: Parameters) -> str:
    """Point to a faster update, if there is one."""
    better: tuple[str, ...] = CLUSTER_UPDATES
    if _against_clusters(spin, p) or is_frustrated(p) or has_random_signs(p):
        better = ("overrelaxed",) if spin.continuous else ()
    if not better or p.update in better:
        return ""
    names = " or ".join(f'"{name}"' for name in better)
    return f"Large or stuck systems gain from update = {names}, in a new store."
