"""The quantity whose curves cross at a critical point, because there it is the same at any size."""

from collections.abc import Mapping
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
}


class Crossed(NamedTuple):
    """One of `_KINDS`. A length is divided by the size."""

    of: str

    @property
    def is_length(self) -> bool:
        return self.of.endswith("xi")

    @property
    def of_overlap(self) -> bool:
        return self.of.startswith("q_")

    @property
    def variable(self) -> str:
        """The name of its value at a crossing."""
        return self.of + "_over_L" * self.is_length

    @property
    def long_name(self) -> str:
        return _KINDS[self.of]

    @property
    def title(self) -> str:
        return "Binder crossings" if self.of == "binder" else f"Crossings: {self.long_name}"

    def result(self, results: Mapping[str, Any]) -> str:
        """The result that it is made from."""
        return order_parameter(results) * (self.of == "binder") + self.of

    def curve(self, by_result: Mapping[str, Curve], size: float) -> Curve | None:
        found = by_result.get(self.result(by_result))
        return found and Curve(found.betas, found.replicas / size**self.is_length)


def order_parameter(by_result: Mapping[str, Any]) -> str:
    """The prefix of the results that belong to the order parameter."""
    return "staggered_" if "staggered_binder" in by_result else ""


def choose(manifest: Manifest, model: Model, of: str | None = None) -> Crossed:
    """What was asked for; or else the overlap's for a glass, and `binder` for all others."""
    wanted = [word("of", of, _KINDS)] if of else ["binder"]
    if not of and _is_glass(manifest, model):
        wanted = ["q_xi", "q_binder", *wanted]
    for name in wanted:
        if name in manifest.results:
            return Crossed(name)
    raise InputError(
        f"crossings need the result '{wanted[-1]}', which the model '{manifest.model}' lacks"
    )


def _is_glass(manifest: Manifest, model: Model) -> bool:
    """A user's model is taken for one if it has the results of an overlap."""
    if not (manifest.blocks and model.is_glass):
        return bool(manifest.blocks)
    points = (manifest.point(key).along for key in manifest.requested)
    return all(model.is_glass(model.at(manifest.values(along))) for along in points)
