"""Time a teacher and its student on the same inputs, without loading. Usage: speed.py INPUT TEACHER STUDENT

Each searches as its recorded score did: the teacher by its own defaults, the student by the recipe's flags.
"""

import sys
import time
from pathlib import Path

from sumtk import Summarizer

STUDENT_SEARCH = {"beam": 5, "no_repeat_ngram_size": 1, "lenpen": 2, "extractive_weights": (0.5, 0, 0, 0)}

source, teacher, student = sys.argv[1:]
texts = Path(source).read_text(encoding="utf-8").splitlines()[:128]
for folder, search in ((teacher, {}), (student, STUDENT_SEARCH)):
    summarizer = Summarizer.load(folder, device="cpu")
    summarizer.summarize(texts[:8], **search)
    start = time.perf_counter()
    summarizer.summarize(texts, **search)
    print(f"{folder}: {len(texts) / (time.perf_counter() - start):.1f} sentences/s")
