"""A model's tokens back to text: digits, unknown words, spacing and case."""
