"""The grammar of a table's rows, and the one dialect in which a text is such a table."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from sweep.errors import InputError
from sweep.statistics.binning import Floats

SEPARATORS = {"tab": "\t", "space": " ", ",": ",", ";": ";"}
MISSING = r"[-+]?(?i:nan|infinity|inf)|NA|#?N/A|n/a|null|None"
COMMENT = r"#(?!N/A|[A-Z/0]+[!?]).*"  # but not a spreadsheet's #N/A or #DIV/0!
BLANK = rf'(?!""$)[ \t,;"]*+(?:{COMMENT})?'  # a lone "" is a missing value
_LABEL = rf"(?!(?:{MISSING})\b)(?:[^\W\d]|\d{{1,4}}(?:-\d\d?-|/\d\d?/|\.\d\d?\.|:\d)\d)"  # or date
_SAMPLED_ROWS = 50  # their commonest layout is the table's, whatever titles are among them
_SAMPLED_LABELS = 1000  # if none of these comes twice, the labels number the rows
_RIVAL_SHARE = 0.9  # of the best dialect's rows: a few damaged lines must not decide between two


class Dialect(NamedTuple):
    """How a table is written. A space as the separator stands for any run of white space."""

    separator: str
    decimal: str
    thousands: str = ""
    numeric: tuple[bool, ...] = ()  # for each column; the others hold labels
    labels: tuple[str, ...] = ()  # for each column, a lookahead that its cells must pass
    row_names: bool = False  # rows begin with a quoted name, as R writes them

    def cells(self, line: str) -> list[str]:
        """The cells of a line, without its comment or any empty cells at its end."""
        line = re.sub(rf"(^|\s){COMMENT}", "", line).rstrip(f" \t{self.separator}")
        line = line.replace("\t", " ") if self.separator == " " else line
        cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def rows(self, text: str) -> list[str]:
        """The lines that are rows of the table, without their comments."""
        return _row_pattern(self).findall(text)

    def parse(self, rows: list[str]) -> Floats:
        """The numbers in rows that `rows` gave, as [row, numeric column]."""
        text = "\n".join(rows).replace("D", "e").replace("d", "e")  # Fortran's exponent
        text = _with_exponents(text, self.decimal)
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if self.separator == " " else self.separator,
            decimal=self.decimal,
            thousands=self.thousands or None,
            header=None,
            usecols=[k for k, numeric in enumerate(self.numeric) if numeric],
            skipinitialspace=True,
            dtype=float,
        ).to_numpy()

    def held_to(self, rows: list[str]) -> "Dialect":
        """With labels that go on as in these first rows: the same, numbered, or dates."""
        end, labels = rf' *"? *(?:[\t{self.separator}]|(?<= )#|$)', []
        columns = itertools.zip_longest(*map(self.cells, rows[:_SAMPLED_LABELS]), fillvalue="")
        for numeric, seen in zip(self.numeric, columns, strict=False):
            kind = re.escape(seen[0]) + end
            if seen[0][:1].isdigit():
                kind = "[0-9]"
            elif len(set(seen)) == len(seen):
                kind = re.sub("[0-9]+", "[0-9]+", kind)
            labels.append("" if numeric else f'(?= *+"?+ *+{kind})')
        return self._replace(
            labels=tuple(labels), row_names=bool(re.match('"[^"]*"[^"]*$', rows[0]))
        )

    def laid_out(self, lines: list[str]) -> "Dialect":
        """With the commonest columns of these lines."""
        label = re.compile(rf"$|{_LABEL}").match
        layouts = (tuple(not label(cell) for cell in self.cells(line)) for line in lines)
        commonest = Counter(filter(any, layouts)).most_common(1)
        return self._replace(numeric=commonest[0][0] if commonest else ())


def _with_exponents(text: str, decimal: str) -> str:
    """Small numbers in a form that pandas 2 reads: it keeps 17 digits, leading zeros included."""
    point = re.escape(decimal)
    small = rf"{point}(?<![1-9].)(?<![0-9]0.)(0{{4,}}+)([0-9]++)(?![eE])"
    return re.sub(small, lambda found: f"{decimal}{found[2]}e-{len(found[1])}", text)


def _number_pattern(decimal: str, thousands: str, barred: str = "") -> str:
    """A number, in which the `barred` mark cannot stand."""
    point, group = ("(?!)" if x in ("", barred) else re.escape(x) for x in (decimal, thousands))
    whole = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]++" if thousands else "[0-9]++"
    digits = f"(?:{whole})(?:{point}[0-9]*+)?|{point}[0-9]++"
    return f"[-+]?(?:{digits})(?:[eEdD][-+]?[0-9]++)?|{MISSING}"


@functools.cache
def _row_pattern(dialect: Dialect) -> re.Pattern[str]:
    mark, marks = dialect.separator, (dialect.decimal, dialect.thousands)
    number = f'{_number_pattern(*marks, barred=mark)}|"(?:{_number_pattern(*marks)})"'
    label = rf'"(?:{_LABEL}[^"\n]*+)?"|{_LABEL}[^{mark},;\t"\n]*+'
    if mark == " ":
        start, cell, gap = r"[ \t]*+", "(?>{})", r"[ \t]++"
    else:
        start, cell, gap = "", " *+(?>{})? *+", mark
    cells = cell.format(label), cell.format(number)
    kinds = zip(
        itertools.chain(dialect.labels, itertools.repeat("")), dialect.numeric, strict=False
    )
    columns = (f"{ahead}{cells[numeric]}" for ahead, numeric in kinds)
    runs = ((pattern, len(list(run))) for pattern, run in itertools.groupby(columns))
    row = gap.join(f"{x}(?:{gap}{x}){{{count - 1}}}" for x, count in runs)
    end = rf"[ \t{mark}]*+(?:(?<=\s){COMMENT})?"
    return re.compile(rf"^(?!{BLANK}$)({start}{row}){end}$", re.MULTILINE)


def find_dialect(text: str, separator: str | None, decimal: str | None) -> Dialect:
    """The dialect in which most lines are rows. Its rivals must give the same numbers."""
    lines = [x for x in text.split("\n") if not re.fullmatch(f"{BLANK}|@.*", x)]
    if max(map(len, lines), default=0) > csv.field_size_limit():
        raise InputError("a line is too long for a row of a table; each series must be a column")
    if not (fits := _rows_by_dialect(lines, separator, decimal)):
        raise InputError("it holds no numbers")
    best = max(fits, key=lambda x: (fits[x], 0 if fits[x] else sum(x.numeric)))
    rivals = [dialect for dialect in fits if fits[dialect] > _RIVAL_SHARE * fits[best]]
    for dialect in rivals:
        lines = dialect.rows("\n".join(lines))
    readings = {x.parse(lines).tobytes(): x for x in reversed(rivals) if lines}
    if len(readings) > 1:
        names = {mark: name for name, mark in SEPARATORS.items()}
        ways = " or ".join(
            f"{x.parse(lines[-1:])[0].tolist()} "
            f"(--separator '{names[x.separator]}' --decimal {x.decimal})"
            for x in readings.values()
        )
        raise InputError(f"'{lines[-1]}' can be read in several ways; choose {ways}")
    return best.held_to(lines) if lines else best


def _rows_by_dialect(
    lines: list[str], separator: str | None, decimal: str | None
) -> dict[Dialect, int]:
    """How many of the lines are rows, in each dialect that the options and the text allow."""
    body, sample = "\n".join(lines), lines[:: len(lines) // _SAMPLED_ROWS + 1]
    gaps = [SEPARATORS[separator]] if separator else [x for x in "\t ,;" if x in f" ;{body}"]
    groups = [x for x in ("", *",. '") if x in body]
    fits: dict[Dialect, int] = {}
    for gap, point, group in itertools.product(gaps, decimal or ".,", groups):
        dialect = Dialect(gap, point, group).laid_out(sample)
        needs_quotes = gap == point and not separator
        if point == group or not dialect.numeric or (needs_quotes and '"' not in body):
            continue
        # Thousands are grouped only if that explains more rows, and by points only where decimal
        # commas or semicolons show that habit.
        rows, habit = dialect.rows(body), r'"[-+\d.]+,\d' if gap == "," else "[,;]"
        customary = group != "." or decimal or re.search(habit, "\n".join(rows))
        if customary and len(rows) > fits.get(dialect._replace(thousands=""), -1):
            fits[dialect] = len(rows)
    return fits
