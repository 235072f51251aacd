"""The variables of the dataset of `critical`, with their long names."""

from sweep.analysis.crossed import Crossed

#: These have no `_err`.
EXACT = (
    "chi2",
    "dof",
    "L_min",
    "beta_c_stat",
    "beta_c_drift",
    "chi2_from",
    "dof_from",
    "ratio_at_beta_c_fit",
    "equal_weight_beta_fit",
)


def _fitted(crossed: Crossed) -> dict[str, str]:
    ratios = [Crossed("binder"), *[Crossed("q_binder")] * crossed.of_overlap, crossed]
    return {
        "beta_c": "β at the transition",
        "nu_c": "ν",
        "gamma_over_nu_c": "γ/ν",
        **{f"{ratio.variable}_c": f"{ratio.long_name} at the transition" for ratio in ratios},
        "latent_heat": "latent heat per site",
        "chi2": "χ² of the fit",
        "dof": "degrees of freedom of the fit",
    }


def at_infinite_size(crossed: Crossed) -> dict[str, str]:
    """What is found once."""
    return {
        **_fitted(crossed),
        "T_c": "temperature at the transition",
        "beta_c_stat": "statistical part of the error of beta_c",
        "beta_c_drift": "part of the error of beta_c from the drift with size",
        "L_min": "smallest size in the fit",
    }


def by_pair(crossed: Crossed) -> dict[str, str]:
    """What is found for each size with the next."""
    found = {
        "beta": "β at the crossing",
        "T": "temperature at the crossing",
        crossed.variable: f"{crossed.long_name} at the crossing",
        "nu": "effective ν, from the quotient of the slopes",
    }
    if not crossed.of_overlap:
        found["gamma_over_nu"] = "effective γ/ν, from the quotient of the susceptibilities"
    return found


def by_size(crossed: Crossed) -> dict[str, str]:
    """All that is found along the size."""
    ratio = "β × helicity modulus" if crossed == Crossed("helicity") else crossed.long_name
    return {
        **by_pair(crossed),
        "susceptibility_peak_beta": "β of the susceptibility's peak",
        "susceptibility_peak": "height of the susceptibility's peak",
        "specific_heat_peak_beta": "β of the specific heat's peak",
        "specific_heat_peak": "height of the specific heat's peak",
        **{f"{name}_from": f"{text}, from this size on" for name, text in _fitted(crossed).items()},
        "ratio_at_beta_c": f"{ratio} at the transition",
        "ratio_at_beta_c_fit": f"the fit's {ratio} at the transition",
        "equal_weight_beta": "β at which the two phases have equal weights",
        "equal_weight_beta_fit": "the fit's β of equal weights",
        "energy_gap": "difference of the two phases' energies per site",
        "barrier": "ln(peak / valley) of the energy's distribution",
    }
