"""What the figures draw: which points, and against what."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import sweep
from sweep import InputError, plot

TEMPERATURES = {4: [2.0, 2.5, 3.0], 6: [2.0, 2.5, 3.0], 8: [2.4, 2.6]}


@pytest.fixture(scope="module")
def ragged(tmp_path_factory, client):
    """A grid in T, whose largest size has temperatures of its own."""
    path = tmp_path_factory.mktemp("figures") / "s.zarr"
    workflows = [
        {"model": "ising", "grid": {"T": T, "L": L, "seeds": 1}, "run": {"sweeps": 2e4}}
        for L, T in TEMPERATURES.items()
    ]
    sweep.run(workflows, path, client, progress=False)
    return plot.Study(path)


def drawn(figure, *arguments, **options):
    return figure(*arguments, ax=Figure().subplots(), **options)


def points(ax):
    """The x and y of each labelled set of error bars."""
    return {bars.get_label(): np.array(bars[0].get_data(), float) for bars in ax.containers}


def test_chosen_sizes_are_drawn_against_t_at_their_own_points(ragged):
    ax = drawn(plot.result, ragged, "energy", L=[8, 4])
    assert ax.get_xlabel() == "temperature T"
    found = points(ax)
    assert list(found) == ["L = 4", "L = 8"]
    for L in 4, 8:
        x, y = found[f"L = {L}"]
        assert sorted(x) == pytest.approx(TEMPERATURES[L])
        assert np.array_equal(y, ragged.results.energy.sel(L=L).dropna("beta"))
    for line in drawn(plot.result, ragged, "energy", L=8).lines:  # the curves stop where it does
        assert np.ptp(np.array(line.get_xdata(), float)) == pytest.approx(0.2)


def test_absent_points_are_not_shown(ragged):
    ax = drawn(plot.status, ragged)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["2", "2.4", "2.5", "2.6", "3"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["ok"]
    assert list(points(drawn(plot.result, ragged, T=[2, 3]))) == ["L = 4", "L = 6"]
    assert len(sweep.table(ragged.results).rows) == 8


def test_a_point_is_chosen_by_t_or_by_the_digits_of_a_table(ragged):
    assert ragged.point({"T": 2.4}) == ragged.point({"beta": 0.4166667, "L": 8})
    for values, message in [
        ({"T": 2.4, "L": 4}, "no point at T=2.4, L=4"),
        ({"T": 2.41}, "no point at 2.41"),
        ({"L": [4, 5]}, "no point at 5"),
        ({"L": []}, "at least one"),
        ({"T": 2, "beta": 0.5}, "not both"),
        ({"L": 4}, "give one value of T$"),
    ]:
        with pytest.raises(InputError, match=message):
            drawn(plot.traces, ragged, **values)


def test_a_hot_start_does_not_flatten_the_traces(run):
    liquid = {"name": "gas", "particles": 32, "cutoff": 1.7, "density": 0.8, "T": 2}
    run(liquid, {"seeds": 1}, "s.zarr", sweeps=3000)
    ax = drawn(plot.traces, "s.zarr")
    late = ax.lines[0].get_ydata()[-50:]
    assert ax.dataLim.height > 100 * np.ptp(late)
    assert np.ptp(ax.get_ylim()) < 10 * np.ptp(late)


def test_the_legend_of_traces_covers_none_of_them(ragged):
    ax = Figure((3.8, 2.8), layout="constrained").subplots()  # as small as in the report
    plot.traces(ragged, ax=ax, T=2.5, L=6).figure.draw_without_rendering()
    bottom = ax.get_legend().get_window_extent().transformed(ax.transData.inverted()).y0
    assert bottom > max(max(line.get_ydata()) for line in ax.lines if line.get_label() != "cut")
