"""ROUGE that gives the figures of the ROUGE-1.5.5 Perl script. The public names are in docs/scoring.md."""

from sumtk.scoring.corpus import score
from sumtk.scoring.protocols import PROTOCOLS
from sumtk.scoring.result import Result, Score
from sumtk.scoring.scorer import Scorer

__all__ = ["PROTOCOLS", "Result", "Score", "Scorer", "score"]
