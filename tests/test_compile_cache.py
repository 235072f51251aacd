"""A damaged or unwritable compile cache is only a miss."""

import errno
import os
import struct
from pathlib import Path

import numba
import pytest

from sweep import jit

FACTOR = 1.2345678


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))


def is_a_hit():
    """Call a kernel as a new process would, and check its answer."""

    @jit.kernel
    def scale(x):
        return FACTOR * x

    assert scale(2.0) == 2 * FACTOR
    return bool(scale.stats.cache_hits)


def another_constant(content):
    assert struct.pack("d", FACTOR) in content
    return content.replace(struct.pack("d", FACTOR), struct.pack("d", 7.0))


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda content: b""),
        ("nbi", lambda content: content[:40]),
        ("nbc", lambda content: content[: len(content) // 2]),
        ("nbc", another_constant),
    ],
)
def test_a_damaged_file_is_replaced(suffix, damage):
    assert not is_a_hit()
    (path,) = Path("cache").rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert not is_a_hit()
    assert is_a_hit()


def test_a_full_quota(monkeypatch):
    def full(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "replace", full)
    assert not is_a_hit()
    assert not is_a_hit()
