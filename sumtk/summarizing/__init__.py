"""Text in, text out: the Python API that `generate` is a shell round."""

from sumtk.summarizing.summarizer import Summarizer

__all__ = ["Summarizer"]
