"""A merged store is the one that would have been run whole."""

import shutil
from dataclasses import replace

import pytest
import xarray as xr

import sweep
from sweep.store import chunks, formats
from sweep.store.claim import Claim
from sweep.store.store import Store
from tests.helpers import ROOT, assert_same_study, interrupted_after, modified, write
from tests.kills import killed_at_each_write

ISING = {"name": "ising", "L": 4}
GLASS = ISING | {"disorder": "bimodal"}
BETAS = {"beta": [0.3, 0.4]}
OWN = (ROOT / "tests/data/own_model.py").read_text()


def test_chains_count_once_and_go_on_as_if_run_whole(run, cli, monkeypatch):
    monkeypatch.setattr(chunks, "_VALUES_PER_SNAPSHOT_CHUNK", 4096)  # eight in each
    model = {"name": "ising", "correlation_function": True}
    parts = {  # they differ in their chunks, in the order of their values, and in their updates
        "a.zarr": (model, {"beta": 0.4, "L": 4, "seed": [1, 2]}, 10_000),
        "b.zarr": (model, BETAS | {"L": 4, "seed": [0, 1]}, 20_000),
        "c.zarr": (model | {"update": "wolff"}, {"beta": 0.4, "L": 6, "seed": 0}, 1000),
    }
    for store, (model, grid, sweeps) in parts.items():
        for location in store, "whole.zarr":
            run(model, grid, location, sweeps=sweeps, snapshot_every=1000)
    before = [modified(store) for store in parts]
    shutil.copytree("a.zarr", "existing.zarr")
    shown = cli("merge", *parts, "b.zarr", "--store", "new.zarr")
    assert len(shown.stdout.splitlines()) == 1 + 3
    assert sweep.merge(list(parts), "existing.zarr").chains.sel(beta=0.4, L=4) == 6
    assert [modified(store) for store in parts] == before

    def assert_whole(store):
        assert_same_study(store, "whole.zarr")
        for read in sweep.open_arrays, lambda s, L: sweep.open_configurations(s, True, L=L):
            xr.testing.assert_identical(read(store, L=4), read("whole.zarr", L=4))

    assert_whole("new.zarr")
    assert_whole("existing.zarr")
    samples = modified("existing.zarr", "series/?/c.*")
    sweep.merge(list(parts), "existing.zarr")
    assert modified("existing.zarr", "series/?/c.*") == samples
    plain = xr.open_zarr("existing.zarr", group="series", consolidated=False)
    assert plain.E.sortby(["beta", "seed"]).variable.equals(
        sweep.open_series("whole.zarr").E.variable
    )

    for store in "existing.zarr", "whole.zarr":
        run(*parts["a.zarr"][:2], store, sweeps=35_000, snapshot_every=1000)
    assert_whole("existing.zarr")


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [(ISING, {"seed": 0}, {"seed": [0, 1]}), (GLASS, {"realizations": 3}, {"realizations": 600})],
)
def test_ladders_and_blocks_merge(run, model, first, second):
    def both(store, grid, sweeps):
        for location in store, "whole.zarr":
            run(model, BETAS | grid, location, sweeps=sweeps, tempering=True)

    def assert_whole():
        found, whole = (sweep.open_results(s, provisional=True) for s in ("m.zarr", "whole.zarr"))
        xr.testing.assert_identical(found, whole)

    both("a.zarr", first, 200)
    both("b.zarr", second, 400)
    sweep.merge(["b.zarr", "a.zarr"], "m.zarr")
    assert_whole()
    both("m.zarr", second, 600)
    assert_whole()


@pytest.mark.parametrize(
    ("model", "grid", "lengths", "message"),
    [
        ({"name": "gaussian"}, {}, {}, "model.name"),
        (ISING | {"L": 6}, BETAS, {}, "model.L: .*b.zarr cannot join .*a.zarr, which has 4, not 6"),
        (ISING | {"beta": 0.3}, {}, {}, "beta: .* as an axis"),
        (ISING, BETAS, {"measure_every": 2}, "run.measure_every"),
        (ISING, BETAS, {}, "run.tempering"),
        (ISING, {"beta": [0.3, 0.5]}, {"tempering": True}, "another ladder"),
    ],
)
def test_another_study_is_refused_before_any_write(run, tmp_path, model, grid, lengths, message):
    run(ISING, BETAS | {"seeds": 1}, "a.zarr", sweeps=10, tempering=True)
    run(model, grid | {"seeds": 1}, "b.zarr", sweeps=10, **lengths)
    with pytest.raises(sweep.InputError, match=message):
        sweep.merge(["a.zarr", "b.zarr"], "m.zarr")
    assert not (tmp_path / "m.zarr").exists()


@pytest.mark.parametrize("setting", ["streams", "blocks"])
def test_what_another_version_settled_otherwise_is_refused(run, setting):
    run(GLASS, BETAS | {"realizations": 2}, "a.zarr", sweeps=10)
    store = Store.open(shutil.copytree("a.zarr", "b.zarr"))
    other = {key: 2 * value for key, value in getattr(store.manifest, setting).items()}
    with Claim(store.files) as claim:
        formats.write_manifest(claim.files, replace(store.manifest, **{setting: other}))
    with pytest.raises(sweep.InputError, match=f"^{setting[:-1]}"):
        sweep.merge("a.zarr", "b.zarr")


def test_results_without_series_are_kept_but_never_combined(run):
    expected = run(ISING, BETAS | {"seed": 0}, "freed.zarr", sweeps=20_000)
    shutil.copytree("freed.zarr", "copy.zarr")
    sweep.drop("freed.zarr", series=True, yes=True)
    run(ISING, {"beta": 0.3, "seed": 0}, "shorter.zarr", sweeps=100)
    run(ISING, {"beta": 0.3, "seed": 1}, "other.zarr", sweeps=100)
    xr.testing.assert_identical(sweep.merge(["shorter.zarr", "freed.zarr"], "a.zarr"), expected)
    sweep.merge(["freed.zarr", "copy.zarr"], "b.zarr")
    assert_same_study("b.zarr", "copy.zarr")
    with pytest.warns(UserWarning, match="at 2 points are not restored"):
        sweep.merge("copy.zarr", "freed.zarr")
    for sources, target in (["freed.zarr", "other.zarr"], "c.zarr"), ("other.zarr", "freed.zarr"):
        with pytest.raises(sweep.InputError, match=r"series at beta=0\.3 were dropped"):
            sweep.merge(sources, target)


def test_a_merge_may_be_killed_at_any_write(run):
    for store, seeds, sweeps in (
        ("a.zarr", [0], 100),
        ("b.zarr", [0, 1], 17_000),
        ("a.zarr", [2], 100),
    ):
        for location in store, "whole.zarr":
            run(ISING, {"beta": 0.3, "seed": seeds, "start": "hot"}, location, sweeps=sweeps)
    for store in killed_at_each_write(lambda store: sweep.merge("b.zarr", store), "a.zarr"):
        assert "workflow" not in sweep.open_results(store).advice.item()
        sweep.merge("b.zarr", store)
        assert_same_study(store, "whole.zarr")


def test_a_store_of_format_1_is_read_where_it_lies_or_upgraded(run):
    for store in "old.zarr", "whole.zarr", "target.zarr":
        shutil.unpack_archive(ROOT / "tests/data/format-1.zip", store)
    before, grid = modified("old.zarr"), {"beta": 0.4, "L": 4, "seed": 7}
    for store in "new.zarr", "whole.zarr":
        run("ising", grid, store, sweeps=20_000)
    sweep.merge("new.zarr", "target.zarr")
    sweep.merge("old.zarr", "new.zarr")
    assert modified("old.zarr") == before
    for store in "new.zarr", "target.zarr", "whole.zarr":
        sweep.reduce(store)
        run("ising", grid | {"seed": 0}, store, sweeps=40_000)
    assert_same_study("new.zarr", "whole.zarr")
    assert_same_study("target.zarr", "whole.zarr")


def test_a_users_model_must_be_named_and_have_made_every_store(run):
    def study(store, k, source=OWN):
        name = write(f"{store}.py", source) + ":model"
        workflow = {"model": name, "grid": {"k": k, "seeds": 1}, "run": {"sweeps": 2000}}
        return workflow, run(name, workflow["grid"], store, sweeps=2000)

    (workflow, _), _, (_, expected) = study("a", 1), study("b", 2), study("whole", [1, 2])
    study("edited", 3, OWN.replace("0.5", "0.6"))
    with pytest.raises(sweep.InputError, match="name its workflow"):
        sweep.merge(["a", "b"], "m")
    with pytest.raises(sweep.InputError, match="edited: model: its samples"):
        sweep.merge(["a", "edited"], "m", workflow=workflow)
    xr.testing.assert_identical(sweep.merge(["a", "b"], "m", workflow=workflow), expected)
    study("redefined", 2, OWN.replace("step=step,", 'step=step, results={"y": lambda m, p: m.x},'))
    assert (sweep.merge("a", "redefined", workflow=workflow).status == expected.status).all()


def test_unfinished_work_is_copied_and_hides_no_finished_result(run):
    grid = {"seed": 0, "start": "hot"}
    run(ISING, grid | {"beta": 0.3}, "a.zarr", sweeps=100)
    for beta in 0.4, 0.3:  # the first is set aside by the second
        with interrupted_after(1):
            run(ISING, grid | {"beta": beta}, "b.zarr", sweeps=1e9, checkpoint_seconds=0.01)
    done = sweep.open_progress("b.zarr").done.item()
    found = sweep.merge(["a.zarr", "b.zarr"], "m.zarr")
    assert (found.beta.item(), found.sweeps.item()) == (0.3, done)
    assert run(ISING, grid | {"beta": 0.4}, "m.zarr", sweeps=1).sweeps > 1


def test_points_are_known_by_name_when_a_model_has_reordered_its_parameters(run):
    def study(store, parameters, seed):
        source = OWN.replace('{"k": int}', parameters).replace("p.k", "10 * p.k + p.j")
        name, grid = write(f"{store}{seed}.py", source) + ":model", {"k": [1, 2], "j": [1, 2]}
        run(name, grid | {"seed": seed}, store, accept_code_change=True, sweeps=100)
        return {"model": name, "grid": grid, "run": {"sweeps": 100}}

    study("a", '{"k": int, "j": int}', seed=0)
    study("b", '{"j": int, "k": int}', seed=1)
    workflow = study("a", '{"j": int, "k": int}', seed=1)
    sweep.drop("a", k=1, j=2, yes=True)
    status = sweep.open_results("a").status
    assert (status == "not_requested").values.tolist() == [[False, True], [False, False]]
    assert (status != "incomplete").all()
    sweep.merge("b", "a", workflow=workflow)
    merged, source = (sweep.open_series(store).x.sel(seed=1) for store in "ab")
    xr.testing.assert_equal(merged, source.transpose(*merged.dims))


def test_a_longer_pilot_does_not_displace_a_larger_average(run):
    run(GLASS, {"beta": 0.3, "realizations": 600}, "study.zarr", sweeps=10)
    run(GLASS, {"beta": 0.3, "realizations": 2}, "pilot.zarr", sweeps=20)
    before = modified("study.zarr")
    with pytest.raises(sweep.InputError, match=r"600 realizations of 10 sweeps, and .* 2 real"):
        sweep.merge("pilot.zarr", "study.zarr")
    assert modified("study.zarr") == before
    run(GLASS, {"beta": 0.3, "realizations": 600}, "study.zarr", sweeps=20)
    assert sweep.merge("study.zarr", "pilot.zarr").realizations == 600


def test_merged_results_without_series_answer_a_precision_that_they_meet(run):
    def study(store, seed, energy=0.02):
        grid = {"beta": 0.3, "seed": seed}
        return run(ISING, grid, store, precision={"energy": energy}, max_sweeps=1e6)

    study("a.zarr", 0)
    study("b.zarr", 1)
    merged = sweep.merge("b.zarr", "a.zarr")
    sweep.drop("a.zarr", series=True, yes=True)
    xr.testing.assert_identical(study("a.zarr", 0), merged)
    with pytest.raises(sweep.InputError, match="series were dropped"):
        study("a.zarr", 0, 0.9 * merged.energy_err.item())


@pytest.mark.parametrize("files", ["series/E/c.*.0", "_sweep/checkpoints/*/17000-*"])
def test_damage_is_mended_from_a_sound_copy_or_refused_before_any_write(run, files):
    grid = {"beta": 0.3, "seed": 0, "start": "hot"}
    for store, sweeps in ("short.zarr", 100), ("good.zarr", 100), ("good.zarr", 17_000):
        run(ISING, grid, store, sweeps=sweeps)
    [path] = modified(shutil.copytree("good.zarr", "damaged.zarr"), files)
    path.write_bytes(b"junk")
    before = modified("short.zarr")
    with pytest.raises(sweep.SweepError, match=r"damaged\.zarr: chain .*nothing was merged"):
        sweep.merge("damaged.zarr", "short.zarr")
    assert modified("short.zarr") == before
    for sources, target in (["damaged.zarr", "good.zarr"], "m.zarr"), ("good.zarr", "damaged.zarr"):
        sweep.merge(sources, target)
        assert_same_study(target, "good.zarr")


def test_the_order_of_the_stores_does_not_decide_the_cut(run):
    for seed, discard in enumerate([10, 30]):
        run(ISING, {"beta": 0.3, "seed": seed}, f"{discard}.zarr", sweeps=100, discard=discard)
    for k, sources in enumerate([["10.zarr", "30.zarr"], ["30.zarr", "10.zarr"]]):
        with pytest.warns(UserWarning, match=r"run\.discard: .*30\.zarr, with 30"):
            assert sweep.merge(sources, f"m{k}.zarr").discarded == 30
