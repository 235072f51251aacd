"""`sweep analyze` on files as people save them."""

import json
from pathlib import Path

import numpy as np
import pytest

import sweep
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
    ],
    ids=range(11),
)
def test_text_columns(cli, text):
    Path("data.csv").write_bytes(text.encode())
    assert means(cli, "data.csv") == {"x": sweep.analyze(X).mean, "y": sweep.analyze(Y).mean}


@pytest.mark.parametrize("marks", [",.", " ,", ".,", "'."])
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
        ("just\nwords\n", "no columns of numbers"),
        ("x\n1\n2\nnan\n4\n", "line 4: x has 'nan'"),
        ("x,y\n1,2\n3,#N/A\n4,5\n6,7\n", "line 3: y has '#N/A'"),
        ("x,y\n1,2\n,3\n4,5\n6,7\n", "line 3: x is empty"),
        ("x,y\n,2.5\n1,3\n4,5\n6,7\n", "line 2: x is empty"),
        ("1 2\n3 4 5\n6 7\n8 9\n", "line 2 has more than 2"),
        ("1,5\n2,25\n3,5\n", "may be one number or two"),
        ("x;y\n1,234;1\n2,345;2\n", "for decimals or for thousands"),
    ],
)
def test_bad_or_ambiguous_files(cli, text, message):
    done = cli("analyze", write("data.csv", text))
    assert done.returncode == 2
    assert message in done.stderr


def test_a_pickle_is_not_loaded(cli):
    np.save("objects.npy", np.array([{}, {}]), allow_pickle=True)
    assert cli("analyze", "objects.npy").returncode == 2
