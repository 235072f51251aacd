"""One notebook in a real kernel, which has an event loop running and no ipywidgets."""

import asyncio
import os
import re

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

from tests.helpers import ROOT

CELLS = {
    "model": """
import asyncio, sys
sys.modules["ipywidgets"] = None  # as on a plain install
import numpy as np, psutil, sweep

def step(x, p, rng):
    x[0] = 0.5 * x[0] + p.width * rng.normal()

walk = sweep.Model(
    parameters={"width": float},
    start=lambda p, start, rng: np.zeros(1),
    step=step,
    measure=lambda x, p: x[0],
    series="x",
)
def study(sweeps, width=1.0):
    grid = {"width": width, "seeds": 1}
    return sweep.Workflow(walk, grid, {"sweeps": sweeps, "checkpoint_seconds": 0.2}, "walk.zarr")

asyncio.get_running_loop().is_running()
""",
    "interrupted": "sweep.run(study(1e9, width=2.0), workers=1)",
    "left": 'int(sweep.open_progress("walk.zarr").done.sum()) > 0, psutil.Process().children()',
    "again": "results = sweep.run(study(3000), workers=1)",
    "table": "sweep.table(results)",
    "report": 'sweep.report("walk.zarr", workflow=study(3000))',
    "slip": "sweep.run(study(3000), worker=2)",
}


class Impatient(NotebookClient):
    """Interrupts the kernel when the progress first says how much time is left."""

    interruption = None

    def process_message(self, message, cell, index):
        shown = message["content"].get("data", {}).get("text/plain", "")
        if not self.interruption and " left" in shown:
            assert message["msg_type"] == "update_display_data"
            self.interruption = asyncio.ensure_future(self.km.interrupt_kernel())
        return super().process_message(message, cell, index)


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    """Those of each cell. The kernel's sockets are files in the test's folder."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    kernel = AsyncKernelManager(transport="ipc", ip="kernel")
    Impatient(notebook, kernel, allow_errors=True, startup_timeout=600).execute(cleanup_kc=True)
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def shown(outputs, kind="text/plain"):
    return "".join(output.get("data", {}).get(kind, "") for output in outputs)


def test_a_study_in_a_notebook(outputs):
    assert shown(outputs["model"]) == "True"
    errors = [x.ename for cell in outputs.values() for x in cell if x.output_type == "error"]
    assert errors == ["KeyboardInterrupt", "KeywordError"]

    # An interrupted cell keeps its work, and leaves neither a bar nor a process.
    assert "Stopped. What is done is stored" in shown(outputs["interrupted"])
    assert "%" not in shown(outputs["interrupted"])
    assert shown(outputs["left"]) == "(True, [])"

    assert "chains    2 at 1 point" in shown(outputs["again"])
    warnings = [x.text for x in outputs["interrupted"] + outputs["again"] if "text" in x]
    assert warnings == []

    assert re.search(r"<td[^>]*>[-−]?0\.\d+\(\d+\)</td>", shown(outputs["table"], "text/html"))
    assert re.search("<iframe.*srcdoc=.*data:image", shown(outputs["report"], "text/html"), re.S)
    assert shown(outputs["report"], "image/png") == ""  # no figure escapes from the page

    [line] = outputs["slip"][0].traceback
    assert line.endswith("worker: run has no such keyword; did you mean 'workers'?")
