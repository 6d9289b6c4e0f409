import math

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close
from toys import EXAMPLES, batch_of, distributions, example, target_scores, tiny_model

from sumtk.data.vocabulary import UNK
from sumtk.models import reuse, softmax
from sumtk.models.attention import additive, blockwise
from sumtk.models.attention.base import Keys
from sumtk.models.attention.coverage import Coverage
from sumtk.models.layers import stretches
from sumtk.models.layers.gaussian import Gaussian
from sumtk.models.layers.recurrent import LSTM, Encoder
from sumtk.models.nest import map_nest
from sumtk.models.products import recurring_products
from sumtk.models.runtime.packing import fixed_linear, freeze
from sumtk.models.softmax import target_log_probs


@pytest.mark.parametrize("kind", ["lstm", "gru"])
@pytest.mark.parametrize("bidirectional", [True, False])
def test_holding_the_gates_equals_packing(kind, bidirectional):
    torch.manual_seed(0)
    encoder, lengths, inputs = Encoder(kind, 5, 7, bidirectional), torch.tensor([2, 6, 1]), torch.randn(3, 6, 5)
    mask, results = torch.arange(6) < lengths[:, None], []
    for _ in range(2):
        encoded = encoder(inputs, mask, lengths)
        results.append((encoded, torch.autograd.grad(sum(part.sum() for part in encoded), list(encoder.parameters()))))
        encoder.run_held = lambda inputs, mask: encoder.run_packed(inputs, lengths)
    map_nest(assert_close, *results)


@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("lengths", [[7, 7, 7], [2, 7, 4]])
def test_stretches_equal_one_call(bidirectional, lengths, monkeypatch):
    torch.manual_seed(0)
    encoder = Encoder("lstm", 5, 6, bidirectional)
    inputs = torch.randn(3, 7, 5, requires_grad=True)
    lengths = torch.tensor(lengths)
    results = []
    for tokens in (9, 1000):
        monkeypatch.setattr(stretches, "_TOKENS", tokens)
        encoded = encoder(inputs, torch.arange(7) < lengths[:, None], lengths)
        loss = sum(part.square().sum() for part in encoded)
        results.append((encoded, torch.autograd.grad(loss, [inputs, *encoder.parameters()])))
    map_nest(assert_close, *results)


@pytest.mark.parametrize("chunk", [1, 90, 10**6])
@pytest.mark.parametrize("offset", [0, 60])  # keys too large for their exponentials, which the queries cancel
@pytest.mark.parametrize("tuned_for", ["cpu", None])
def test_additive_attention_is_the_tanh_formula_in_any_chunks(chunk, offset, tuned_for, monkeypatch):
    monkeypatch.setattr(reuse, "_DEVICE", tuned_for)
    monkeypatch.setattr(additive, "_CACHED_CHUNK", chunk)
    monkeypatch.setattr(blockwise, "_BLOCK", chunk)
    attention = additive.Additive(3, 4, 5).double()
    query = torch.randn(4, 2, 3).double()
    states = torch.randn(2, 6, 4).double()
    with torch.no_grad():
        states[..., 0] = 1
        attention.key.weight[:, 0] += offset
        attention.query.bias -= offset
        decoded = attention(query, attention.prepare(states, torch.ones(2, 6, dtype=torch.bool)))[0].weights
    weights = attention(query, attention.prepare(states, torch.ones(2, 6, dtype=torch.bool)))[0].weights
    summed = attention.query(query)[:, :, None] + attention.key(states).repeat_interleave(2, 0)[:, None]
    expected = (summed.tanh() @ attention.vector).softmax(-1)
    assert_close(weights, expected)
    assert_close(decoded, expected)
    gradients = (torch.autograd.grad(each[..., 0].sum(), list(attention.parameters())) for each in (weights, expected))
    map_nest(assert_close, *gradients)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("block", [3, 1024])
@pytest.mark.parametrize("scale", [1, 300])  # at which most probabilities underflow
def test_the_fused_softmax_equals_cross_entropy(smoothing, block, scale, monkeypatch):
    monkeypatch.setattr(softmax, "_BLOCK", block)
    monkeypatch.setattr(softmax, "_ROW_STEP", 2)
    monkeypatch.setattr(softmax, "onednn_is_faster", lambda: True)
    inputs = [(scale * torch.randn(*shape)).double().requires_grad_() for shape in ((5, 3), (7, 3), (7,))]
    targets = torch.tensor([0, 6, 2, 2, 1])
    gold, mean = target_log_probs(*inputs, targets)
    ours = -((1 - smoothing) * gold + smoothing * mean).sum() if smoothing else -gold.sum()
    theirs = F.cross_entropy(F.linear(*inputs), targets, reduction="sum", label_smoothing=smoothing)
    map_nest(assert_close, *((loss, torch.autograd.grad(loss, inputs)) for loss in (ours, theirs)))


def test_recurring_products_keep_every_bit_of_float32():
    left = torch.full((256, 256), 1 + 2**-20)
    before = torch.backends.mkldnn.matmul.fp32_precision
    with recurring_products():
        assert torch.equal(left @ torch.eye(256), left)
    assert torch.backends.mkldnn.matmul.fp32_precision == before


@pytest.mark.parametrize("arch", ["s2s", "cross_s2s", "pointer_generator"])
@pytest.mark.parametrize("attention", ["additive", "bilinear", "coverage"])
def test_the_gradient_from_a_loops_notes_is_the_slope_of_the_loss(arch, attention, monkeypatch):
    monkeypatch.setattr(blockwise, "_BLOCK", 100)
    model = tiny_model(arch, attention=attention, copy=True)
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.5)
    target_scores(model, EXAMPLES).sum().backward()
    for name, parameter in model.named_parameters():
        if parameter.grad is None:  # the bottleneck's variance, which evaluation does not use
            assert "log_variance" in name
            continue
        step = 1e-6 * torch.randn_like(parameter)
        with torch.no_grad():
            parameter += step
            above = target_scores(model, EXAMPLES).sum()
            parameter -= 2 * step
            below = target_scores(model, EXAMPLES).sum()
            parameter += step
        measured = float(above - below) / 2
        assert float((parameter.grad * step).sum()) == pytest.approx(measured, rel=1e-4, abs=1e-12), name


@pytest.mark.parametrize("rows", [3, 600])
def test_packed_weights_give_the_same_products(rows):
    weight, bias, inputs = torch.randn(1100, 512) / 20, torch.randn(1100), torch.randn(rows, 1, 512)
    assert_close(fixed_linear(weight, bias)(inputs), F.linear(inputs, weight, bias), atol=1e-4, rtol=1e-4)
    lstm, state = LSTM(512, 512), (inputs.tanh(), inputs.flip(0))
    before = lstm(inputs, state)
    freeze(lstm)
    map_nest(assert_close, lstm(inputs, state), before)


def test_a_word_that_occurs_twice_gets_both_weights():
    model = tiny_model("pointer_generator")
    torch.nn.init.constant_(model.head.gate.bias, -100)
    output, memory = model(batch_of(model, [example("x a x a b", "a")]))
    weights, probabilities = output.attention[0, 0], distributions(model, output, memory)[0, 0].exp()
    assert_close(probabilities[len(model.vocabulary)], weights[0] + weights[2])
    assert_close(probabilities[model.vocabulary.ids["a"]], weights[1] + weights[3])


def test_unknown_words_are_numbered_by_their_first_position():
    pair = [example("a x y x <unk>", "y x z <unk>")]
    copying, plain = (batch_of(tiny_model("s2s", copy=copy), pair) for copy in (True, False))
    size = len(copying.vocabulary)
    assert copying.source[0, 1:].tolist() == [size + 1, size + 2, size + 1, UNK]
    assert copying.targets[0, :4].tolist() == [size + 2, size + 1, UNK, UNK]
    assert plain.targets[0, :4].tolist() == [UNK] * 4


@pytest.mark.parametrize("bias", [50, -50])
def test_a_saturated_gate_gives_finite_losses_and_gradients(bias):
    model = tiny_model("pointer_generator").float()
    torch.nn.init.constant_(model.head.gate.bias, bias)
    scores = target_scores(model, [example("a x", "x h")])  # one can only be copied, and one only generated
    scores.sum().backward()
    assert -60 < scores.min() < -40
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("half", [False, True])
def test_coverage_of_one_token_beside_four_hundred_is_finite(half):
    model = tiny_model("pointer_generator", attention="coverage").float()
    with torch.autocast("cpu", torch.bfloat16, enabled=half):
        output, _ = model(batch_of(model, [example("a", "a b"), example("b c " * 200, "c b")]))
    assert output.attention[0, :, 0].tolist() == [1, 1, 1]
    assert output.hidden.isfinite().all() and not output.facts["coverage"][0, :, 1:].any()


def test_dot_attention_by_hand():
    keys = torch.tensor([[[1.0, 0], [0, 1], [9, 9]]])
    attention = tiny_model("ras").decoder.attention
    attended = attention(torch.tensor([[[math.log(3), 0]]]), Keys(keys, keys, torch.tensor([[True, True, False]])))[0]
    assert attended.weights.flatten().tolist() == pytest.approx([0.75, 0.25, 0])
    assert attended.context.flatten().tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("copy", [False, True])
def test_the_training_shortlist(copy):
    model = tiny_model(
        "s2s", words=[f"w{number:02}" for number in range(40)] + list("abcdefgh."), copy=copy, tie_embeddings=False
    )

    def loss(size):
        batch = model.batcher(size)(EXAMPLES[1:2])
        output, memory = model(batch)
        return batch.shortlist, -model.head.score(output, memory, batch.targets, batch.real, batch.shortlist).target

    assert_close(loss(len(model.vocabulary))[1], loss(0)[1])
    shortlist, losses = loss(8)
    assert [model.vocabulary.spellings[each] for each in shortlist[4:]] == [".", "a", "c", "h"]
    assert (losses < loss(0)[1]).all()
    losses.sum().backward()
    assert model.head.weight.grad.any(1).nonzero()[:, 0].tolist() == shortlist.tolist()


def test_a_gaussians_draws_have_its_mean_and_its_variance():
    torch.manual_seed(0)
    gaussian = Gaussian(1, 1, initial_log_variance=math.log(9))
    torch.nn.init.constant_(gaussian.mean.bias, 5)
    draws = gaussian(torch.zeros(20_000, 1))[0]
    assert (draws.mean().item(), draws.std().item()) == pytest.approx((5, 3), abs=0.1)


def test_coverage_attention_is_the_papers_formula():
    attention, query, states = Coverage(3, 4, 5), torch.randn(1, 2, 3), torch.randn(1, 6, 4)
    torch.nn.init.normal_(attention.coverage)
    weights = attention(query, attention.prepare(states, torch.ones(1, 6, dtype=torch.bool)))[0].weights[0]
    summed = attention.query(query[0, 1]) + attention.key(states[0]) + weights[0, :, None] * attention.coverage
    assert_close(weights[1], (summed.tanh() @ attention.vector).softmax(-1))
