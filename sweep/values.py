"""Checking and tidying the values that a user types."""

import functools
import math
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from annotated_types import Gt, Interval
from pydantic import ConfigDict, TypeAdapter, ValidationError

from sweep.errors import InputError, suggestion

MAX_AXIS = 100_000
_DEEPEST = 32  # levels of lists and tables in a file; a cell's bonds take six

Count = Annotated[int, Interval(ge=1, le=10**15)]
Positive = Annotated[float, Gt(0)]


@dataclass(frozen=True)
class Parsed:
    """A kind of value with its own reader, ``(key, given)``, which raises `InputError`."""

    read: Callable[[str, Any], Any]


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's content."""
    try:
        _descend(content := tomllib.loads(path.read_text(encoding="utf-8-sig")), _DEEPEST)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    return content


def _descend(content: Any, levels: int) -> None:
    """Raise `RecursionError` for what is nested deeper. Dotted keys parse at any depth."""
    if isinstance(content, dict | list):
        if not levels:
            raise RecursionError
        for entry in content.values() if isinstance(content, dict) else content:
            _descend(entry, levels - 1)


def table(where: str, given: Any, known: Iterable[str]) -> dict[str, Any]:
    """A copy of a table, all of whose keys are known."""
    if not isinstance(given, Mapping):
        raise InputError(f"{where}: expected a table of keys and values, not {_shown(given)}")
    for key in given:
        if key not in known:
            prefix = f"{where}." if where else ""
            raise InputError(f"{prefix}{key}: unknown key; {suggestion(str(key), known)}")
    return dict(given)


def scalar(key: str, given: Any, kind: Any) -> Any:
    """One value, as the type `kind`. Words match whatever their case."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(kind, Parsed):
        return kind.read(key, given)
    if get_origin(kind) is Literal and isinstance(get_args(kind)[0], str):
        return word(key, given, get_args(kind))
    if isinstance(given, bool) and kind is not bool:
        raise InputError(f"{key}: expected a number, not {str(given).lower()}")
    try:
        value = _adapter(kind).validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Input ").split(", unable")[0]
        reason = "should be a finite number" if problem["input"] != problem["input"] else reason
        raise InputError(f"{key}: {_shown(problem['input'])} {reason}") from None
    return tidy(value) if isinstance(value, float) else value


def listed(key: str, given: Any, what: str, length: int | None = None) -> list[Any]:
    """The items of a list that is not empty, and has the `length` if one is given."""
    items = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(items, list | tuple) or not items or length not in (None, len(items)):
        raise InputError(f"{key}: expected a list of {what}, not {_shown(given)}")
    return list(items)


def word(key: str, given: Any, known: Iterable[str]) -> str:
    """The known word that was meant."""

    def plain(text: Any) -> str:
        return str(text).strip().lower().replace("_", "-").replace(" ", "-")

    for name in known:
        if plain(name) == plain(given):
            return name
    raise InputError(f"{key}: {_shown(given)} is unknown; {suggestion(str(given), known)}")


def tidy(value: float) -> float:
    """Remove the rounding noise of arithmetic, so that 0.1 + 0.2 is the same point as 0.3."""
    rounded = float(f"{value:.12g}")
    return (rounded if abs(rounded - value) <= 16 * math.ulp(value) else value) + 0.0


def with_thirds(value: float) -> float:
    """Read 0.333, 0.6667 or 0.166 as the third, sixth or twelfth that it stands for."""
    digits = -int(Decimal(repr(value)).as_tuple().exponent)
    meant = round(12 * value) / 12
    return meant if digits >= 3 and abs(meant - value) < 0.9 * 10.0**-digits else value


def axis(key: str, given: Any, kind: Any) -> list[Any]:
    """The sorted, distinct values of a list, a range, or one value."""
    if isinstance(given, Mapping):
        given = _range(key, given)
    elif hasattr(given, "ndim"):
        given = np.ravel(given).tolist()
    elif not isinstance(given, list | tuple | set | range):
        given = [given]
    if not 0 < len(given) <= MAX_AXIS:
        raise InputError(f"{key}: it has {len(given):,} values, and needs 1 to {MAX_AXIS:,}")
    values = [scalar(key, value, kind) for value in given]
    if not all(isinstance(value, bool | int | float | str) for value in values):
        raise InputError(f"{key}: it cannot be an axis; put it under [model]")
    return sorted(set(values))


def _range(key: str, given: Mapping[str, Any]) -> list[float]:
    """Both ends are included. The arithmetic is exact, so values are the decimals meant."""
    parts = table(key, given, ("start", "stop", "num", "step"))
    if not {"start", "stop"} < set(parts) or len(parts) != 3:
        raise InputError(f"{key}: a range needs start, stop, and either num or step")
    exact = {
        name: Fraction(str(scalar(f"{key}.{name}", value, Count if name == "num" else float)))
        for name, value in parts.items()
    }
    span = exact["stop"] - exact["start"]
    if "num" in exact:
        count, step = int(exact["num"]), span / max(int(exact["num"]) - 1, 1)
    elif exact["step"] == 0:
        raise InputError(f"{key}.step: it must not be 0")
    else:
        step = abs(exact["step"]) * (-1 if span < 0 else 1)
        count = math.floor(span / step + Fraction(1, 10**9)) + 1
    if count > MAX_AXIS:
        raise InputError(f"{key}: it has {count:,} values, and the limit is {MAX_AXIS:,}")
    return [float(exact["start"] + k * step) for k in range(count)]


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) < 40 else text[:36] + " ..."
