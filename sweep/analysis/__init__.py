"""From a store to the answer: reweighted curves and the critical point."""
