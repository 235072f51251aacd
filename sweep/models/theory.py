"""What is known of a model's phase transition before any data is seen."""

from dataclasses import dataclass

KINDS = ("continuous", "first_order", "bkt", "none")


@dataclass(frozen=True)
class Theory:
    """By default nothing is known, and `sweep.critical` decides from the data alone."""

    kinds: tuple[str, ...] = KINDS  # those that are not ruled out
    reason: str = ""  # a sentence on what rules out the others
    dimension: int | None = None  # the power of the size with which the number of sites grows
    omegas: tuple[float, float] | None = None  # the range of the leading correction's exponent
    has_surface: bool | None = None  # which adds corrections in 1/L
    against_helicity: str = ""  # why the helicity modulus cannot place a BKT transition
