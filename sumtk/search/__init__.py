"""Beam search and sampling for any model or ensemble."""
