"""Architectures written out as ONNX graphs, in evaluation mode and one step at a time.

They are written by hand, not traced. That lets them use ONNX's own LSTM, join projections, and quantize each row of a
product separately, and it makes an export take seconds on any version of torch. Tests compare each with its model.
docs/performance.md has what traced graphs cost.
"""
