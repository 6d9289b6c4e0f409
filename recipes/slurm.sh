#!/usr/bin/env bash
# Usage: sbatch recipes/slurm.sh DATA_DIR --arch cross_s2s --save-dir FOLDER [TRAIN_FLAG...]
# One torchrun on each node. The folders must be on a file system that all nodes share.
# When time runs out or the job is pre-empted, SIGTERM makes the run save; submit the same command to go on.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
exec srun --kill-on-bad-exit torchrun --nnodes "$SLURM_NNODES" --nproc-per-node "${PROCESSES_PER_NODE:-gpu}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "${nodes%%$'\n'*}:29500" \
    -m sumtk train "$@" --resume
