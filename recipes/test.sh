#!/usr/bin/env bash
# Installs sumtk with its test tools and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
SUMTK_EXTRAS=dev source recipes/environment.sh
pytest -q -n auto --maxprocesses 8 --dist worksteal "$@"
