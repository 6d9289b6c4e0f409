"""What every architecture gets by registering."""

import copy

import pytest
import torch
from torch.testing import assert_close
from toys import EXAMPLES, batch_of, distributions, example, target_scores, tiny_model, variants

from sumtk.data.batch import pad
from sumtk.data.vocabulary import EOS
from sumtk.engines.pytorch.beam import beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.searching import replay, search
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.nest import map_nest
from sumtk.models.runtime.packing import freeze
from sumtk.models.search_options import SearchOptions
from sumtk.text.pipeline import Pipeline

pytestmark = pytest.mark.parametrize(("arch", "changes"), list(variants()))


@pytest.fixture
def model(arch, changes):
    return tiny_model(arch, **changes)


@pytest.mark.parametrize("cuts", [[1, 1, 1, 1, 1], [2, 3], [1, 3, 1]])
def test_any_cut_of_the_target_equals_the_whole(model, cuts):
    batch = batch_of(model)
    memory, tokens = model.encode(batch), batch.inputs[:, :5]
    whole = model.decode(tokens, memory, model.start(memory))[0]
    state, parts = model.start(memory), []
    for part in tokens.split(cuts, dim=1):
        output, state = model.decode(part, memory, state)
        parts.append(output)
    joined = map_nest(lambda *each: torch.cat(each, dim=1), *parts)
    map_nest(assert_close, joined._replace(facts=dict(joined.facts)), whole._replace(facts=dict(whole.facts)))


def test_a_token_affects_only_later_steps(model):
    batch = batch_of(model)
    memory, changed = model.encode(batch), batch.inputs.clone()
    changed[0, 3] = batch.source[0, 0]
    before, after = (model.decode(each, memory, model.start(memory))[0].hidden for each in (batch.inputs, changed))
    assert_close(before[:, :3], after[:, :3])
    assert not torch.allclose(before[0, 3], after[0, 3])


def test_padding_and_neighbours_change_nothing(model):
    assert_close(target_scores(model), torch.cat([target_scores(model, [each]) for each in EXAMPLES]))
    output, memory = model(batch_of(model))
    if output.attention is not None:
        assert not output.attention.masked_select(~memory.mask[:, None]).any()
        assert_close(output.attention.sum(-1), torch.ones_like(output.attention[..., 0]))


def test_probabilities_sum_to_one(model):
    totals = distributions(model, *model(batch_of(model))).exp().sum(-1)
    assert_close(totals, torch.ones_like(totals))


def test_a_beam_result_scores_as_it_does_teacher_forced(model):
    options = SearchOptions(beam=4, nbest=4, max_len=5)
    for pair, found in zip(EXAMPLES, search([model], [model.encode(batch_of(model))], options), strict=True):
        memory = model.encode(batch_of(model, [pair]))
        assert len(found) == 4
        for hypothesis in found:
            ids = pad([hypothesis.ids + [EOS] * (not hypothesis.cut)])
            total = model.head.score(replay(model, memory, ids), memory, ids, torch.arange(ids.numel())).target.sum()
            assert hypothesis.log_prob == pytest.approx(total.item())
            assert hypothesis.score == pytest.approx(total.item() / ids.numel())


def test_search_with_fixed_shapes_finds_the_same(model):
    options = SearchOptions(beam=3, nbest=3, max_len=6)
    memory = model.encode(batch_of(model))
    with torch.no_grad():
        fixed, narrowing = (beam_search(Ensemble([model], [memory]), options, each) for each in (True, False))
    for first, second in zip(fixed, narrowing, strict=True):
        assert [(each.ids, pytest.approx(each.log_prob)) for each in first] == [each[:2] for each in second]


def test_every_parameter_gets_a_finite_gradient(model, changes):
    target_scores(model.train()).sum().backward()
    trained = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    assert len(trained) == len(list(model.parameters())) or "lora_rank" in changes
    for name, parameter in trained.items():
        assert parameter.grad is not None and parameter.grad.isfinite().all() and parameter.grad.any(), name


def test_a_few_pairs_are_learnt(arch, changes):
    model = tiny_model(arch, stir=0.05, **changes).float().train()
    model.head.requires_grad_(True)  # adapters alone cannot make up for an output layer of random numbers
    pairs = [example("a b c d", "b d"), example("e f g", "g e f"), example("h a .", "h")]
    # An adapter multiplies two matrices that both move, and scales the product, so it takes smaller steps.
    optimizer = torch.optim.Adam(model.parameters(), 0.005 if "lora_rank" in changes else 0.02, fused=True)
    for _ in range(300):
        optimizer.zero_grad()
        loss = -target_scores(model, pairs).mean()
        if loss < 0.05:
            break
        loss.backward()
        optimizer.step()
    for _ in range(40 if list(model.buffers()) else 0):  # running statistics lag behind such fast learning
        target_scores(model, pairs)
    batch = batch_of(model.eval(), pairs)
    found = search([model], [model.encode(batch)], SearchOptions(beam=2, max_len=6))
    assert [batch.words(row, own[0].ids)[0] for row, own in enumerate(found)] == [pair.target for pair in pairs]


def test_saving_loading_and_freezing_change_nothing(arch, model, tmp_path):
    limits = {"min_len": 1, "max_len": 9}
    Checkpoint(arch, model.float(), Pipeline(tokenizer="none"), 400, limits, {}, "").save(tmp_path / "model")
    loaded = Checkpoint.load(tmp_path / "model").model
    assert torch.equal(target_scores(loaded), target_scores(model))
    freeze(loaded)
    options = SearchOptions(beam=2, max_len=4)
    plain, frozen = (search([each], [each.encode(batch_of(each))], options) for each in (model, loaded))
    assert [own[0].score for own in frozen] == pytest.approx([own[0].score for own in plain], abs=1e-4)


def test_it_runs_on_the_meta_device(model):
    target_scores(model.float().to("meta").train()).sum().backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters() if parameter.requires_grad)


def test_it_trains_in_bf16(model):
    model = model.float().train()
    with torch.autocast("cpu", torch.bfloat16):
        scores = target_scores(model)
    scores.sum().backward()
    assert scores.dtype == torch.float32 and scores.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters() if parameter.requires_grad)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu(model):
    on_gpu = copy.deepcopy(model).cuda()
    assert_close(target_scores(on_gpu).cpu(), target_scores(model), atol=1e-5, rtol=1e-5)
    options = SearchOptions(beam=3, max_len=5, no_repeat_ngram_size=2, shortlist=4)
    cpu, cuda = (search([each], [each.encode(batch_of(each))], options) for each in (model, on_gpu))
    assert [own[0].ids for own in cuda] == [own[0].ids for own in cpu]
    for dtype in [torch.float16] + [torch.bfloat16] * torch.cuda.is_bf16_supported(including_emulation=False):
        on_gpu.float().train().zero_grad()
        with torch.autocast("cuda", dtype):
            scores = target_scores(on_gpu)
        scores.mean().backward()
        assert all(parameter.grad.isfinite().all() for parameter in on_gpu.parameters() if parameter.requires_grad)
