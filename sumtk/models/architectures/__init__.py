"""Architectures, one to a file. The first line of each class's docstring is what `sumtk list` shows."""
