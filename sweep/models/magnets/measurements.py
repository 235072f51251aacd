"""What is measured on a magnet, and what is derived from that."""

import math
from typing import Any

import numpy as np

from sweep.lattices.order import length_unit
from sweep.lattices.parameters import lattice_of
from sweep.models.common import ACCEPTANCE_RATE, ACCEPTED
from sweep.models.magnets.disorder import has_symmetric_bonds
from sweep.models.magnets.ordering import is_staggered
from sweep.models.magnets.spin import Spin
from sweep.models.protocol import Named, Parameters, Result, Series, mean_of

_TWIST = {
    "stiffness": Series("Σ J d² sᵢ·sⱼ, with d a bond's extent along an axis", "energy"),
    "current2": Series("(Σ J d sᵢ × sⱼ)², the squared spin current along an axis", "energy²"),
}


def size_of(p: Parameters) -> int:
    """N, the number of sites."""
    return lattice_of(p).sites


def has_length(spin: Spin, p: Parameters) -> bool:
    """Whether `xi` is measured. On average, symmetric bonds leave two vectors uncorrelated."""
    return bool(p.correlation_length and (spin.colours or not has_symmetric_bonds(p)))


def series(spin: Spin, p: Parameters) -> dict[str, Series]:
    """A magnet's series. Only Ising's sums have a sign; the others are lengths."""
    ising = not (spin.colours or spin.continuous)
    if spin.counts_bonds(p):
        product = "sᵢsⱼ" if ising else "δ(sᵢ, sⱼ)"
        found = {"E": Series(f"-Σ {product} over the bonds", "1", "int32")}
    else:
        found = {"E" if spin.continuous else "H": Series("total energy", "energy")}
    found["M"] = _total("magnetisation", signed=ising)
    if p.field and not ising:
        found["M_parallel"] = Series("total magnetisation along the field", "1")
    if is_staggered(p):
        found["M_staggered"] = _total("staggered magnetisation", signed=ising and not p.order)
    if _counts_moves(spin, p):
        found |= ACCEPTED
    if has_length(spin, p):
        found["S"] = Series("structure factor at the smallest wave vector", "1")
    return found | (_TWIST if getattr(p, "helicity", False) else {})


def _total(what: str, signed: bool) -> Series:
    if signed:
        return Series(f"total {what}", "1", "int32")
    return Series(f"length of the total {what}", "1")


def _counts_moves(spin: Spin, p: Parameters) -> bool:
    """The packed kernel does not count its flips, so no Ising sweep in fixed order does."""
    in_order = p.update in ("metropolis", "overrelaxed") and (spin.colours or spin.continuous)
    return bool(in_order or p.update == "random-site")


def hamiltonian(spin: Spin, series: Named, p: Parameters) -> Any:
    """Each sample's H."""
    if not spin.counts_bonds(p):
        return series.E if spin.continuous else series.H
    bonds = series.E if p.coupling == 1 else p.coupling * series.E
    return bonds - p.field * series.M if p.field else bonds


def observables(spin: Spin, series: Named, p: Parameters) -> dict[str, Any]:
    """The powers of e = H/N and m = M/N, and any series whose plain mean is needed."""
    per_site = 1 / size_of(p)
    e = hamiltonian(spin, series, p) * per_site
    found = {"e": e, "e2": e * e, **_powers(series.M * per_site)}
    found |= {name: series[name] for name in ("S", "accepted", *_TWIST) if name in series}
    if p.field:
        found["m"] = series.get("M_parallel", series.M) / size_of(p)
    if is_staggered(p):
        found |= _powers(series.M_staggered / size_of(p), "staggered_")
    return found


def _powers(m: Any, prefix: str = "") -> dict[str, Any]:
    m2 = m * m
    return {f"{prefix}abs_m": np.abs(m), f"{prefix}m2": m2, f"{prefix}m4": m2 * m2}


def results(spin: Spin, p: Parameters) -> dict[str, Result]:
    """A magnet's results."""
    order = "staggered_" if is_staggered(p) else ""

    def specific_heat(mean: Named, p: Parameters) -> Any:
        return p.beta**2 * size_of(p) * (mean.e2 - mean.e**2)

    def xi(mean: Named, p: Parameters) -> Any:
        ratio = size_of(p) * mean[f"{order}m2"] / mean.S
        return np.sqrt(ratio - 1) / lattice_of(p).smallest_waves.wave_number

    found = {
        "energy": mean_of("e", "energy per site", "energy"),
        "specific_heat": Result(specific_heat, "specific heat per site", "k_B"),
        **_order_results(),
    }
    if has_length(spin, p):
        found["xi"] = Result(xi, "correlation length ξ", length_unit(p), of_averages=True)
    if _counts_moves(spin, p):
        found |= ACCEPTANCE_RATE
    found |= _order_results(order)
    if p.field:  # at zero field an ordered chain keeps its sign, and this mean says nothing
        found["magnetization"] = mean_of("m", "magnetisation ⟨m⟩", "1")
    if getattr(p, "helicity", False):
        found["helicity"] = Result(_helicity, "helicity modulus Υ", "energy")
    return found


def _helicity(mean: Named, p: Parameters) -> Any:
    """The free energy's curvature under a twist, per volume (Fisher, Barber and Jasnow, 1973)."""
    lattice = lattice_of(p)
    volume = math.prod(lattice.sides) * abs(np.linalg.det(lattice.cell.vectors))
    return (mean.stiffness - p.beta * mean.current2) / volume


def _order_results(prefix: str = "") -> dict[str, Result]:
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
            lambda mean, _: 1 - mean[m4] / (3 * mean[m2] ** 2),
            f"{kind}Binder cumulant",
            "1",
            of_averages=True,
        ),
    }
