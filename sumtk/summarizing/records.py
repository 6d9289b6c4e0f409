"""A result as the JSON object that `generate --format jsonl` and the server give."""

from typing import Any

from sumtk.summarizing.results import Summarized


def as_record(result: Summarized) -> dict[str, Any]:
    found = [
        {"summary": each.text, "score": each.score, "log_prob": each.log_prob, "summary_truncated": each.cut}
        for each in result.summaries
    ]
    return {**found[0], "source_truncated": result.truncated, "nbest": found}
