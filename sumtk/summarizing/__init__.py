"""Texts to summaries, over a backend: a model, an export or a baseline."""

from sumtk.summarizing.summarizer import Summarizer

__all__ = ["Summarizer"]
