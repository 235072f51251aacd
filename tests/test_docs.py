"""Every example in the README and docs runs, and every link leads somewhere.

A page's blocks run in order, in one folder. A block marked ``file=NAME`` is saved, ``python`` is
executed, and so is each ``$`` line of a ``console`` block.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, command, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    statuses = []
    for language, file, text in blocks(page):
        if file:
            write(file, text)
        elif language == "python":
            subprocess.run([sys.executable, write("example.py", text)], check=True)
        elif language == "console":
            for line in re.findall(r"^\$ sweep (.*)", text, re.M):
                done = command(*shlex.split(line))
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
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["teaching", "specific_heat"])
def test_shipped_scripts(name):
    subprocess.run([sys.executable, shutil.copy(ROOT / f"workflows/{name}.py", ".")], check=True)
    assert Path(f"{name}.png").stat().st_size > 20_000
