"""One HTML page with the figures and tables of a study."""

import html
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from sweep.analysis.critical_tables import critical_table
from sweep.analysis.tables import results_table
from sweep.errors import InputError
from sweep.lattices.cells import SHELL_COUPLINGS
from sweep.lattices.parameters import coupling_names
from sweep.plot import Study, gallery, point_gallery
from sweep.plot.images import Image
from sweep.text import label
from sweep.version import __version__
from sweep.workflow.definition import Source
from sweep.workflow.printing import prints_to_stderr

_MOST_ROWS = 5000
_MOST_SAMPLES = 2**20  # of a run, in a histogram: more would not change the picture
_SUFFIXES = (".html", ".htm")
_FRAME = "width: 100%; height: 45rem; border: 1px solid #ddd"

if TYPE_CHECKING:
    _SystemPath = Path
else:
    _SystemPath = type(Path())  # Python 3.11 cannot subclass Path itself


class Page(_SystemPath):
    """The path of a report. A notebook shows the page itself, in a frame of its own."""

    def _repr_html_(self) -> str | None:
        if self.suffix.lower() not in _SUFFIXES or not self.is_file():  # as for its `parent`
            return None
        # A link within a frame's own source would open the notebook's address in the frame.
        page = self.read_text(encoding="utf-8").replace('href="#', 'href="about:srcdoc#')
        return f'<iframe srcdoc="{html.escape(page)}" sandbox style="{_FRAME}"></iframe>'


@prints_to_stderr()
def report(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    of: str | None = None,
    L_min: float | None = None,
    omega: float | None = None,
    workflow: Source | None = None,
    **where: Any,
) -> Path:
    """Write a study's report as one self-contained HTML file, and return its path.

    By default the file has the store's name with ".html", in the current folder. As the last value
    of a notebook's cell, the path shows the page. The other arguments are those of `critical`.
    """
    study = Study(store, workflow, of=of, L_min=L_min, omega=omega, **where)
    study.most_samples = _MOST_SAMPLES
    name = study.store.files.location.rpartition("/")[2].removesuffix(".zarr")
    path = Page(output or f"{name}.html").expanduser()
    if path.suffix.lower() not in _SUFFIXES or not path.parent.is_dir():
        raise InputError(f"output: {path} must end in .html, and its folder must exist")

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sweep.plot", "."), autoescape=True, trim_blocks=True
    )
    with study.computing():
        page = environment.get_template("report.html").render(name=name, **_content(study))
    path.write_text(page, encoding="utf-8")
    return path


def _content(study: Study) -> dict[str, Any]:
    table, slices = results_table(study.results), gallery.slices(study)

    def by_slice(figures: Callable[[Study, Any], list[Image]]) -> dict[str, list[Image]]:
        """The images of each slice that has any, under its title."""
        found = {label(study.named(at)) if at else "": figures(study, at) for at in slices}
        return {title: images for title, images in found.items() if images}

    return {
        "version": __version__,
        "fixed": _header(study),
        "disorder": bool(study.manifest.blocks),
        "is_sliced": any(slices),
        "cells": gallery.cells(study),
        "counts": table.rows.status.value_counts().to_dict(),
        "status_map": gallery.status_map(study),
        "results": by_slice(gallery.results),
        "arrays": gallery.arrays(study),
        "critical": None if study.critical is None else critical_table(study.critical),
        "transition": by_slice(gallery.transition),
        "histograms": by_slice(gallery.histograms),
        "ladders": by_slice(gallery.ladders),
        "points": [point_gallery.point(study, x) for x in point_gallery.chosen_points(study)],
        "table": replace(table, rows=table.rows[:_MOST_ROWS]),
        "rows": len(table.rows),
    }


def _header(study: Study) -> dict[str, str]:
    """The fixed parameters. A cell of one's own is drawn, and its unused couplings left out."""
    fixed = {key: value for key, value in study.results.attrs.items() if key != "given_in"}
    if not study.manifest.code and (names := coupling_names(fixed)):
        unused = set(SHELL_COUPLINGS) - set(names)
        fixed = {key: fixed[key] for key in fixed if key not in unused} | {"lattice": "your cell"}
    return {key: str(value)[:200] for key, value in fixed.items()}
