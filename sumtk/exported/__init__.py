"""Running an ONNX export, on ONNX Runtime and NumPy. Nothing in this package may import torch.

That is why it has a search of its own. It follows `sumtk.search` rule for rule, and tests compare the two.
"""
