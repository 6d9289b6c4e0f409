#!/usr/bin/env bash
# The CUDA tests, then the benchmark on the GPU, in the active environment (sumtk with its dev extra).
# The two time limits add up to under 10 minutes. Arguments go to models.py; without any, it leaves the peer out.
set -euo pipefail
cd "$(dirname "$0")/../.."
python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "error: torch sees no GPU.")'
status=0
timeout 200 python -m pytest -q -m gpu || status=$?
timeout 380 python recipes/benchmark/models.py --device cuda --repeats 1 "${@:---no-peer}"
exit $status
