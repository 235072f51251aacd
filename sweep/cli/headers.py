"""The lines above a table, and the names that they give to its columns."""

import re
from collections.abc import Sequence

from sweep.cli.dialects import BLANK, MISSING, Dialect
from sweep.cli.output import Note

_is_word = re.compile(rf"(?!(?:{MISSING}|#\S+[!?])$).*(?<![\d.])[^\W\d_]").match  # not 1e5's e
_SETTING = re.compile(r"\b([^\W\d][\w ]{0,40}?)(?: *= *|[ :]+(?=[-+.]?\d))([^\s,;]+)")


def settings_in(text: str) -> dict[str, str]:
    """What titles or comments set, as in ``beta = 0.4`` or ``run 7``."""
    return dict(_SETTING.findall(text))


def is_heading(line: str, dialect: Dialect) -> bool:
    """A title, header or comment holds no value, or has a word where the rows have none."""
    cells = dialect.cells(line)
    labels = {k for k, numeric in enumerate(dialect.numeric) if not numeric}
    has_value = any(re.search(rf"\d|{MISSING}", cell) and not _is_word(cell) for cell in cells)
    has_name = any(_is_word(cell) for k, cell in enumerate(cells) if k not in labels)
    counted = list(map(str, range(len(cells))))  # as pandas names the columns of an array
    by_pandas = cells == ["", *counted[:-1]] or (cells == counted and dialect.separator == ",")
    return has_name or not has_value or by_pandas


def names_in(line: str, dialect: Dialect) -> list[str]:
    """The names in a line, comment or not, if it has a different one for each column."""
    for way in dialect, dialect._replace(separator=" "):
        cells = way.cells(re.sub(r"^\s*(#! FIELDS|#+)", "", line).lstrip(" "))
        if dialect.row_names and line.startswith('"') and len(cells) == len(dialect.numeric) - 1:
            cells = ["", *cells]
        units = any(cell.startswith(("[", "(", "=")) for cell in cells)
        settings = len({cell.partition("=")[0] for cell in cells if re.match(r"\w+=", cell)}) > 1
        if len(set(cells)) == len(cells) == len(dialect.numeric) and not (units or settings):
            return cells if any(map(_is_word, cells)) else []
    return []


def column_names(above: Sequence[str], dialect: Dialect, note: Note) -> list[str]:
    """From an .xvg file's legends, PLUMED's fields, or else the nearest line of words."""
    count, header = len(dialect.numeric), None
    if xvg := "\n".join(line for line in above if line.startswith("@")):
        labels = dict(re.findall(r'@ *(s\d+|[xy]axis) +(?:legend|label) +"(.*)"', xvg))
        labels.setdefault("s0", labels.get("yaxis", "") if count == 2 else "")
        names = [labels.get(f"s{k - 1}" if k else "xaxis", "") for k in range(count)]
    else:
        lines = [line for line in above if line.startswith("#! FIELDS")] or above
        found = {line: cells for line in reversed(lines) if (cells := names_in(line, dialect))}
        words = {x: sum("=" not in c for c in filter(_is_word, found[x])) for x in found}
        header = max(found, key=words.__getitem__, default=None)
        names = found[header] if header else [""] * count
    for k, line in enumerate(above):
        if line != header and not re.fullmatch(f"{BLANK}|@.*", line):
            note(f"skipping line {k + 1}, above the table: {line:.60}")
    return [x if x and names.count(x) == 1 else f"column {k + 1}" for k, x in enumerate(names)]
