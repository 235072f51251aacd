"""Deciding the kind of transition: first by what is known of the model, and then by the data."""

from sweep.analysis.transitions.bkt import bkt
from sweep.analysis.transitions.continuous import continuous
from sweep.analysis.transitions.findings import Finding, Sizes
from sweep.analysis.transitions.first_order import coexisting, first_order
from sweep.analysis.transitions.fitting import NoFit
from sweep.statistics.scaling import peak


def decide(given: Sizes) -> Finding:
    """The kind of transition and its values; or else what would settle it."""
    kinds, reason = given.theory.kinds, given.theory.reason
    if kinds == ("none",):
        return Finding("none", reason)
    if "first_order" in kinds:
        phases = {L: two for L, line in given.lines.items() if (two := coexisting(line))}
        # Two peaks that larger sizes have lost belong to the small lattice, not to the model.
        if phases and not _has_one_peak_beyond(given, max(phases)):
            return first_order(given, phases)
    planar_helicity = given.crossed.of == "helicity" and (given.dimension or 2) < 3
    try:
        if "bkt" in kinds and (planar_helicity or "continuous" not in kinds):
            return bkt(given)
        if "continuous" in kinds:
            return continuous(given)
        advice = (
            "No size shows two peaks in its energy: add values of beta near the peak of the "
            "specific heat, or larger sizes."
        )
    except NoFit as refusal:
        advice = str(refusal)
    return Finding("bkt" if kinds == ("bkt",) else "undecided", f"{reason} {advice}".strip())


def _has_one_peak_beyond(given: Sizes, size: float) -> bool:
    """Whether a larger size has a clear peak of the specific heat, and so has seen all there is."""
    larger = (line for L, line in given.lines.items() if size < L)
    return any((c := line.curves.get("specific_heat")) and peak(c) is not None for line in larger)
