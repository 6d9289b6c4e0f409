"""The three models of Huang et al. 2020, "Exploiting Multi-layer Interactive Attention for Abstractive Text
Summarization": the baseline `s2s`, `intra_s2s` and `cross_s2s`. Our extension to documents, `hier_cross_s2s`, builds on
these equations, and has its own in its file.

The paper's equations were not available to us. Those below are reconstructed from its prose, and keep its numbers.
"Guess" marks a form that the prose leaves open. The optimiser, the dropout and the initialisation are guesses too.

x_i is the source's word at position i, y_t the summary's word at step t, and E the one embedding table. There are r
layers on each side, and k counts them from 1. [a; b] is concatenation, and Lin an affine map with weights of its own.

The encoder, which all three share. Decoder layer k starts from the final states of encoder layer k.

     (1)  f^k_i = LSTM(h^{k-1}_i, f^k_{i-1})                 forwards, with h^0_i = E[x_i]
     (2)  b^k_i = LSTM(h^{k-1}_i, b^k_{i+1})                 backwards; h^k_i = [f^k_i; b^k_i] is a guess

s2s attends once, to the top encoder layer.

     (3)  s_t     = LSTMs([E[y_{t-1}]; c_t], s_{t-1})        that c_t enters at the first layer is a guess
     (4)  e_{t,i} = v . tanh(Lin [s_{t-1}; h^r_i])
     (5)  a_t     = softmax(e_t)
     (6)  c_t     = sum_i a_{t,i} h^r_i
     (7)  p_t     = tanh(Lin [c_t; s_t])
     (8)  P_t     = softmax(Lin p_t)                         by default, this layer's weights are E

In the other two, each decoder layer attends to the encoder layer of its own depth.

     (9)  s^k_t     = LSTM(s^{k-1}_t, s^k_{t-1})             with s^0_t = E[y_{t-1}]
    (10)  e^k_{t,i} = v^k . tanh(Lin [s^k_{t-1}; h^k_i])     weights of its own for each layer are a guess
    (11)  a^k_t     = softmax(e^k_t)
    (12)  c^k_t     = sum_i a^k_{t,i} h^k_i

intra_s2s fuses a layer's context and state into the next layer's input. The form of the fusion is a guess.

    (13)  u^k_t = tanh(Lin [c^{k-1}_t; s^{k-1}_t])           with u^1_t = E[y_{t-1}]
    (14)  s^k_t = LSTM(u^k_t, s^k_{t-1})                     in place of (9)
    (15)  p_t   = tanh(Lin [c^r_t; s^r_t])                   then (8)

cross_s2s keeps the layers' contexts apart until the output.

    (16)  c_t = [c^1_t; ...; c^r_t]
    (17)  s_t = [s^1_t; ...; s^r_t]
    (18)  p_t = tanh(Lin [c_t; s_t])                         then (8)

The variational information bottleneck puts a Gaussian variable z_t between p_t and the softmax. Its place is a guess.
Equations (19) to (22) only motivate it. Training draws z_t, and decoding takes its mean.

    (23)  z_t ~ N(Lin p_t, exp(Lin p_t));  P_t = softmax(Lin z_t)                 in place of (8)
    (24)  loss = -sum_t log P_t(y_t) + 0.001 * sum_t KL(that Gaussian || N(0, I))

Copying is our addition. The top layer's attention does it, and the gate reads the input of (7), (15) or (18). It needs
the current state as the query in (4) and (10), so --copy switches to that.
"""
