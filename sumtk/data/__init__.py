"""Pairs to corpora and batches. Only `batch` and `id_batcher` import torch."""
