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
    wanted = {}
    for name, given in conditions.items():
        given = given.tolist() if hasattr(given, "tolist") else given
        values = given if isinstance(given, list | tuple | set | range) else [given]
        if name == "T" and name not in known and "beta" in known:
            now, gone = (
                {tidy(1 / float(beta)): beta for beta in axes.get("beta", ()) if beta}
                for axes in (known, manifest.dropped)
            )
            meant = [_meant(name, scalar(name, T, Positive), [*now], [*gone]) for T in values]
            allowed.append(("beta", [(gone | now)[T] for T in meant]))
        elif name in known:
            meant = [_meant(name, x, known[name], manifest.dropped.get(name, [])) for x in values]
            allowed.append((name, meant))
        else:
            raise KeywordError(name, "the store's points have no such parameter", manifest.axes)
        wanted[name] = " or ".join(map(plain_value, meant))
    points = [
        point
        for point in map(manifest.point, manifest.requested)
        if all(manifest.values(point.along)[name] in values for name, values in allowed)
    ]
    if not points:
        is_gone = any(
            set(values) - set(known[name]) for name, values in allowed if name in manifest.axes
        )
        why = ": it has been dropped already" * is_gone
        raise InputError(f"the store has no point at {label(wanted)}{why}")
    chosen = set(points)
    for point in points:
        if not chosen.issuperset(manifest.rungs(point)):
            raise InputError(
                f"{point} is a rung of a ladder, which cannot lose one; "
                "drop the whole ladder, by leaving out beta and T"
            )
    return points


def _meant(name: str, given: Any, known: list[Any], dropped: list[Any]) -> Any:
    """The value itself, or else the only one that a table shows like it.

    The dropped ones count too, or a repeated command would take a neighbour.
    """
    if isinstance(given, str) and type(known[0]) in (int, float):
        given = scalar(name, given, float)
    ever = known + [value for value in dropped if value not in known]
    if given in ever:
        return ever[ever.index(given)]
    shown = plain_value(given).lower()
    if len(alike := [value for value in ever if plain_value(value).lower() == shown]) == 1:
        return alike[0]
    listed = ", ".join(map(str, sorted(known)[:_MOST_LISTED]))
    more = ", ..." * (len(known) > _MOST_LISTED)
    raise InputError(f"{name}: the store has {listed}{more}, not {shown}")


def as_typed(manifest: Manifest, point: Point) -> str:
    """A point as its workflow gave it, and as the tables show it."""
    shown = {}
    for name, value in point.along.items():
        in_temperature = name == "beta" and manifest.in_temperature and value
        shown["T" if in_temperature else name] = plain_value(1 / value if in_temperature else value)
    return label(shown)
