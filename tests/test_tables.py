"""Tables: as text, in a notebook, in a spreadsheet and in a paper."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep

HOSTILE = ["=1+1", " @x", "a\r=2", r"\input{x} 5% & $_^~#", "[1]*", "<b>", "β é 中", "1e5", "a--b"]


def tagged():
    """Results over words that mean something to LaTeX, HTML or a spreadsheet."""
    values = np.array([-1.453061, 1.2345e-7, np.nan, np.inf, 2.5e12, 0, 1, 1, 1])
    errors = np.array([1.2e-4, 4e-10, np.nan, np.nan, 3e9, 0, 1, 1, 1])
    variables = {"my_x": ("tag", values), "my_x_err": ("tag", errors)}
    return sweep.table(xr.Dataset(variables, {"tag": np.array(HOSTILE, object)}))


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_latex_sets_numbers_and_escapes_words():
    lines = tagged().latex().splitlines()
    assert lines[:3] == [r"\begin{tabular}{lr}", r"\hline", r"tag & my\_x \\"]
    cells = [line.removesuffix(r" \\").split(" & ") for line in lines[4:-2]]
    assert [number for _, number in cells[:5]] == [
        "$-1.45306(12)$",
        r"$1.2345(40)\times10^{-7}$",
        "--",
        "--",
        r"$2.5000(30)\times10^{12}$",
    ]
    assert [word for word, _ in cells[3:]] == [
        r"$\backslash$input$\{$x$\}$ 5\% \& \$\_\^{}\~{}\#",
        "{[}1]{*}",
        "$<$b$>$",
        r"$\beta$ \'{e} $<$U+4E2D$>$",
        "1e5",
        "a-{}-b",
    ]


def compile_latex(text):
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX is not installed")
    Path("t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t"], capture_output=True)
    assert done.returncode == 0, done.stdout


def test_latex_compiles_whatever_the_text():
    signs = np.array([chr(code) * 2 for code in range(1, 0x500)], object)
    every = xr.Dataset({"x": ("s", np.ones(len(signs))), "x_err": ("s", np.ones(len(signs)))})
    every = every.assign_coords(s=signs)
    parts = [sweep.table(every.isel(s=slice(k, k + 64))) for k in range(0, len(signs), 64)]
    compile_latex("\n".join(part.latex() for part in [tagged(), *parts]))


def test_csv_holds_no_formula_and_json_no_nan():
    rows = list(csv.DictReader(io.StringIO(tagged().csv(), newline="")))
    assert [row["tag"] for row in rows] == ["'=1+1", "' @x", "a\n=2", *HOSTILE[3:]]
    assert rows[0]["my_x"] == "-1.453061"
    rows = strictly(tagged().json())
    assert [row["my_x"] for row in rows[:4]] == [-1.453061, 1.2345e-7, None, None]
    assert [row["tag"] for row in rows] == HOSTILE


def test_a_notebook_shows_values_with_errors_and_words_as_words():
    page = tagged()._repr_html_()
    assert "<td>-1.45306(12)</td>" in page
    assert "<td>&lt;b&gt;</td>" in page


def test_a_grid_in_t_is_shown_in_t(run, cli):
    results = run("ising", {"T": [2.5, 4], "L": 4, "seeds": 1}, "s.zarr", sweeps=1e4)
    run("ising", {"T": 3, "L": 48, "seeds": 1}, "s.zarr", sweeps=20)
    for name in "results", "status":
        head, *body = map(str.split, cli(name, "s.zarr").stdout.splitlines())
        assert head[:2] == ["T", "L"]
        assert [row[:2] for row in body] == [["2.5", "4"], ["3", "48"], ["4", "4"]]
    done = cli("results", "s.zarr", "--latex", "--column", "binder", "--column", "energy")
    assert (done.returncode, done.stderr[:11]) == (3, "T=3, L=48: ")
    assert r"$T$ & $L$ & binder & energy \\" in done.stdout
    assert r"$3$ & $48$ & -- & -- \\" in done.stdout
    one = str(sweep.table(results.sel(beta=0.4, L=4), "energy"))
    assert re.fullmatch(r" +T +L +energy\n +2\.5 +4 +-1\.\d+\(\d\d\)", one)
    assert " beta " in str(sweep.table(run("ising", {"beta": 0.4, "L": 4}, sweeps=1e4)))


def test_a_histogram_is_shown_by_its_centres(run):
    run("ising", {"beta": 0.4, "L": [2, 4], "seeds": 1}, "s.zarr", sweeps=1e4)
    head, *body = map(str.split, sweep.table(sweep.histogram("s.zarr", "e")).lines())
    assert head == ["beta", "L", "e", "width", "density"]
    assert [row[2] for row in body if row[1] == "2"] == ["-2", "0", "2"]


def test_refusals(run, cli):
    run({"name": "two-spin", "p": 0.5}, store="s.zarr", sweeps=1e3)
    assert "--csv, --latex: give only one" in cli("critical", "s.zarr", "--csv", "--latex").stderr
    assert "no result is named 'nope'" in cli("results", "s.zarr", "--column", "nope").stderr
    with pytest.raises(sweep.InputError, match="not list"):
        sweep.table([1, 2])
    with pytest.raises(sweep.InputError, match="no result with its error"):
        sweep.table(sweep.open_results("s.zarr")[["status"]])
