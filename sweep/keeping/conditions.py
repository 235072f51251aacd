"""The points of a store that meet conditions such as beta=4.4."""

from collections.abc import Mapping
from typing import Any

from sweep.errors import InputError, KeywordError
from sweep.store.identities import Point
from sweep.store.manifest import Manifest
from sweep.text import label, plain_value
from sweep.values import Positive, scalar, tidy

_MOST_LISTED = 12  # values in a message


def matching(manifest: Manifest, conditions: Mapping[str, Any]) -> list[Point]:
    """The points that have, for each name, its value or one of its list. Ladders come whole."""
    known: dict[str, list[Any]] = {
        name: [value] for name, value in manifest.fixed.items()
    } | manifest.axes
    if manifest.updates:
        known["update"] = list(dict.fromkeys([*known["update"], *manifest.updates.values()]))
    allowed: list[tuple[str, list[Any]]] = []
    for name, given in conditions.items():
        given = given.tolist() if hasattr(given, "tolist") else given
        values = given if isinstance(given, list | tuple | set | range) else [given]
        if name == "T" and name not in known and "beta" in known:
            temperatures = {tidy(1 / beta): beta for beta in known["beta"] if beta}
            meant = (_meant(name, scalar(name, T, Positive), list(temperatures)) for T in values)
            allowed.append(("beta", [temperatures[T] for T in meant]))
        elif name in known:
            allowed.append((name, [_meant(name, value, known[name]) for value in values]))
        else:
            raise KeywordError(name, "the store's points have no such parameter", manifest.axes)
    points = [
        point
        for point in map(manifest.point, manifest.requested)
        if all(manifest.values(point.along)[name] in values for name, values in allowed)
    ]
    if not points:
        wanted = {name: " or ".join(map(str, values)) for name, values in allowed}
        raise InputError(f"the store has no point at {label(wanted)}")
    chosen = set(points)
    for point in points:
        if not chosen.issuperset(manifest.rungs(point)):
            raise InputError(
                f"{point} is a rung of a ladder, which cannot lose one; "
                "drop the whole ladder, by leaving out beta and T"
            )
    return points


def _meant(name: str, given: Any, known: list[Any]) -> Any:
    """The value itself, or else the only one that a table shows like it."""
    if isinstance(given, str) and type(known[0]) in (int, float):
        given = scalar(name, given, float)
    if given in known:
        return known[known.index(given)]
    shown = plain_value(given).lower()
    if len(alike := [value for value in known if plain_value(value).lower() == shown]) == 1:
        return alike[0]
    listed = ", ".join(map(str, sorted(known)[:_MOST_LISTED]))
    more = ", ..." * (len(known) > _MOST_LISTED)
    raise InputError(f"{name}: the store has {listed}{more}, not {shown}")
