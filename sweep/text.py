"""Numbers and names as people read them."""

import math
from collections.abc import Mapping
from typing import Any


def with_error(value: float, error: float) -> str:
    """A value with two digits of its error in brackets: ``-1.45306(12)``."""
    if not math.isfinite(value):
        return "-"
    if not 0 < error < math.inf:
        return f"{value + 0.0:.8g}"
    exponent = int(f"{error:.1e}".split("e")[1]) - 1  # of the error's second digit, once rounded
    leading = math.floor(math.log10(max(abs(value), 10.0 ** (exponent + 1))))
    if leading < -4 or exponent > 2 or leading > 8:
        digits = round(error / 10.0**exponent)
        return f"{value / 10.0**leading:z.{leading - exponent}f}({digits})e{leading}"
    if exponent >= 0:
        return f"{round(value, -exponent):z.0f}({round(error, -exponent):.0f})"
    shown = f"{error:.1f}" if exponent == -1 else str(round(error / 10.0**exponent))
    return f"{value:z.{-exponent}f}({shown})"


def plain_value(value: Any) -> str:
    """A word, or a number that has no error, such as the value of an axis."""
    if not isinstance(value, float):
        return str(value)
    return "-" if math.isnan(value) else f"{value:.7g}"


def duration(seconds: float) -> str:
    """A rough length of time."""
    for unit, length in ("years", 365.25 * 86400), ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.{int(seconds < 10 * length)}f} {unit}"
    return f"{seconds:.{int(seconds < 10)}f} s"


def size_in_bytes(size: float) -> str:
    """A rough size, in decimal units."""
    power = min(max(int(math.log10(max(size, 1)) // 3), 1), 5)
    scaled = size / 1000**power
    return f"{scaled:,.{int(scaled < 10)}f} {' kMGTP'[power]}B"


def label(values: Mapping[str, Any]) -> str:
    """A point or chain as it is named in messages: ``beta=0.44, L=16``."""
    return ", ".join(f"{name}={value}" for name, value in values.items()) or "the only point"
