#!/usr/bin/env bash
# Everything that needs a GPU, in the active environment (sumtk with its dev extra), with no network.
# First the CUDA tests and every architecture, side by side; then the benchmark, with the card to itself.
# The time limits add up to under 10 minutes. Arguments go to models.py; without any, it leaves the peer out.
set -euo pipefail
cd "$(dirname "$0")/../.."
export HF_HUB_OFFLINE=1 PYTHONUNBUFFERED=1
python -c '
import sys, torch
if not torch.cuda.is_available():
    sys.exit("error: torch sees no GPU.")
print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, CUDA {torch.version.cuda}")'
echo "Commit $(git describe --always --dirty 2>/dev/null || echo unknown), $(date +%F)"

failed=()
tests=$(mktemp)
trap 'rm -f "$tests"' EXIT
timeout -k 5 220 python -m pytest -q -m gpu --tb=short >"$tests" 2>&1 &
testing=$!
printf '\n## Every architecture\n\n'
timeout -k 5 220 python recipes/benchmark/architectures.py || failed+=("architectures.py ($?)")
wait $testing || failed+=("the tests ($?)")
printf '\n## Tests\n\n'
cat "$tests"

printf '\n## Benchmark\n\n'
timeout -k 5 345 python recipes/benchmark/models.py --device cuda --repeats 1 "${@:---no-peer}" || failed+=("models.py ($?)")
if ((${#failed[@]})); then
    echo "error: these failed, with their exit status (124 is the time limit): ${failed[*]}" >&2
    exit 1
fi
