#!/bin/bash
# A study in one MPI allocation:   sbatch mpi.sbatch study.toml --cluster mpi.toml
# If the walltime ends it first, submit it again.
#SBATCH --job-name=sweep
#SBATCH --ntasks=64
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --output=sweep-%j.log

mpiexec -n "$SLURM_NTASKS" sweep run "$@"
