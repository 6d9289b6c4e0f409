"""Networks and their folders: the contract that each follows, the architectures, their layers and their heads.

Shapes everywhere: B sources, K hypotheses each, N = B*K rows grouped by source; S source and T target length;
V vocabulary size; D embedding and H hidden width; R real target tokens.
"""
