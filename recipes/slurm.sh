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

# After SIGTERM, torchrun would give its processes 30 seconds to save. Keep this at the 120 of --signal.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-120}

# gloo listens at the address of the node's name. Where that is a loopback address, no other node can reach it.
if [[ -z ${GLOO_SOCKET_IFNAME:-} && $SLURM_NNODES -gt 1 && $(hostname -i 2>/dev/null) =~ ^(127\.|::1) ]]; then
    if [[ $(ip route show default 2>/dev/null) =~ dev\ ([^[:space:]]+) ]]; then
        export GLOO_SOCKET_IFNAME=${BASH_REMATCH[1]}
    fi
fi

# srun answers SIGTERM by killing its tasks, so this shell takes the signal and has Slurm pass it to them.
# It does that once, since torchrun gives up waiting when it is signalled again and again.
trap 'trap : TERM; scancel --signal=TERM "$SLURM_JOB_ID" || true' TERM

# Some versions of srun do not inherit --cpus-per-task.
srun --kill-on-bad-exit --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" \
    torchrun --nnodes "$SLURM_NNODES" --nproc-per-node "${PROCESSES_PER_NODE:-gpu}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "${nodes%%$'\n'*}:29500" \
    -m sumtk train "$@" --resume &
step=$!

# A signal ends a wait early, and the job would end with this shell.
while kill -0 "$step" 2>/dev/null; do
    wait "$step" || true
done
wait "$step"
