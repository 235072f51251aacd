"""The one meaning of ``discard``, wherever a user gives it."""

import contextlib

from sweep.errors import InputError


def parse_discard(given: object, key: str = "discard") -> int | None:
    """How much to cut from the start of each chain, or None for ``"auto"``."""
    text = str(given).strip().lower()
    if text == "auto":
        return None
    with contextlib.suppress(ValueError):
        if (number := float(text)) >= 0 and number.is_integer():
            return int(number)
    raise InputError(f"{key}: expected auto or a whole number from 0 up, not {given!r}")
