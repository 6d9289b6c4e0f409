"""The stored pipeline: from strings to a model's tokens."""
