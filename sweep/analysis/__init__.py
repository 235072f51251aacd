"""From a store to the answer: opening it, reducing again, reweighting, the critical point."""
