"""Kernels for Ising chains with one coupling, above all on spins packed one to a bit."""
