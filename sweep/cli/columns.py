"""The series in a text table. Every line is a row or a comment, or a note or refusal names it."""

import itertools
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from sweep.cli.dialects import BLANK, Dialect, find_dialect
from sweep.cli.headers import column_names, is_heading, names_in, settings_in
from sweep.cli.output import Note
from sweep.errors import InputError, suggestion
from sweep.statistics.unpacking import FEW_COLUMNS, Samples

_BLOCK = 2**17  # characters at a time, which bounds the parser's memory
_FIXED_FORMAT = 100  # lines that end alike show how a whole line ends


def read_table(
    file: TextIO, wanted: Sequence[str], separator: str | None, decimal: str | None, note: Note
) -> dict[str, Samples]:
    """The `wanted` columns by name, or else all that hold numbers and do not count steps."""
    blocks = _blocks(file, note)
    dialect = find_dialect(head := next(blocks, ""), separator, decimal)
    above = list(itertools.takewhile(lambda line: is_heading(line, dialect), head.split("\n")))
    names = column_names(above, dialect, note)
    numeric = [k for k, is_numeric in enumerate(dialect.numeric) if is_numeric]
    chosen = [_choose(name, {k: names[k] for k in numeric}) for name in wanted]
    body = itertools.chain([head.split("\n", len(above))[-1]], blocks)
    values, blanks = _rows(body, above, dialect, names)
    if len(values[0]) < FEW_COLUMNS < len(values) or not len(values[0]):
        raise InputError(f"it has only {len(values[0])} row(s); each series must be a column")

    def refuse(faulty: NDArray[np.bool_], problem: str) -> None:
        if faulty.any():
            line = len(above) + int(faulty.argmax()) + 1
            for blank in blanks:
                line += blank <= line
            raise InputError(f"line {line}: {problem}")

    found = dict(zip(numeric, values, strict=True))
    for k in chosen or numeric:
        refuse(~np.isfinite(found[k]), f"{names[k]} is empty or not a finite number")
    for k, x in zip(numeric, values, strict=True):
        if len(found) > 1 and k not in chosen and _counts_steps(x, k == numeric[0]):
            back = x[1:] <= x[:-1] if k == numeric[0] else x[1:] < x[:-1]
            hint = f"if it does not count steps, add --column '{names[k]}'"
            refuse(np.r_[False, back], f"{names[k]} repeats or goes back; {hint}")
            del found[k]
    for k, name in enumerate(names):
        if not wanted and k not in found:
            note(f"skipping {name}, which {'counts steps' if k in numeric else 'holds no numbers'}")
    return {names[k]: found[k] for k in chosen or found}


def _blocks(file: TextIO, note: Note) -> Iterator[str]:
    """Whole lines. A last one with no line break may be cut short, unless all lines end alike."""
    done, before = 0, ""
    while text := file.read(_BLOCK) + file.readline():
        if "\0" in text:
            raise InputError("it is not UTF-8 text or a .npy array; save it as UTF-8 CSV")
        done, last = done + text.count("\n"), text.rpartition("\n")[2]
        if not re.fullmatch(BLANK, last):
            latest = (before + text).split("\n")[-_FIXED_FORMAT:]
            if len({len(line.rpartition(".")[2]) for line in latest}) > 1:
                note(f"skipping line {done + 1}, which may be cut short: {last:.60}")
                text = text.removesuffix(last)
        before = text.replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")
        yield before.removesuffix("\n") + "\n"


def _rows(
    blocks: Iterator[str], above: list[str], dialect: Dialect, names: list[str]
) -> tuple[list[Samples], Sequence[int]]:
    """The numeric columns of what follows the lines `above`, and the numbers of its blank lines."""
    stored, blanks = [array("f") for _ in range(sum(dialect.numeric))], array("I")
    done, settings = len(above), settings_in("\n".join(above))
    for block in blocks:
        if len(rows := dialect.rows(block)) < block.count("\n"):
            for number, line in enumerate(block.split("\n")[:-1], done + 1):
                if not dialect.rows(line):
                    _check_blank(line, number, dialect, names, settings)
                    blanks.append(number)
        for k, new in enumerate(dialect.parse(rows).T if rows else ()):
            with np.errstate(over="ignore"):  # "1\n" is two bytes: keep four while that is exact
                if stored[k].typecode == "f" and (new.astype("f") != new).any():
                    stored[k] = array("d", stored[k])
            stored[k].frombytes(new.astype(stored[k].typecode).tobytes())
        done += block.count("\n")
    return [np.asarray(column) for column in stored], blanks


def _check_blank(
    line: str, number: int, dialect: Dialect, names: list[str], settings: dict[str, str]
) -> None:
    if dialect._replace(labels=()).rows(line):
        raise InputError(
            f"line {number} has another label, so it is not of this series: {line:.80}"
        )
    if not re.fullmatch(BLANK, line):
        labels = dialect.numeric.count(False)
        row = f"{sum(dialect.numeric)} number(s)" + f" and {labels} label(s)" * bool(labels)
        raise InputError(f"line {number} is not a row of {row}: {line:.80}")
    if "#" in line and (new := names_in(line, dialect)) != names and set(new) & set(names):
        raise InputError(f"line {number} gives the columns other names: {line:.80}")
    if any(settings.get(name, value) != value for name, value in settings_in(line).items()):
        raise InputError(f"line {number} begins a block with other settings: {line:.80}")


def _choose(wanted: str, names: dict[int, str]) -> int:
    known = {str(k + 1): k for k in names} | {name: k for k, name in names.items()}
    if wanted not in known:
        advice = suggestion(wanted, names.values())
        raise InputError(f"--column: there are no numbers in '{wanted}'; {advice}")
    return known[wanted]


def _counts_steps(x: Samples, is_first: bool) -> bool:
    """Whether a column rises as no series in equilibrium does, even if it sometimes goes back."""
    rises, falls = np.count_nonzero(x[1:] > x[:-1]), np.count_nonzero(x[1:] < x[:-1])
    steady = rises > 3 and falls <= rises / 20  # a few restarts among many steps
    if not is_first:
        return bool(steady and rises >= 0.9 * (len(x) - 1))  # a chain that freezes has ties
    # Blocks of numbered rows, each under its step, rise at least twice for each fall.
    whole_numbers = (np.rint(x[:_BLOCK]) == x[:_BLOCK]).all()
    return bool(steady or (whole_numbers and rises > 1.5 * falls + 6 * falls**0.5 + 3))
