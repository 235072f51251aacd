"""The Ising model, H = -J Σ sᵢsⱼ - h Σ sᵢ: what is measured and derived."""

from typing import Any

from sweep.exact.ising import kaufman
from sweep.models import ising_chain, magnet
from sweep.models.common import ACCEPTANCE, ACCEPTED
from sweep.models.ising_chain import is_staggered
from sweep.models.protocol import Model, Named, Parameter, Parameters, Result, Series, mean_of


def _series(p: Parameters) -> dict[str, Series]:
    staggered = Series("total staggered magnetisation", "1", "int32")
    return {
        "E": Series("-Σ sᵢsⱼ over the bonds", "1", "int32"),
        "M": Series("total magnetisation", "1", "int32"),
        **({"M_staggered": staggered} if is_staggered(p) else {}),
        **(ACCEPTED if p.update == "random-site" else {}),
        **magnet.structure_series(p),
    }


def _hamiltonian(series: Named, p: Parameters) -> Any:
    bonds = series.E if p.coupling == 1 else p.coupling * series.E
    return bonds - p.field * series.M if p.field else bonds


def _observables(series: Named, p: Parameters) -> dict[str, Any]:
    found = magnet.observables(series, p, _hamiltonian(series, p))
    if p.field:
        found["m"] = series.M / magnet.size_of(p)
    if is_staggered(p):
        found |= magnet.order_powers(series.M_staggered / magnet.size_of(p), "staggered_")
    return found


def _results(p: Parameters) -> dict[str, Result]:
    order = "staggered_" if is_staggered(p) else ""
    found = magnet.results(p, p.update == "random-site", order) | magnet.order_results(order)
    if p.field:  # at zero field an ordered chain keeps its sign, and this mean says nothing
        found["magnetization"] = mean_of("m", "magnetisation ⟨m⟩", "1")
    return found


def _against_clusters(p: Parameters) -> str:
    """Why cluster updates cannot serve a point, if they cannot."""
    if p.field:
        return "in a field"
    if p.coupling < 0 and not is_staggered(p):
        return f"on a frustrated lattice (coupling < 0, {p.lattice}, L = {p.L})"
    return "with acceptance = 'barker'" if p.acceptance == "barker" else ""


def _check(p: Parameters) -> None:
    magnet.check(p)
    if p.update in magnet.CLUSTER_UPDATES and (reason := _against_clusters(p)):
        raise ValueError(f"update: '{p.update}' cannot be used {reason}; use 'metropolis'")
    if p.correlation_length and (p.field or (p.coupling < 0 and not is_staggered(p))):
        raise ValueError(f"correlation_length: it is not defined here {_against_clusters(p)}")


def _exact(p: Parameters) -> dict[str, float]:
    solved = (p.lattice, p.boundary, p.field) == ("square", "periodic", 0)
    if not solved or (p.coupling < 0 and not is_staggered(p)):
        return {}
    values = kaufman(p.L, p.beta * abs(p.coupling))
    return values | {"energy": abs(p.coupling) * values["energy"]}


ising = Model(
    name="ising",
    parameters={
        **magnet.PARAMETERS,
        "field": Parameter(float, 0.0, "field h", "energy"),
        "acceptance": ACCEPTANCE,
    },
    more_parameters=magnet.named_couplings,
    start=ising_chain.start,
    advance=ising_chain.advance,
    series=_series,
    observables=_observables,
    results=_results,
    check=_check,
    work=magnet.size_of,
    hamiltonian=_hamiltonian,
    exact=_exact,
    hint=lambda p: "" if _against_clusters(p) else magnet.hint(p),
)
