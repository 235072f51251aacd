"""One HTML page with the figures and tables of a study."""

import os
from pathlib import Path
from typing import Any

import jinja2

from sweep.analysis import tables
from sweep.errors import InputError
from sweep.lattices.cells import SHELL_COUPLINGS
from sweep.lattices.parameters import coupling_names
from sweep.plot import Study, gallery
from sweep.text import label
from sweep.version import __version__
from sweep.workflow.definition import Source
from sweep.workflow.printing import prints_to_stderr

_MOST_ROWS = 5000


@prints_to_stderr()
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

    rows = tables.rows(study.results).query("status != 'not_requested'")
    critical = study.critical
    advice = (
        []
        if critical is None
        else [*critical.advice.values.flat, *critical.beta_c_advice.values.flat]
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sweep.plot", "."), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("report.html").render(
        name=name,
        version=__version__,
        fixed=_header(study),
        cells=gallery.cells(study),
        arrays=gallery.arrays(study),
        counts=rows.status.value_counts().to_dict(),
        status_map=gallery.status_map(study),
        slices=[
            (label(at) if at else "", gallery.results(study, at)) for at in gallery.slices(study)
        ],
        ladders=[x for at in gallery.slices(study) for x in gallery.ladders(study, at)],
        disorder=bool(study.manifest.blocks),
        critical={} if critical is None else tables.critical_tables(critical),
        critical_advice=list(dict.fromkeys(filter(None, advice))),
        points=[gallery.point(study, point) for point in gallery.chosen_points(study)],
        table=tables.readable(rows[:_MOST_ROWS], list(study.axes)),
        rows=len(rows),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _header(study: Study) -> dict[str, str]:
    """The fixed parameters. A cell of one's own is drawn, and its unused couplings left out."""
    fixed = dict(study.results.attrs)
    if not study.manifest.code and (names := coupling_names(fixed)):
        unused = set(SHELL_COUPLINGS) - set(names)
        fixed = {key: fixed[key] for key in fixed if key not in unused} | {"lattice": "your cell"}
    return {key: str(value)[:200] for key, value in fixed.items()}
