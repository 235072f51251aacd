"""Every example in the README and docs runs, and every link leads somewhere.

A page's blocks run in order, in one folder. A block marked ``file=NAME`` is saved, ``python`` is
executed, and so is each ``$`` line of a ``console`` block. The README's commands run as processes
with workers of their own, as a user's do. The other pages share this process and its worker.
"""

import contextlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from sweep.execution import where
from sweep.execution.pool import Pool
from tests.helpers import ROOT, command, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture
def python(client, monkeypatch):
    """Runs a script in this process, which gets no local workers but that of `client`."""
    monkeypatch.setattr(where, "local_pool", lambda *_: contextlib.nullcontext(Pool(client)))
    monkeypatch.syspath_prepend(Path.cwd())

    def python(path):
        try:
            with plt.rc_context():
                exec(compile(Path(path).read_bytes(), path, "exec"), {"__name__": "__main__"})
        finally:
            plt.close("all")
            for module in Path().glob("*.py"):
                sys.modules.pop(module.stem, None)

    return python


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, python, cli):
    statuses, sweep = [], command if page.name == "README.md" else cli
    for language, file, text in blocks(page):
        if file:
            write(file, text)
        elif language == "python":
            python(write("example.py", text))
        elif language == "console":
            for line in re.findall(r"^\$ sweep (.*)", text, re.M):
                done = sweep(*shlex.split(line))
                statuses.append(done.returncode)
                shown = re.findall(r"^ +\d.* ok$", text, re.M)
                assert all(row.split() in map(str.split, done.stdout.splitlines()) for row in shown)
        else:
            assert language in ("sh", "text")  # installing is for .ci/run to try
    assert [status for status in statuses if status] == [3] * (page.stem == "tutorial")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            plain = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
            assert anchor in [heading.replace(" ", "-") for heading in plain]


@pytest.mark.parametrize("name", ["teaching", "specific_heat"])
def test_shipped_scripts(name, python):
    python(shutil.copy(ROOT / f"workflows/{name}.py", "."))
    assert Path(f"{name}.png").stat().st_size > 20_000
