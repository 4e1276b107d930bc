#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=64
#SBATCH --time=01:00:00
# A warning two minutes before the time limit leaves time to bring the files home.
#SBATCH --signal=TERM@120

# Use as: sbatch job.slurm ./app [ARG...]
run=rankscope-job-$SLURM_JOB_ID

srun rankscope run -o "$run" --trace --scratch "${TMPDIR:-/tmp}/rankscope-$SLURM_JOB_ID" \
	--hang-after 10m --kill-on-hang "$@"
status=$?

rankscope report "$run" --format html -o "$run.html"
if [ "$status" -ne 0 ]; then
	rankscope status "$run"
fi
exit "$status"
