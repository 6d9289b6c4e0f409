name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PIP_CONSTRAINT: recipes/constraints.txt
      PYTHONUTF8: "1" # the tests read their own files without naming an encoding
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: recipes/constraints.txt
      - name: Install torch for the CPU
        if: runner.os == 'Linux' # elsewhere the usual build is that one
        run: python -m pip install --no-deps torch --index-url https://download.pytorch.org/whl/cpu
      - name: Install sumtk
        run: python -m pip install --editable ".[dev]"
      - name: Lint
        if: runner.os == 'Linux'
        run: |
          ruff check .
          ruff format --check .
          mypy
          lint-imports
      - name: Test
        run: python -m pytest -q -n auto --dist worksteal
