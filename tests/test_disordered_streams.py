"""Realizations and the samples of their blocks, pinned bit for bit, as in `test_streams`.

A store's realizations are drawn again whenever it goes on, so their digests must never change.
"""

import hashlib

import pytest

from tests.test_glass import CASES, running

CHAINS = {
    "wolff": {"L": 3, "disorder": "site-dilution", "p": 0.7, "update": "wolff"},
    "potts": {"model": "potts", "q": 3, "L": 3, "disorder": "random-field", "field": 0.5},
}
PINS = {
    "bimodal": "170:b00609fea858",
    "sites": "170:2034e1d972ec",
    "open bimodal": "170:2cd9f076164d",
    "antiferromagnet": "170:64b93c7f7433",
    "gaussian": "16:449505caeb08",
    "random field": "16:12b030632b46",
    "sites in a field": "16:2f93f232242d",
    "barker": "16:864ba15f8df9",
    "wolff": "8:c904c3d29c70",
    "potts": "8:9983d5ef2b98",
}


def pin(case):
    ensemble = running([0.2, 0.4, 0.7], number=2, **(CASES | CHAINS)[case])
    ensemble.advance(12, sums := ensemble.zeros())
    digest = hashlib.sha256(b"".join(sums[name].tobytes() for name in sorted(sums)))
    return f"{len(ensemble.block.realizations)}:{digest.hexdigest()[:12]}"


@pytest.mark.parametrize("case", CASES | CHAINS)
def test_blocks_keep_their_sizes_and_their_bits(case):
    assert pin(case) == PINS[case]
