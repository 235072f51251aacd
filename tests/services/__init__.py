"""Tests against a real Slurm, S3 server and MPI."""
