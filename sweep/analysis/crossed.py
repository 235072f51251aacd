"""The quantity whose curves cross at a critical point, because there it is the same at any size."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from sweep.errors import InputError
from sweep.models.protocol import Model
from sweep.statistics.scaling import Curve
from sweep.store.manifest import Manifest
from sweep.values import word

_KINDS = {
    "binder": "Binder cumulant",
    "xi": "ξ/L",
    "q_binder": "Binder cumulant of the overlap",
    "q_xi": "ξ/L of the overlap",
    "helicity": "helicity modulus",
}


class Crossed(NamedTuple):
    """One of `_KINDS`, divided by the `power` of L that it has at a critical point."""

    of: str
    dimension: int = 2

    @classmethod
    def in_dataset(cls, attributes: Mapping[Hashable, Any]) -> "Crossed":
        """That of a dataset of `critical`."""
        return cls(attributes["of"], attributes.get("dimension", 2))

    @property
    def is_length(self) -> bool:
        return self.of.endswith("xi")

    @property
    def power(self) -> int:
        return 2 - self.dimension if self.of == "helicity" else int(self.is_length)

    @property
    def of_overlap(self) -> bool:
        return self.of.startswith("q_")

    @property
    def variable(self) -> str:
        """The name of its value at a crossing."""
        return self.of + {1: "_over_L", 0: "", -1: "_times_L", -2: "_times_L2"}[self.power]

    @property
    def long_name(self) -> str:
        return _KINDS[self.of] + {-1: " × L", -2: " × L²"}.get(self.power, "")

    @property
    def title(self) -> str:
        return "Binder crossings" if self.of == "binder" else f"Crossings: {self.long_name}"

    def result(self, results: Mapping[str, Any]) -> str:
        """The result that it is made from."""
        return order_parameter(results) * (self.of == "binder") + self.of

    def curve(self, by_result: Mapping[str, Curve], size: float) -> Curve | None:
        found = by_result.get(self.result(by_result))
        return found and Curve(found.betas, found.replicas / float(size) ** self.power)


def order_parameter(by_result: Mapping[str, Any]) -> str:
    """The prefix of the results that belong to the order parameter."""
    return "staggered_" if "staggered_binder" in by_result else ""


def choose(manifest: Manifest, model: Model, of: str | None = None) -> Crossed:
    """What was asked for; or else `binder`, but for a glass and for a BKT transition."""
    alongs = (manifest.point(key).along for key in manifest.requested)
    slices = {tuple(v for n, v in at.items() if n != "beta"): at for at in alongs}
    points = [model.at(manifest.values(along)) for along in slices.values()]
    theories = [model.theory_at(p) for p in points]
    wanted = [word("of", of, _KINDS)] if of else ["binder"]
    # A user's model is taken for a glass if it has the results of an overlap.
    if not of and manifest.blocks and (not model.is_glass or all(map(model.is_glass, points))):
        wanted = ["q_xi", "q_binder", *wanted]
    if not of and all("bkt" in one.kinds and "continuous" not in one.kinds for one in theories):
        wanted = ["helicity", *wanted]
    name = next((name for name in wanted if name in manifest.results), None)
    if name is None:
        raise InputError(
            f"crossings need the result '{wanted[-1]}', which the model '{manifest.model}' lacks"
        )
    if name != "helicity":
        return Crossed(name)
    dimensions = {max(one.dimension or 2, 2) for one in theories}
    if len(dimensions) > 1:
        raise InputError(
            "of: the helicity modulus scales with the dimension, and the store has several"
        )
    return Crossed(name, dimensions.pop())
