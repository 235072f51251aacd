"""Putting the page together."""

import os
from pathlib import Path
from typing import Any

import jinja2

from sweep.analysis.critical_point import summary_tables
from sweep.errors import InputError
from sweep.plot import Study
from sweep.reporting import figures
from sweep.request import label
from sweep.store import datasets
from sweep.study.workflow import Source
from sweep.version import __version__

_MOST_ROWS = 5000


def report(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    workflow: Source | None = None,
    **where: Any,
) -> Path:
    """Write a study's report as one self-contained HTML file, and return its path.

    By default the file has the store's name with ".html", in the current folder. The other
    arguments are those of `reweight`.
    """
    study = Study(store, workflow, **where)
    name = study.store.files.location.rpartition("/")[2].removesuffix(".zarr")
    path = Path(output or f"{name}.html").expanduser()
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise InputError(f"output: {path} must end in .html, and its folder must exist")

    rows = datasets.rows(study.results).query("status != 'not_requested'")
    critical = study.critical
    advice = (
        []
        if critical is None
        else [*critical.advice.values.flat, *critical.beta_c_advice.values.flat]
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sweep.reporting", "."), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("page.html").render(
        name=name,
        version=__version__,
        fixed={key: str(value)[:200] for key, value in study.results.attrs.items()},
        counts=rows.status.value_counts().to_dict(),
        status_map=figures.status_map(study),
        slices=[
            (label(at) if at else "", figures.results(study, at)) for at in figures.slices(study)
        ],
        critical={} if critical is None else summary_tables(critical),
        critical_advice=list(dict.fromkeys(filter(None, advice))),
        points=[figures.point(study, point) for point in figures.chosen_points(study)],
        table=datasets.readable(rows[:_MOST_ROWS], list(study.axes)),
        rows=len(rows),
    )
    path.write_text(page, encoding="utf-8")
    return path
