"""A table in each of its forms: plain text, HTML, LaTeX, CSV and JSON."""

import html
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from sweep.analysis import latex

_MOST_INLINE_ROWS = 200  # of a table in a notebook, which leaves out the middle of a longer one
_FORMULA_SIGNS = tuple("=+-@")


class Column(NamedTuple):
    """A heading, and cells of text. Unless they are numbers, LaTeX must escape them."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool = True


class Section(NamedTuple):
    """Columns under a title. Either may be empty."""

    title: str
    columns: Sequence[Column] = ()

    def lines(self) -> Iterator[str]:
        """As plain text, line by line: all at once, a large table takes hundreds of megabytes."""
        if self.title:
            yield self.title
        columns = [[column.heading, *column.cells] for column in self.columns]
        widths = [1 + max(map(len, column)) for column in columns]
        for row in zip(*columns, strict=True):
            yield " ".join(map(str.rjust, row, widths))

    def html(self, most_rows: int | None = None) -> str:
        title = f"<h3>{html.escape(self.title)}</h3>\n" if self.title else ""
        if not self.columns:
            return title
        frame = pd.DataFrame(dict(enumerate(column.cells for column in self.columns)))
        frame.columns = pd.Index([column.heading for column in self.columns])
        return title + frame.to_html(index=False, border=0, max_rows=most_rows)

    def latex(self) -> str:
        lines = [rf"\noindent {latex.escaped(self.title)}\par\smallskip"] if self.title else []
        if self.columns:
            alignment = "".join("r" if column.is_numeric else "l" for column in self.columns)
            headings = [latex.heading(column.heading) for column in self.columns]
            cells = [
                map(latex.number if column.is_numeric else latex.escaped, column.cells)
                for column in self.columns
            ]
            head, *body = (
                " & ".join(row) + r" \\" for row in (headings, *zip(*cells, strict=True))
            )
            lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline"]
            lines += [*body, r"\hline", r"\end{tabular}"]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """What `sweep.table` returns. Print it, let a notebook show it, or ask for another form.

    Attributes
    ----------
    rows
        Every variable at full precision, as a pandas DataFrame.
    notes
        The advice that goes with the numbers.
    """

    rows: pd.DataFrame
    layout: Callable[[pd.DataFrame], list[Section]]
    notes: Sequence[str] = ()

    @cached_property
    def sections(self) -> list[Section]:
        """What a reader is shown, with values as ``value(error)``."""
        return self.layout(self.rows)

    def lines(self) -> Iterator[str]:
        """The sections as plain text."""
        for k, section in enumerate(self.sections):
            if k:
                yield ""
            yield from section.lines()

    def latex(self) -> str:
        """A ``tabular`` for each section. It needs no package."""
        return "\n\\par\\bigskip\n".join(section.latex() for section in self.sections) + "\n"

    def csv(self) -> str:
        """The `rows`. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        words = self.rows.select_dtypes(exclude=["number", "bool"])
        safe = self.rows.assign(**{name: words[name].map(_inert) for name in words.columns})
        return safe.to_csv(index=False, lineterminator="\n")

    def json(self) -> str:
        """The `rows`, as a list of objects."""
        return strict_json(self.rows.to_dict("records"))

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *self.notes])

    def _repr_html_(self) -> str:
        sections = [section.html(_MOST_INLINE_ROWS) for section in self.sections]
        return "\n".join([*sections, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])


def strict_json(content: Any) -> str:
    """JSON with null for NaN and infinity, which the standard lacks."""
    return json.dumps(_finite(content), indent=1, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.replace("\r", "\n")  # a bare return may go unquoted, and begin a new row
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
