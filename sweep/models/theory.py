"""What is known of a model's phase transition before any data is seen."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

KINDS = ("continuous", "first_order", "bkt", "none")


@dataclass(frozen=True)
class Theory:
    """By default nothing is known, and `sweep.critical` decides from the data alone."""

    kinds: tuple[str, ...] = KINDS  # those that are not ruled out
    reason: str = ""  # what rules out the others, or what else a user should know if none is found
    dimension: int | None = None  # the power of the size with which the number of sites grows
    omegas: tuple[float, float] | None = None  # the range of the leading correction's exponent
    has_surface: bool | None = None  # which adds corrections in 1/L
    falls_apart: bool = False  # into parts that no bond joins
    against_helicity: str = ""  # why the helicity modulus cannot place a BKT transition

    @property
    def is_first_order(self) -> bool:
        return self.kinds == ("first_order",)


def common(theories: Collection[Theory]) -> Theory:
    """What holds for all of these: each kind that one allows, and each objection that one has."""

    def shared(name: str) -> Any:
        values = {getattr(one, name) for one in theories}
        return values.pop() if len(values) == 1 else getattr(Theory(), name)

    return Theory(
        kinds=tuple(kind for kind in KINDS if any(kind in one.kinds for one in theories)),
        reason=max(one.reason for one in theories),
        falls_apart=any(one.falls_apart for one in theories),
        against_helicity=max(one.against_helicity for one in theories),
        **{name: shared(name) for name in ("dimension", "omegas", "has_surface")},
    )
