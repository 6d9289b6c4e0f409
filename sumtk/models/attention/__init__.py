"""Attention mechanisms, one to a file."""
