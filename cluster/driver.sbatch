#!/bin/bash
# Submit a study and log out:   sbatch driver.sbatch study.toml --cluster slurm.toml
# The arguments are those of `sweep run`. Before its own walltime, this job stops the run and puts
# itself back in the queue, as often as it takes. It also tries again, up to three times in a row,
# if the store stays out of reach or the run is killed. To end the study, scancel it.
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

failures=.sweep-$SLURM_JOB_ID.failures  # a line for each failure in a row

requeue() {
  for _ in 1 2 3 4 5 6; do  # a busy controller may not answer
    scontrol requeue "$SLURM_JOB_ID" && exit
    sleep 10
  done
  exit 1
}

sweep run "$@" &
run=$!
stop() { kill -TERM $run; wait $run; rm -f "$failures"; }
trap 'stop; trap - TERM; requeue' USR1
trap 'stop; exit 143' TERM
wait $run
status=$?
trap - TERM USR1

if [ $status = 75 ] || [ $status = 137 ]; then  # a fault that may pass; SIGKILL
  echo $status >>"$failures"
  [ "$(wc -l <"$failures")" -gt 3 ] || requeue
fi
rm -f "$failures"
exit $status
