"""The engine that searches and samples in torch, on a CPU or a GPU."""
