"""The engine that runs an ONNX export, on ONNX Runtime and NumPy. Only `export`, which writes one, imports torch."""
