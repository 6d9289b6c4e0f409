"""The measures beyond ROUGE, which need the `metrics` extra. scoring/metric.py names them and loads them."""
