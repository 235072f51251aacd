"""The report and its figures."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import sweep
from tests.test_user_models import walk


def descriptions(path):
    return re.findall(r'<img alt="([^"]*)" src="data:image/png;base64,', Path(path).read_text())


def test_an_ising_report_has_everything_and_flagged_points_first(run, cli):
    run("ising", {"beta": [0.42, 0.44, 0.46], "L": [4, 8, 16], "seeds": 1}, "s.zarr", sweeps=1e5)
    run("ising", {"beta": 0.44, "L": 48, "seeds": 1}, "s.zarr", sweeps=300)
    assert cli("report", "s.zarr").stdout == "s.html\n"
    page = Path("s.html").read_text()
    assert set(descriptions("s.html")) >= {
        "status of each point",
        "specific_heat",
        "autocorrelation time",
        "Binder crossings",
        "scaling collapse of binder",
        "the fit",
        "extrapolation of nu",
        "histogram of e",
        "histogram of abs_m",
        "traces of e",
        "running means of abs_m",
        "autocorrelation of e",
        "blocking of energy",
        "last configuration of beta=0.44, L=48, seed=0, start=hot",
    }
    assert re.findall(r"<h3>(beta=[^<]*) <", page)[0] == "beta=0.44, L=48"
    assert "<h3>Transition: continuous</h3>" in page
    assert not re.search(r"https?://|<script", page)


@pytest.mark.parametrize(
    "model",
    [
        {"name": "potts", "q": 3, "L": 3, "beta": 0.5, "lattice": "cubic"},
        {"name": "heisenberg", "L": 8, "beta": 0.5, "lattice": "chain"},
        {"name": "ising", "L": 4, "beta": 9, "lattice": "honeycomb"},
        {"name": "gas", "particles": 8, "L": 7, "beta": 1},
        {"name": "two-spin", "p": 0},
        {"name": "gaussian"},
    ],
    ids=lambda model: model["name"],
)
def test_every_model_has_a_report(run, model):
    run(model, {"seeds": 1}, "s.zarr", sweeps=3000)
    assert any("traces" in text for text in descriptions(sweep.report("s.zarr")))


def test_a_users_text_stays_text(run, cli):
    nasty = ["<script>alert(1)</script>", "=1+$x^{$"]
    run({"name": walk(name=nasty[0], parameters={"tag": ""})}, {"tag": nasty}, "s.zarr", sweeps=500)
    page = sweep.report("s.zarr")
    assert "x" in descriptions(page)
    assert "<script" not in page.read_text()
    frame = re.fullmatch(r'<iframe srcdoc="([^"<]*)" sandbox [^<]*></iframe>', page._repr_html_())
    assert html.unescape(frame[1]).replace("about:srcdoc", "") == page.read_text()
    assert page.parent._repr_html_() is None
    assert "\n'=1+" in cli("results", "s.zarr", "--csv").stdout


def test_a_figure_draws_the_results_on_the_given_axes(run):
    found = run("ising", {"beta": [0.3, 0.35], "L": [4, 8]}, "s.zarr", sweeps=2e4)
    ax = Figure().subplots()
    assert sweep.plot.result("s.zarr", "energy", ax, L=8) is ax
    assert np.array_equal(ax.containers[0][0].get_ydata(), found.energy.sel(L=8))
    assert ax.get_ylabel() == "energy per site"
    with pytest.raises(sweep.InputError, match="choose one point"):
        sweep.plot.traces("s.zarr", ax=ax, L=8)
