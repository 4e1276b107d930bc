#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=64
#SBATCH --time=01:00:00
# A warning two minutes before the time limit leaves time to bring the files home.
#SBATCH --signal=TERM@120

# Use as: sbatch job.slurm ./app [ARG...]
# A requeued job keeps its id, and rankscope never overwrites a run.
run=rankscope-job-$SLURM_JOB_ID${SLURM_RESTART_COUNT:+-$SLURM_RESTART_COUNT}

srun rankscope run -o "$run" --trace --scratch "${TMPDIR:-/tmp}/rankscope-$SLURM_JOB_ID" \
	--hang-after 10m --kill-on-hang "$@"
status=$?

rankscope report "$run" --format html -o "$run.html"
if [ "$status" -ne 0 ]; then
	rankscope status "$run"
fi
exit "$status"
