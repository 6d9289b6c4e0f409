"""`preprocess`, `binarize` and `train` as functions. The commands call them, and docs/python.md describes them."""
