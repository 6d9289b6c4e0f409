#!/usr/bin/env bash
# Runs the tests with every dependency at the lower bound that pyproject.toml gives it. Arguments go to pytest.
# SUMTK_VENV names the environment's folder, and PYTHON the interpreter: old wheels exist for Python 3.11.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${SUMTK_VENV:-.venv-lowest}

"${PYTHON:-python3.11}" -m venv "$venv"
"$venv/bin/python" - >"$venv/lowest.txt" <<'PYTHON'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if bound := re.match(r"([\w.-]+)[^>]*>=([\w.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
PYTHON
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --constraint "$venv/lowest.txt" \
    --editable ".[dev]"
PATH=$(cd "$venv/bin" && pwd):$PATH pytest -q "$@"
