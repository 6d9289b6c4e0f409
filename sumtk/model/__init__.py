"""The contract between an architecture and the rest of sumtk, and the output heads.

Shapes everywhere: B sources, K hypotheses each, N = B*K rows grouped by source; S source and T target length;
V vocabulary size; D embedding and H hidden width; R real target tokens.
"""
