"""Where the repository's own files are."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/stored"  # a small example of each released format
