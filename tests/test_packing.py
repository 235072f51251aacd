"""Spins go to the packed kernel's bits and come back, and nothing else is touched."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweep.jit import kernel
from sweep.kernels.ising.layout import layout
from sweep.kernels.ising.packing import pack, unpack
from sweep.lattices.lattice import Lattice

SIDES = {"chain": 700, "square": 140, "cubic": 20, "honeycomb": 30}


@kernel
def there_and_back(spins, plan, bits, out, down):
    pack(spins, plan, bits)
    unpack(bits, plan, out, down)


@given(st.sampled_from(list(SIDES)), st.sampled_from([0, -1]), st.data())
def test_each_spin_has_its_own_bit(name, down, data):
    plan = layout(Lattice.named(name, data.draw(st.integers(2, SIDES[name]))))
    up = np.random.default_rng(plan.sites).random(plan.sites) < 0.5
    spins, bits = np.where(up, 1, down).astype(np.uint8), np.ones(plan.words, np.uint64)
    out = np.full(plan.sites + 64, 7, np.uint8)
    there_and_back(spins, plan, bits, out[: plan.sites], down)

    along = np.arange(plan.row_length)
    position = (plan.rows[:, along % 2] + along // 2).ravel()
    found = np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))
    assert np.array_equal(found, np.sort(position[up]))
    assert np.array_equal(out, np.append(spins, [7] * 64))
