#!/bin/bash
# Submit a study and log out:   sbatch driver.sbatch study.toml --cluster slurm.toml
# The arguments are those of `sweep run`. Before its own walltime, this job stops the run and puts
# itself back in the queue, as often as it takes. To end the study, scancel it.
#SBATCH --job-name=sweep-driver
#SBATCH --time=24:00:00
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=sweep-%j.log

# The workers' jobs must not inherit this job's memory request.
unset SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU

sweep run "$@" &
run=$!
trap 'kill -TERM $run; wait $run; scontrol requeue "$SLURM_JOB_ID"; exit' USR1
trap 'kill -TERM $run; wait $run; exit' TERM
wait $run
