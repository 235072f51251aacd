"""`sweep analyze` on files as people save them."""

import bz2
import gzip
import io
import json
import lzma
import re
import shlex
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.cli.analyze import analyze_files
from sweep.cli.columns import read_table
from sweep.cli.dialects import SEPARATORS
from tests.helpers import autoregressive, write

X, Y = np.round(3 + autoregressive(0.5, (2, 3000), 0), 4)


def rows(form):
    return "".join(form.format(k=k, x=x, y=y) for k, (x, y) in enumerate(zip(X, Y, strict=True)))


def means(cli, *arguments):
    done = cli("analyze", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return {found["name"]: found["mean"] for found in json.loads(done.stdout)}


@pytest.mark.parametrize(
    "text",
    [
        "x y\n" + rows("{x} {y}\n"),
        "# made by hand\n# x   y\n\n" + rows("  {x}\t {y}  # note\n\n"),
        "\ufeffx,y\r\n" + rows("{x},{y}\r\n") + ",\r\n",
        '"x","y"\n' + rows('"{x}","{y}"\n'),
        "x, y,\r" + rows("{x}, {y},\r"),
        "sep=;\nx;y\n" + rows("{x};{y}\n").replace(".", ","),
        "x\ty\n" + rows("{x}\t{y}\n").replace(".", ",").replace("-", "−"),
        "Run 7\nstep x y\n" + rows("{k} {x}D+00 {y:e}\n"),
        "label,x,y\n" + rows("run a,{x},{y}\n"),
        "x,y\n[J],[J]\n" + rows("{x},{y}\n"),
        ",x,y\n" + rows("{k},{x},{y}\n"),
        "Run 7\nday;x;y\n" + rows("2024-01-31 12:00;{x};{y}\n").replace(".", ","),
        "x,y\n" + rows('"{x}";"{y}"\n').replace(".", ",").replace(";", ","),
        "x y\n" + rows("{x:.4f} {y:.4f}\n").rstrip(),
        "#! FIELDS time x y\n#! SET min_x -pi\n" + rows(" {k}.5 {x} {y}\n"),
        '# Some Idle Remark\n@TYPE xy\n@ s0 legend "x"\n@ s1 legend "y"\n' + rows("{k} {x} {y}\n"),
        "\tx\ty\n" + rows("\t{x}\t{y}\t\n"),
        "# x y\n" + rows("{x} {y}\n# x y\n"),
        "x y name\n" + rows("{x} {y} cfg{k}.dat # note\n"),
        "name,x,y\n" + rows('"run (a), {k}",{x},{y}\n'),
        "# beta = 0.4\n# x y\n" + rows("{x} {y}\n# beta = 0.4, done = {k}\n"),
        "# x y\n# T=2.27 L=16\n" + rows("{x} {y}\n"),
        "# x y\n# run T=2.27\n" + rows("{x} {y}\n"),
        '"x" "y"\n' + rows('"{k}" {x} {y}\n'),
    ],
    ids=range(24),
)
def test_text_columns(cli, text):
    Path("data.csv").write_bytes(text.encode())
    assert means(cli, "data.csv") == {"x": sweep.analyze(X).mean, "y": sweep.analyze(Y).mean}


@pytest.mark.parametrize("marks", [",.", " ,", ".,", "'.", "\xa0,"])
def test_grouped_thousands(cli, marks):
    text = "".join(f"{1000 * x:,.1f};1\n" for x in X).translate(str.maketrans(",.", marks))
    found = means(cli, write("data.csv", text))
    assert found["column 1"] == pytest.approx(1000 * sweep.analyze(X).mean)


def test_arrays_and_chosen_columns(cli):
    np.save("chains.npy", [X, Y])
    assert means(cli, "chains.npy") == {"chains": sweep.analyze([X, Y]).mean}
    path = write("data.txt", rows("{x} {y}\n"))
    assert means(cli, path, "--column", 2, "--discard", 50) == {
        "column 2": sweep.analyze(Y, 50).mean
    }


def test_the_tables_are_printed(cli):
    shown = cli("analyze", write("data.txt", rows("{x}\n"))).stdout
    assert all(word in shown for word in ("tau_int", "improved", "Measuring less often"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("just\nwords\n", "no numbers"),
        ("x\n1\n2\nnan\n4\n", "line 4: x is empty or not a finite number"),
        ("x,y\n1,2\n3,#N/A\n4,5\n6,7\n", "line 3: y is empty"),
        ("x,y\n1.5,2\n,3\n4,5\n6,7\n", "line 3: x is empty"),
        ("x,y\n,2.5\n1,3\n4,5\n6,7\n", "line 2: x is empty"),
        ("1 2\n3 4 5\n6 7\n8 9\n", "line 2 is not a row of 2"),
        ("1,5\n2,25\n3,5\n", "several ways"),
        ("x;y\n1,234;1\n2,345;2\n", "several ways"),
        ("x;y\n1.234;1\n2.345;2\n", "several ways"),
        pytest.param("7,25\n" * 50 + "8\n7,25\n", "several ways", id="a short row"),
        ("1,234.5\n2,345.25\n", "several ways"),
        ("# c\nx\n\n1\n# c\n\n2\ninf\n", "line 8: x"),
        ('x\n1.5\n""\n2.5\n', "line 3"),
        ("x y\nnan nan\n1 2\n3 4\n", "line 2: x"),
        ("1\t2\t3\n4\t\t6\n7\t8\t9\n", "line 2: column 2"),
        ("a,1.5\na,2.5\n3.5,4.5\n", "line 3 is not a row of 1 number(s) and 1 label(s)"),
        ("1.5 " * 100 + "\n", "must be a column"),
        pytest.param("1.5 " * 100_000 + "\n", "must be a column", id="one long row"),
        ("x\0y\n", "not UTF-8"),
    ],
)
def test_bad_or_ambiguous_files(cli, text, message):
    done = cli("analyze", write("data.csv", text))
    assert done.returncode == 2
    assert message in done.stderr


def test_a_pickle_is_not_loaded(cli):
    np.save("objects.npy", np.array([{}, {}]), allow_pickle=True)
    assert cli("analyze", "objects.npy").returncode == 2


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# step d pos angle\n" + rows("{k} {x} ( {x} , {y} , {y} ) {y}\n"), 2),
        ("# Step Rows\n# Row v\n" + rows("{k}00 3\n1 {x}\n2 {y}\n3 {x}\n"), 8),
        ("# Step Rows\n# Row v\n" + rows("{k}00 2\n1 {x}\n2 {y}\n"), 7),
        ("# step T E P\n" + rows("{k:6d}{x:10.4f}-100{y:.4f}{x:10.4f}\n"), 2),
        ("# step x w\n" + rows("{k} {x} 1.2345-104\n"), 2),
        ("# t a b\n" + rows("{k} {x} {y}\n") + "# t b a\n" + rows("1{k:04} {y} {x}\n"), 3002),
        ("# step x\n" + rows("{k} {x}\n") * 2, 3002),
        ("step walker x\n" + rows("{k} 0 {x}\n{k} 1 {y}\n"), 3),
        ("units lj\nStep T E\n" + rows("{k} {x} {y}\n") + "Loop time of 1.5 on 1 procs\n", 3003),
        (rows("{x} {y}\n") * 10 + "1.5\n" + rows("{x} {y}\n"), 30_001),
    ],
    ids=[
        "vector",
        "blocks",
        "pairs",
        "fused",
        "exp3",
        "swapped",
        "repeated",
        "walkers",
        "thermo",
        "late",
    ],
)
def test_what_is_not_one_table_is_refused_at_its_line(cli, text, line):
    done = cli("analyze", write("data.txt", text))
    assert done.returncode == 2
    assert re.search(rf"error: data.txt: line {line}\b", done.stderr)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (rows("E {x}\nM {y}\n"), "2 has another label"),
        (rows("w0 {x}\nw1 {y}\n"), "2 has another label"),
        (rows("{x},b=0.4\n") + rows("{y},b=0.41\n"), "3001 has another label"),
        ("label,x\n" + rows("cfg{k},{x}\n") + "Total,9000\n", "3002 has another label"),
        ("day,x\n" + rows("2026-01-31 10:00,{x}\n") + "Mean,3\n", "3002 has another label"),
        ("day,x\n" + rows("2026-01-31,{x}\n") + ",3\n", "3002 has another label"),
        ("# beta = 0.40\n" + rows("{x}\n") + "\n# beta = 0.41\n" + rows("{y}\n"), "3003 begins"),
        ("# L 8, T 2.2\n" + rows("{x}\n") + "# L 8, T 2.3\n" + rows("{y}\n"), "3002 begins"),
    ],
    ids=range(8),
)
def test_different_series_are_not_pooled(cli, text, fault):
    done = cli("analyze", write("data.txt", text))
    assert done.returncode == 2
    assert f"data.txt: line {fault}" in done.stderr


@pytest.mark.parametrize("head", ["# T=2.27 L=16", '"x"'])
def test_settings_and_too_few_names_name_no_column(cli, head):
    path = write("data.txt", f"{head}\n" + rows("{x} {y}\n"))
    assert list(means(cli, path)) == ["column 1", "column 2"]


def test_steps_are_checked_unless_they_are_asked_for(cli):
    path = write("data.txt", "step x\n" + rows("{k} {x}\n") * 2)
    assert cli("analyze", path, "--column", "x").returncode == 2
    path = write("data.txt", "step x\n" + rows("{k} {x}\n") + rows("{k} {y}\n"))
    assert "x: mean" in cli("analyze", path, "--column", "x", "--column", "step").stdout


def test_a_column_that_is_not_chosen_may_have_gaps(cli):
    path = write("data.csv", "x,y\n" + rows("{x},{y}\n").replace(str(Y[5]) + "\n", "nan\n"))
    assert means(cli, path, "--column", "x") == {"x": sweep.analyze(X).mean}


def test_all_that_is_skipped_is_named(cli):
    energy = np.round(-41500 + 200 * X, 1)
    text = "".join(f"a {k} {e}\n" for k, e in enumerate(energy))
    done = cli("analyze", write("cut.dat", f"Results\nrun step E\n{text}a 3000 -41"), "--json")
    assert json.loads(done.stdout)[0]["tau"] == sweep.analyze(energy).tau
    assert all(f"skipping {x}," in done.stderr for x in ("line 1", "line 3003", "run", "step"))


@pytest.mark.parametrize(("name", "index"), [("data.csv", False), ("data.csv.zip", True)])
def test_the_header_that_pandas_writes_is_no_row(cli, name, index):
    pd.DataFrame(np.c_[X, Y]).to_csv(name, index=index)
    found = means(cli, name)
    assert list(found.values()) == [sweep.analyze(X).mean, sweep.analyze(Y).mean]


def test_points_may_group_thousands(cli):
    text = "".join(f"{-5800 - 100 * x:,.0f};{x}\n" for x in X).translate(str.maketrans(",.", ".,"))
    found = means(cli, write("thousands.csv", "E;m\n" + text))
    assert found["E"] == pytest.approx(-5800 - 100 * found["m"], abs=0.1)


def test_each_choice_that_a_refusal_offers_reads_as_it_says(cli):
    text = "".join(f"{5.4 + x / 100:.3f}\n" for x in X).replace(".", ",")
    refusal = cli("analyze", path := write("comma.csv", "energy, per site\n" + text)).stderr
    offers = re.findall(r"(\[.*?\]) \((.*?)\)", refusal)
    assert len(offers) == 3
    for row, options in offers:
        found = means(cli, path, *shlex.split(options))
        assert list(found.values()) == pytest.approx(json.loads(row), rel=0.1)
    assert [*means(cli, path, "--decimal", ",").values()] == pytest.approx([5.43], abs=0.01)


def test_a_constant_column_gives_no_warning(cli, recwarn):
    done = cli("analyze", write("constant.txt", "-12.775667252\n" * 10_000))
    assert (done.returncode, done.stderr, len(recwarn)) == (0, "", 0)
    assert "-12.775667" in done.stdout


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(cli, suffix, module):
    packed = module.compress(rows("{x}\n").encode())
    (path := Path(f"data.txt.{suffix}")).write_bytes(packed)
    assert means(cli, path) == {"column 1": sweep.analyze(X).mean}
    for damaged in packed[:-100], packed[:50] + bytes(50) + packed[100:], b"plain text, and long":
        path.write_bytes(damaged)
        assert cli("analyze", path).returncode == 2


def test_a_zip_archive_must_hold_one_file(cli):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("x.txt", rows("{x}\n"))
    assert means(cli, "data.zip") == {"column 1": sweep.analyze(X).mean}
    with zipfile.ZipFile("data.zip", "a") as archive:
        archive.writestr("y.txt", rows("{y}\n"))
    assert "must hold one file" in cli("analyze", "data.zip").stderr


def test_files_are_chains_whose_columns_go_by_name(cli):
    first = write("a.txt", "x y\n" + rows("{x} {y}\n"))
    second = write("b.csv", "y,x\n" + "".join(rows("{x},{y}\n").splitlines(True)[:2000]))
    expected = {"x": sweep.analyze([X, Y[:2000]]).mean, "y": sweep.analyze([Y, X[:2000]]).mean}
    assert means(cli, first, second) == expected
    assert "same samples" in cli("analyze", first, first).stderr
    assert "holds x, z" in cli("analyze", first, write("c.txt", "x z\n1 2\n")).stderr


def test_arrays_may_be_padded_but_not_transposed(cli):
    np.save("unequal.npy", [X, np.where(np.arange(3000) < 1500, Y, np.nan)])
    assert means(cli, "unequal.npy") == {"unequal": sweep.analyze([X, Y[:1500]]).mean}
    Path("packed.npy.gz").write_bytes(gzip.compress(Path("unequal.npy").read_bytes()))
    assert [*means(cli, "packed.npy.gz").values()] == [*means(cli, "unequal.npy").values()]
    np.save("walkers.npy", autoregressive(0.9, (64, 1000), 1).T)
    assert "transpose" in cli("analyze", "walkers.npy").stderr


def test_memory_grows_by_under_three_times_the_text():
    def peak(repeats):
        path = Path("data.txt")
        np.savetxt(path, np.random.default_rng(0).integers(10, size=3000 * repeats), "%d")
        tracemalloc.start()
        for found in analyze_files([path], (), None, None, "auto", False).values():
            assert len(found.blocking.level) > 10
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([highest, path.stat().st_size])

    peak(10)  # first use imports modules
    memory, text = peak(100) - peak(50)
    assert memory < 3 * text


def random_table(rng):
    """A text in some dialect, its numbers, and the options that name the dialect."""
    separator = str(rng.choice(list(SEPARATORS)))
    gap, decimal = SEPARATORS[separator], str(rng.choice([".", ","]))
    group = str(rng.choice(["", "", "'", {".": ",", ",": "."}[decimal]]))
    shape = 40, rng.integers(1, 4)
    values = rng.choice([1, 300, 5e3, -5e6], shape[1]) * rng.uniform(0.6, 1.4, shape)
    digits = rng.choice([0, 1, 3, 6], shape[1])
    marks = str.maketrans({".": decimal, ",": group})
    text = "A title\n" * rng.integers(2) + (gap.join("abc"[: shape[1]]) + "\n") * rng.integers(2)
    for row in values:
        cells = [f"{x:,.{n}f}".translate(marks) for x, n in zip(row, digits, strict=True)]
        text += gap.join(f'"{cell}"' if gap in cell else cell for cell in cells) + "\n"
    expected = [[float(f"{x:.{n}f}") for x in xs] for xs, n in zip(values.T, digits, strict=True)]
    return text, expected, (separator, decimal)


def test_random_tables_are_read_right_or_called_ambiguous():
    def read(text, *options):
        try:
            return [list(x) for x in read_table(io.StringIO(text), (), *options, len).values()]
        except sweep.InputError as refusal:
            return str(refusal)

    rng, refused = np.random.default_rng(0), 0
    for text, expected, options in (random_table(rng) for _ in range(150)):
        assert read(text, *options) == expected, text
        found = read(text, None, None)
        refused += "several ways" in found
        # Whole numbers such as 1.234 show no sign that their point is not a decimal point.
        no_sign = options[1] == "," and "." in text and not np.any(np.array(expected) % 1)
        assert found == expected or "several ways" in found or no_sign, text
    assert refused < 150 / 5


@pytest.mark.parametrize("form", ["%.18e", "%.17g", "%.25f", "%.0e", "%.0f", "%14.6E", "%g"])
@pytest.mark.parametrize("gap", [" ", "\t", ", ", ";"])
def test_what_numpy_saves_reads_as_numpy_reads_it(form, gap):
    np.savetxt("data.txt", autoregressive(0, (100, 3), 0) * [1, 1e-9, 1e25], form, gap)
    with open("data.txt") as file:
        found = list(read_table(file, (), None, None, len).values())
    expected = np.loadtxt("data.txt", delimiter=gap.strip() or None).T
    assert np.array(found) == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("point", ".,")
def test_tiny_numbers_without_an_exponent_keep_their_digits(cli, point):
    text = "".join(f"{x * 1e-20:.25f};{100 + y * 1e-7:.12f}\n" for x, y in zip(X, Y, strict=True))
    tiny, offset = means(cli, write("tiny.csv", text.replace(".", point))).values()
    assert [tiny * 1e20, (offset - 100) * 1e7] == pytest.approx([X.mean(), Y.mean()], rel=1e-4)
