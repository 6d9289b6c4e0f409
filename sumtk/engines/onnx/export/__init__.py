"""Architectures written out as ONNX graphs, in evaluation mode and one step at a time.

They are written by hand, not traced. That lets them use ONNX's own LSTM, join projections, and quantize each row of a
product separately, and it makes an export take seconds on any version of torch. Tests compare each with its model.
On flan-t5-small, the graphs of torch.onnx.export took up to 1.4 times as long. Their int8 form, by quantize_dynamic,
has one scale for a whole batch, so that a summary changed with its neighbours.
"""
