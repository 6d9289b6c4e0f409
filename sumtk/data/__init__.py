"""From a text folder to batches. Only `batch` imports torch."""
