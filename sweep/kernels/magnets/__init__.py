"""Kernels for any magnet on any lattice: one chain, or eight in the lanes of a vector."""
