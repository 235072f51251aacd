"""The number of dimensions in which a crystal's bonds really hold it together."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from sweep.lattices.cells import Cell


def connected_dimension(cell: Cell, couplings: NDArray[np.float64]) -> int:
    """That of its largest connected part: 1 for chains with no coupling between them.

    It is the rank of the shifts by which a walk can return to the same site of another cell.
    """
    bonds = [bond for bond, J in zip(cell.bonds, couplings, strict=True) if J]
    if not bonds:
        return 0
    sites = np.eye(len(cell.sites))
    steps = np.array([sites[bond.target] - sites[bond.source] for bond in bonds])
    with_shifts = np.hstack([steps, [bond.offset for bond in bonds]])
    _, part_of_site = connected_components(np.abs(steps.T) @ np.abs(steps))
    parts = part_of_site[[bond.source for bond in bonds]]
    rank = np.linalg.matrix_rank
    return max(int(rank(with_shifts[parts == k]) - rank(steps[parts == k])) for k in set(parts))
