"""An observable that seldom leaves one value costs only its own result."""

import numpy as np

from sweep.statistics.binning import bin_chain
from sweep.statistics.estimate import estimate


def point(x, other):
    chains = [bin_chain([pair], list, x.shape[1], 4096) for pair in zip(x, other, strict=True)]
    return estimate(chains, ["cold", "hot"], np.copy)


def test_only_the_rare_result_is_withheld():
    for x in np.random.default_rng(0).normal(size=(60, 2, 2000)):
        found = point(x, 1.0 * (x > 3.4))
        assert (found.verdict.status, list(found.withheld)) == ("ok", [1])


def test_an_indicator_still_shows_a_transient_or_a_stuck_chain():
    x, steps = np.random.default_rng(1).normal(size=(2, 2000)), np.arange(2000)
    assert point(x, 1.0 * ((x > 3.4) | (steps < 300))).discarded >= 300
    for unsettled in steps < 900, steps < 1020, steps > 1500, steps > 1970, [[False], [True]]:
        assert point(x, 1.0 * ((x > 3.4) | unsettled)).verdict.status != "ok"
