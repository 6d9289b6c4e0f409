"""ROUGE that gives the figures of the ROUGE-1.5.5 Perl script, intervals and tests, and the way to other measures.

The public names are in docs/python.md.
"""

from sumtk.scoring.evaluation import score
from sumtk.scoring.measured import Score
from sumtk.scoring.result import Result
from sumtk.scoring.rouge.protocols import PROTOCOLS
from sumtk.scoring.rouge.scorer import Scorer
from sumtk.scoring.seeds import SeedGroup

__all__ = ["PROTOCOLS", "Result", "Score", "Scorer", "SeedGroup", "score"]
