"""Kernels for a block of disordered Ising models, with its replicas and its ladder."""
