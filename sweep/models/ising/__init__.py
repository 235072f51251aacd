"""The Ising model: a magnet with faster kernels of its own. `model.py` chooses among them."""
