"""What Ising, Potts, XY and Heisenberg magnets share. `model.py` puts it together."""
