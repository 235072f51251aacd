"""Reading a cell of one's own, and refusing the slips of a hand-written list of bonds."""

import functools
import itertools
import json
import keyword
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from sweep.errors import InputError
from sweep.lattices.cells import SAME_LENGTH, SHELL_COUPLINGS, Bond, Cell, Rows, shells
from sweep.values import listed, scalar, table, with_thirds

MAX_DIMENSION = 4
MAX_CELL_SITES = 128
MAX_COORDINATION = 64
MAX_SHELL = 32
# Unit vectors that span less volume than this are dependent, but for the rounding of their digits.
_LEAST_VOLUME = 2e-3

_Length = Annotated[float, Interval(ge=-1e6, le=1e6)]
_Offset = Annotated[int, Interval(ge=-1000, le=1000)]
_Shell = Annotated[int, Interval(ge=1, le=MAX_SHELL)]


def canonical(key: str, given: Mapping[str, Any]) -> str:
    """A checked cell as JSON, with its defaults filled in, so that equal cells read the same."""
    parts = table(key, given, ("vectors", "sites", "bonds"))
    if missing := {"vectors", "bonds"} - set(parts):
        raise InputError(f"{key}.{max(missing)}: it is missing")
    rows = listed(f"{key}.vectors", parts["vectors"], "vectors")
    dimension = len(rows)
    if dimension > MAX_DIMENSION:
        raise InputError(f"{key}.vectors: there are {dimension}, and the limit is {MAX_DIMENSION}")
    if len(listed(f"{key}.vectors[0]", rows[0], "numbers")) > dimension:
        raise InputError(
            f"{key}.vectors: with {dimension} vector(s), each vector and site has {dimension} "
            "number(s). For a ladder or bilayer, leave out the direction that does not repeat, "
            "shift the second leg or layer within the cell, as in sites = "
            f"{[[0] * dimension, [0.5] * dimension]}, and list the bonds with from, to and cell"
        )
    vectors = _rows(f"{key}.vectors", rows, dimension)
    sites = listed(f"{key}.sites", parts.get("sites", [[0] * dimension]), "positions")
    if len(sites) > MAX_CELL_SITES:
        raise InputError(f"{key}.sites: there are {len(sites)}, and the limit is {MAX_CELL_SITES}")
    sites = [list(map(with_thirds, row)) for row in _rows(f"{key}.sites", sites, dimension)]
    entries = listed(f"{key}.bonds", parts["bonds"], "bonds")
    if len(entries) > len(sites) * MAX_COORDINATION // 2:
        raise InputError(f"{key}.bonds: a site may have at most {MAX_COORDINATION} bonds")
    bonds = [_entry(f"{key}.bonds[{k}]", e, len(sites), dimension) for k, e in enumerate(entries)]
    text = json.dumps({"vectors": vectors, "sites": sites, "bonds": bonds})
    try:
        own_cell(text)
    except InputError as error:
        raise InputError(f"{key}.{error}") from None
    return text


@functools.lru_cache(maxsize=16)
def own_cell(text: str) -> Cell:
    """The cell of a `canonical` text."""
    parts = json.loads(text)
    cell = Cell("own", tuple(map(tuple, parts["vectors"])), tuple(map(tuple, parts["sites"])))
    _check_geometry(cell)
    cell = cell.with_bonds(_bonds(cell, parts["bonds"]))
    for site, ends in enumerate(cell.ends):
        if len(ends) > MAX_COORDINATION:
            raise InputError(
                f"bonds: site {site} has {len(ends)}, and the limit is {MAX_COORDINATION}"
            )
    return cell


def _rows(key: str, given: Any, dimension: int) -> Rows:
    what = f"{dimension} number(s), one for each lattice vector"
    rows = [listed(f"{key}[{k}]", row, what, dimension) for k, row in enumerate(given)]
    return tuple(tuple(scalar(key, x, _Length) for x in row) for row in rows)


def _entry(key: str, given: Any, sites: int, dimension: int) -> dict[str, Any]:
    """One entry of `bonds`: a shell, or a single bond."""
    parts = table(key, given, ("shell", "from", "to", "cell", "coupling"))
    name = parts.pop("coupling", SHELL_COUPLINGS[0])
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(
            f'{key}.coupling: expected a name such as "Ja", not {name!r}; '
            "its value goes under [model] or [grid]"
        )
    if set(parts) == {"shell"}:
        return {"shell": scalar(f"{key}.shell", parts["shell"], _Shell), "coupling": name}
    if "shell" in parts or (sites > 1 and not {"from", "to"} <= set(parts)):
        raise InputError(f"{key}: give either shell, or from, to and cell")
    ends = {end: scalar(f"{key}.{end}", parts.get(end, 0), int) for end in ("from", "to")}
    for end, site in ends.items():
        if not 0 <= site < sites:
            raise InputError(f"{key}.{end}: there is no site {site}; they are 0 to {sites - 1}")
    what = f"{dimension} whole number(s)"
    offset = listed(f"{key}.cell", parts.get("cell", [0] * dimension), what, dimension)
    return {**ends, "cell": [scalar(f"{key}.cell", n, _Offset) for n in offset], "coupling": name}


def _check_geometry(cell: Cell) -> None:
    lengths = np.linalg.norm(cell.vectors, axis=1)
    if abs(np.linalg.det(cell.vectors)) <= _LEAST_VOLUME * lengths.prod():
        raise InputError("vectors: they are linearly dependent, so the cell has no volume")
    apart = np.array(cell.sites)[:, None] - cell.sites
    distances = np.linalg.norm((apart - np.rint(apart)) @ cell.vectors, axis=-1)
    for first, second in np.argwhere(np.triu(distances < SAME_LENGTH * lengths.min(), 1)):
        raise InputError(f"sites: {first} and {second} are at one place, up to whole cells")


def _bonds(cell: Cell, entries: list[dict[str, Any]]) -> list[Bond]:
    """Every bond of the entries. A listed bond may add another coupling to that of a shell."""
    try:
        deepest = max(entry.get("shell", 0) for entry in entries)
        by_shell = list(itertools.islice(shells(cell), deepest))
    except InputError as error:
        raise InputError(f"bonds: {error}") from None
    bonds: list[Bond] = []
    earlier: dict[tuple[Any, ...], list[int]] = {}
    for k, entry in enumerate(entries):
        name = entry["coupling"]
        if "shell" in entry:
            found = [bond._replace(coupling=name) for bond in by_shell[entry["shell"] - 1]]
        else:
            found = [Bond(entry["from"], entry["to"], tuple(entry["cell"]), name)]
        for bond in found:
            if bond == bond.reversed():
                raise InputError(f"bonds[{k}]: it joins site {bond.source} to itself")
            pair = bond.oriented()._replace(coupling="")
            for other in earlier.setdefault(pair, []):
                if repeat := _repeat(entries[other], entry):
                    raise InputError(
                        f"bonds[{k}]: the bond {bond} is {repeat} bonds[{other}]; "
                        "give each bond once, from either end"
                    )
            earlier[pair].append(k)
        bonds += found
    return bonds


def _repeat(first: dict[str, Any], second: dict[str, Any]) -> str:
    """How an entry repeats an earlier one that joins the same pair, if it does."""
    if ("shell" in first) != ("shell" in second):
        return "also given by" if first["coupling"] == second["coupling"] else ""
    same_way = all(first.get(part) == second.get(part) for part in ("from", "cell"))
    return "also given by" if same_way else "the reverse of"
