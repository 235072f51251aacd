"""Series from a file: a ``.npy`` array, or columns of text as people and spreadsheets save them."""

import csv
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sweep.errors import InputError, suggestion

_NUMBER = re.compile(r"[-+]?(nan|inf(inity)?|(\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?)", re.IGNORECASE)
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"  # 1,234 may be a thousand or about one
_GROUP_SPACE = re.compile(r"(?<=\d)[ \u202f'](?=\d{3}(?!\d))")  # as in 1 234 or 1'234
_SAMPLED_LINES = 1000


def read(path: Path, wanted: Sequence[str], decimal: str | None) -> dict[str, NDArray[Any]]:
    """The series in a file, by name: those `wanted`, or else all but step counters."""
    try:
        if decimal not in (None, ".", ","):
            raise InputError("--decimal: expected . or ,")
        content = path.read_bytes()
        if content.startswith(b"\x93NUMPY"):
            return {path.stem: _array(content)}
        return _columns(content.decode("utf-8-sig", errors="replace"), decimal, wanted)
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


def _array(content: bytes) -> NDArray[Any]:
    try:
        values = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"it is not a readable array of numbers: {error}") from None
    if values.ndim == 2 and values.shape[0] > values.shape[1] > 1 and values.shape[1] < 16:
        raise InputError(
            f"an array is read as [chain, sample], and {values.shape} looks transposed"
        )
    return np.asarray(values.ravel() if values.ndim == 2 and values.shape[1] == 1 else values)


def _columns(text: str, decimal: str | None, wanted: Sequence[str]) -> dict[str, NDArray[Any]]:
    if "\0" in text:
        raise InputError("it is not UTF-8 text or a .npy array; save it as UTF-8 CSV")
    raw = text.translate({0x2212: "-", 0xA0: " ", 0x1A: None}).splitlines()
    # A comment starts a line or follows a space, which leaves a spreadsheet's #N/A to be refused.
    lines = [
        re.sub(r"(^|\s)#(?![A-Z/0]+[!?]|N/A).*", "", line) if "#" in line else line for line in raw
    ]
    numbers = [k for k, line in enumerate(lines) if line.strip(' \t,;"')]
    if not numbers:
        raise InputError("it holds no numbers")
    body = [lines[k] for k in numbers[len(numbers) // 2 :][:_SAMPLED_LINES]]
    separator = _separator(body, [raw[k] for k in range(min(numbers[0] + 5, len(raw)))], decimal)

    typical = _fields(body[0], separator)
    head = [_fields(lines[k], separator) for k in numbers[:_SAMPLED_LINES]]
    first = next((k for k, fields in enumerate(head) if _is_data(fields, typical)), None)
    if first is None:
        raise InputError("it holds no columns of numbers")
    numeric = [
        k
        for k, field in enumerate(head[first])
        if _is_number(field) or _is_number([*typical, *[""] * k][k])
    ]
    names = _names(raw[: numbers[first]], separator, len(head[first]), numeric)
    numbers = numbers[first:]
    cells = _cells([lines[k] for k in numbers], separator, len(head[first]), numbers)
    chosen = [_choose(name, names) for name in wanted] or numeric
    found = {names[k]: _values(cells[k], decimal, numbers, names[k]) for k in chosen}
    counters = [name for name, values in found.items() if _is_counter(values)]
    if not wanted and len(counters) < len(found):
        for name in counters:
            print(f"Skipping {name}, which only counts steps.", file=sys.stderr)
            del found[name]
    return found


def _separator(body: Sequence[str], top: Sequence[str], decimal: str | None) -> str | None:
    """The character between columns, or None for any run of white space."""
    unquoted = [re.sub(r'"[^"]*"', "0", line) for line in body]
    if any(";" in line for line in unquoted):
        return ";"
    spaced = (
        "\t"
        if any(
            re.search(r"\t\t|^\t|\t$", x) or re.search(r"[^\t\s] +[^\t\s].*\t", x) for x in unquoted
        )
        else None
    )
    words = [word for line in unquoted for word in line.split()]
    if not any("," in word for word in words):
        return spaced
    if decimal == "." or not all(
        re.fullmatch(r"[^,]*|[-+]?\d+,\d+([eE][-+]?\d+)?", w) for w in words
    ):
        return ","
    if (
        decimal == ","
        or any(len(line.split()) > 1 for line in unquoted)
        or not all("," in w for w in words)
    ):
        return spaced
    headers = [line for line in top if line.strip() and not _NUMBER.fullmatch(line.strip())]
    if headers and headers[-1].count(",") == 1:
        return ","
    if any(re.search(r",0\d", word) for word in words):  # no integer is written 05
        return spaced
    raise InputError(f"'{words[0]}' may be one number or two; say --decimal , or --decimal .")


def _fields(line: str, separator: str | None) -> list[str]:
    text = line if separator else line.replace("\t", " ").strip()
    fields = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True), [])
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def _is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(_GROUP_SPACE.sub("", field)))


def _is_data(fields: Sequence[str], typical: Sequence[str]) -> bool:
    """A title may mention a number, but it does not have numbers where the data does."""
    pairs = [(a, b) for a, b in zip(fields, typical, strict=False) if _is_number(b)]
    has_numbers = [_is_number(a) for a, _ in pairs]
    if has_numbers and all(has_numbers):
        return True
    indexed = not any(fields[:1]) and all(a.isdecimal() for a in fields[1:])  # pandas' header: ,0,1
    return len(fields) == len(typical) and any(has_numbers) and not indexed


def _names(
    above: Sequence[str], separator: str | None, count: int, numeric: Sequence[int]
) -> dict[int, str]:
    """From the nearest line above the data, comment or not, that names each column."""
    candidates = (
        _fields(line.lstrip("# "), separator) for line in reversed(above[-_SAMPLED_LINES:])
    )
    headers = [fields for fields in candidates if len(fields) == count] or [[""] * count]
    # A row of units has blanks, repeats or brackets.
    header = max(headers, key=lambda row: len({x for x in row if x and x[0] not in "[("}))
    return {
        k: header[k] if header[k] and header.count(header[k]) == 1 else f"column {k + 1}"
        for k in numeric
    }


def _choose(wanted: str, names: dict[int, str]) -> int:
    for k, name in names.items():
        if wanted == name or (wanted == str(k + 1) and wanted not in names.values()):
            return k
    raise InputError(
        f"--column: there are no numbers in '{wanted}'; {suggestion(wanted, names.values())}"
    )


def _cells(
    lines: Sequence[str], separator: str | None, count: int, numbers: Sequence[int]
) -> pd.DataFrame:
    text = "\n".join(line.rstrip(f" {separator or ''}") for line in lines)
    try:
        return pd.read_csv(
            io.StringIO(text),
            sep=separator or r"\s+",
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError:
        long = (
            k
            for k, line in zip(numbers, lines, strict=True)
            if len(_fields(line, separator)) > count
        )
        at = next(long, None)
        raise InputError(
            "a quotation mark is not closed"
            if at is None
            else f"line {at + 1} has more than {count} column(s)"
        ) from None


def _values(
    cells: "pd.Series[Any]", decimal: str | None, numbers: Sequence[int], name: str
) -> NDArray[np.float64]:
    filled = np.flatnonzero(cells.to_numpy() != "")
    words = cells.to_numpy()[: filled[-1] + 1]  # a column may end before the others
    text = "\n".join(words)
    if any(mark in text for mark in " \u202f'"):
        text = _GROUP_SPACE.sub("", text)
    if decimal != "." and re.search(r"\.\d{3},", text):  # 1.234,5 leaves no doubt
        text = text.replace(".", "")
    if "," in text:
        with_comma = [word.strip() for word in words if "," in word]
        grouped = all(re.fullmatch(_GROUPED + r"(\.\d*)?", word) for word in with_comma)
        if decimal is None and grouped and "." not in text:
            raise InputError(
                f"in {name}, '{with_comma[0]}' has a comma for decimals or for thousands; "
                "say --decimal , or --decimal ."
            )
        if grouped and decimal != ",":
            text = text.replace(",", "")
        elif decimal != "." and "." not in text:
            text = text.replace(",", ".")
    tidied = text.replace("D", "e").replace("d", "e").split("\n")  # Fortran's exponent
    try:
        values = np.array(list(map(float, tidied)))
    except ValueError:
        values = np.asarray(pd.to_numeric(tidied, errors="coerce"), np.float64)
    if not (finite := np.isfinite(values)).all():
        at = int(finite.argmin())
        problem = f"has '{words[at].strip()}'" if words[at].strip() else "is empty"
        raise InputError(
            f"line {numbers[at] + 1}: {name} {problem}, where a finite number should be"
        )
    return values


def _is_counter(values: NDArray[np.float64]) -> bool:
    steps = np.diff(values)
    return len(steps) > 3 and steps[0] > 0 and bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0))
