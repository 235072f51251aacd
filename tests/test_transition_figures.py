"""How a transition is shown: by the command, in figures and in the report."""

import csv

import numpy as np
import pytest
from scipy.signal import find_peaks

import sweep
from sweep import InputError, plot
from sweep.plot import gallery
from sweep.text import with_error
from tests.helpers import BETA_C
from tests.test_figures import drawn, points
from tests.test_tables import compile_latex, strictly


def study(factory, client, model, grid, sweeps):
    path = factory.mktemp("shown") / "s.zarr"
    workflow = {"model": model, "grid": grid, "run": {"sweeps": sweeps, "measure_every": 10}}
    sweep.run(workflow, path, client, progress=False)
    return plot.Study(path)


@pytest.fixture(scope="module")
def ising(tmp_path_factory, client):
    grid = {"T": [2.2, 2.27, 2.35], "L": [6, 8, 12, 16], "seeds": 1}
    return study(tmp_path_factory, client, "ising", grid, 3e5)


@pytest.fixture(scope="module")
def potts(tmp_path_factory, client):
    grid = {"beta": [1.5, 1.6, 1.68], "L": [4, 5, 6]}
    return study(tmp_path_factory, client, {"name": "potts", "q": 20}, grid, 3e5)


@pytest.fixture(scope="module")
def xy(tmp_path_factory, client):
    grid = {"beta": [1.08, 1.16], "L": [5, 6, 7]}
    return study(tmp_path_factory, client, {"name": "xy", "helicity": True}, grid, 5e4)


def spread(ax):
    """How far the curves of a collapse lie apart at x = 0.5, relative to their height."""
    curves = (np.array(line.get_data(), float) for line in ax.lines if line.get_linestyle() == "-")
    heights = [np.interp(0.5, *curve[:, np.argsort(curve[0])]) for curve in curves]
    assert len(heights) == 4
    return np.ptp(heights) / np.mean(heights)


def test_the_command_gives_the_kind_and_then_the_answer(ising, cli):
    done, found = cli("critical", ising.store.files.location), ising.critical
    kind, answer, moves, pairs, _ = (part.splitlines() for part in done.stdout.split("\n\n"))
    assert (done.returncode, kind) == (0, ["Transition: continuous"])
    shown = dict(zip(answer[1].split(), answer[2].split(), strict=True))
    for name in "T_c", "nu_c", "gamma_over_nu_c":
        assert shown[name] == with_error(found[name].item(), found[f"{name}_err"].item())
    assert shown["chi2/dof"].endswith(f"/{found.dof.item():.0f}")
    assert [line.split()[0] for line in moves[1:]] == ["L_min", "6", "8"]
    beta, error = found.beta_c_from.sel(L=8).item(), found.beta_c_from_err.sel(L=8).item()
    assert moves[3].split()[1] == with_error(1 / beta, error / beta**2)
    assert str(sweep.table(found[["nu_c", "nu_c_err"]])).split()[-2:] == ["nu_c", shown["nu_c"]]
    assert pairs[0].startswith("Effective")
    assert pairs[1].split()[2:] == ["T", "binder", "nu_eff", "gamma_over_nu_eff"]


def test_the_fit_takes_its_options_in_every_form(ising, cli):
    store, options = ising.store.files.location, ["--L-min", 8, "--omega", 1.75]
    expected = plot.Study(store, L_min=8, omega=1.75).critical
    assert expected.nu_c_err != ising.critical.nu_c_from_err.sel(L=8)
    rows = strictly(cli("critical", store, "--json", *options).stdout)
    assert [row["nu_c_err"] for row in rows] == [expected.nu_c_err] * 4
    assert (rows[0]["L_min"], rows[0]["latent_heat"]) == (8, None)
    row = next(csv.DictReader(cli("critical", store, "--csv", *options).stdout.splitlines()))
    assert (row["transition"], float(row["beta_c"])) == ("continuous", expected.beta_c)
    assert r"$\nu_\mathrm{eff}$" in cli("critical", store, "--latex").stdout
    assert cli("report", store, "--L-min", 16).returncode == 2


def test_the_tables_of_every_kind_compile(ising, potts, xy):
    compile_latex("\n".join(sweep.table(one.critical).latex() for one in (ising, potts, xy)))


def test_a_collapse_uses_the_infinite_size_values(ising):
    x, y = points(drawn(plot.collapse, ising, "susceptibility"))["L = 16"]
    found, results = ising.critical, ising.results.sel(L=16)
    assert x == pytest.approx((results.temperature - found.T_c) * 16 ** (1 / found.nu_c))
    assert y == pytest.approx(results.susceptibility / 16**found.gamma_over_nu_c)
    assert spread(drawn(plot.collapse, ising, "m2")) < 0.02


def test_a_collapse_with_ones_own_exponents(ising):
    own = {"beta_c": BETA_C, "nu": 1}
    assert spread(drawn(plot.collapse, ising, "abs_magnetization", **own, power=-1 / 8)) < 0.01
    assert spread(drawn(plot.collapse, ising, "abs_magnetization", **own, power=-1 / 4)) > 0.1
    x, _ = points(drawn(plot.collapse, ising, "energy", T_c=2, nu=0.5, power=0, L=[8, 12]))["L = 8"]
    assert x == pytest.approx(64 * np.array([0.35, 0.27, 0.2]))


def test_a_collapse_is_refused_with_the_reason(ising, potts, xy):
    for shown, options, message in [
        (potts, {}, "give nu, .* 'first order'"),
        (xy, {}, "give nu, .* 'BKT'"),
        (ising, {"name": "specific_heat"}, "give power"),
        (ising, {"T_c": 2, "beta_c": 0.5}, "not both"),
        (ising, {"nu": 0}, "nu: 0 should be greater"),
    ]:
        with pytest.raises(InputError, match=message):
            drawn(plot.collapse, shown, **options)


def test_two_sizes_cross_but_do_not_collapse(run):
    run("ising", {"beta": [0.42, 0.46], "L": [6, 12], "seeds": 1}, "s.zarr", sweeps=1e5)
    assert list(points(drawn(plot.crossings, "s.zarr"))) == ["effective: two sizes"]
    with pytest.raises(InputError, match="give beta_c and nu"):
        drawn(plot.collapse, "s.zarr")


def test_the_fit_of_each_kind(ising, potts, xy):
    for shown, kind in (ising, "continuous"), (xy, "BKT"):
        ax = drawn(plot.fit, shown)
        assert ax.get_title().startswith(kind)
        assert np.array_equal(
            points(ax)["measured"], [shown.axes["L"], shown.critical.ratio_at_beta_c]
        )
    x, y = points(drawn(plot.fit, potts))["measured"]
    assert (x[-1], y[-1]) == (pytest.approx(1 / 36), potts.critical.equal_weight_beta[-1])
    effective, fitted = points(drawn(plot.extrapolation, ising, "nu")).items()
    assert effective[0].startswith("effective")
    assert np.array_equal(effective[1][1], ising.critical.nu, equal_nan=True)
    assert np.array_equal(fitted[1][1], ising.critical.nu_c_from, equal_nan=True)


def test_a_histogram_is_that_of_the_dataset(ising):
    store = ising.store.files.location
    for T, reweight in (2.27, False), (2.3, True):
        (line,) = drawn(plot.histogram, ising, "abs_m", T=T, L=8).lines
        found = sweep.histogram(store, "abs_m", T=T, L=8, reweight=reweight).squeeze()
        assert np.allclose(line.get_data(), [found.abs_m, found.density], equal_nan=True)
    with pytest.raises(InputError, match="no histogram to show"):
        drawn(plot.histogram, ising, T=100, L=16)


def test_at_first_order_each_size_shows_two_phases_of_equal_weight(potts):
    ax = drawn(plot.histogram, potts, L=[5, 6], bins=20)
    assert len(ax.lines) == 2
    for line in ax.lines:
        e, density = np.array(line.get_data())[:, np.isfinite(line.get_ydata())]
        ordered, disordered = find_peaks([0, *density], prominence=0.3)[0] - 1
        valley = ordered + density[ordered:disordered].argmin()
        assert np.average(e < e[valley], weights=density) == pytest.approx(0.5, abs=0.1)


def test_the_report_of_a_first_order_transition_has_no_exponents(potts):
    shown = [x.description for x in gallery.transition(potts, {}) + gallery.histograms(potts, {})]
    assert [text for text in shown if "crossings" not in text] == [
        "the fit",
        "extrapolation of beta_c",
        "extrapolation of latent_heat",
        "histogram of e",
        "histogram of abs_m",
    ]
