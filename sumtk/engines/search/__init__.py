"""Beam search, sampling and their constraints, written once for every engine. Nothing here imports torch."""
