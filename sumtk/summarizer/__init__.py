"""Text in, text out: the Python API that `generate` is a shell round."""

from sumtk.summarizer.summarizer import Summarizer

__all__ = ["Summarizer"]
