"""Properties that make each architecture the one in its paper."""

import dataclasses

import pytest
import torch
from torch.testing import assert_close
from toys import EXAMPLES, batch_of, example, target_scores, tiny_model

from sumtk.core.options import build
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import BOS, Vocabulary
from sumtk.engines.pytorch.searching import search
from sumtk.models.architectures.interactive.hier_cross_s2s import sentence_means
from sumtk.models.layers.gaussian import kl_from_prior
from sumtk.models.nest import map_nest
from sumtk.models.search_options import SearchOptions

LONG = "a b c d e f g h a b c d"


def encode(model, source):
    return model.encode(batch_of(model, [example(source, "a")]))


def run(model, source, target="a b"):
    return model(batch_of(model, [example(source, target)]))[0]


def differing(first, second):
    """The positions at which [1, length, width] tensors differ."""
    return ((first - second).abs().amax(-1)[0] > 1e-12).nonzero()[:, 0].tolist()


def outputs_of(module, action):
    seen = []
    hook = module.register_forward_hook(lambda module, inputs, output: seen.append(output))
    action()
    hook.remove()
    return seen


def full_size(arch, **changes):
    architecture = ARCHITECTURES[arch]
    with torch.device("meta"):
        model = architecture(build(architecture.Options, changes), Vocabulary(list(map(str, range(49_996)))))
    return sum(parameter.numel() for parameter in model.parameters())


class TestHuang:
    def test_the_baseline_has_39m_parameters_tied(self):
        assert round(full_size("s2s") / 1e6) == 39
        assert full_size("s2s", tie_embeddings=False) - full_size("s2s") == 50_000 * 512

    def test_with_one_layer_intra_equals_cross(self):
        intra, cross = tiny_model("intra_s2s", layers=1), tiny_model("cross_s2s", layers=1, seed=1)
        cross.load_state_dict(intra.state_dict())
        assert_close(target_scores(intra), target_scores(cross))

    @pytest.mark.parametrize(("arch", "reads"), [("s2s", False), ("intra_s2s", True), ("cross_s2s", True)])
    def test_only_the_interactive_models_read_the_first_encoder_layer(self, arch, reads):
        model = tiny_model(arch)
        before, layers = target_scores(model), model.encode_layers(batch_of(model))
        model.encode_layers = lambda batch: [layers[0]._replace(states=layers[0].states + 1), layers[1]]
        assert torch.allclose(before, target_scores(model)) != reads

    @pytest.mark.parametrize(("arch", "feeds"), [("intra_s2s", True), ("cross_s2s", False)])
    def test_only_in_intra_does_a_context_reach_the_layer_above(self, arch, feeds):
        model = tiny_model(arch)
        memory = model.encode(batch_of(model))
        changed = memory._replace(keys=[memory.keys[0]._replace(values=memory.keys[0].values + 1), memory.keys[1]])
        seen = outputs_of(model.decoder[1].lstm, lambda: [target_scores(model, memory=m) for m in (memory, changed)])
        assert torch.allclose(seen[0][0], seen[1][0]) != feeds

    @pytest.mark.parametrize("arch", ["s2s", "cross_s2s", "ras", "feats2s"])
    @pytest.mark.parametrize("copy", [False, True])
    def test_attention_sees_the_last_word_only_under_copy(self, arch, copy):
        model = tiny_model(arch, copy=copy)
        first, second = (run(model, LONG, target).attention[0, 1] for target in ("a b", "c b"))
        assert torch.allclose(first, second) != copy

    def test_the_bottleneck_starts_quiet_and_is_the_only_path_to_the_head(self):
        model = tiny_model("cross_s2s", stir=0)
        output = run(model, LONG)
        assert torch.equal(output.hidden, output.facts["mean"])
        assert output.facts["log_variance"].mean().item() == pytest.approx(-6, abs=0.5)
        assert not torch.equal(run(model.train(), LONG).hidden, output.hidden)


class TestHierarchicalCross:
    DOCUMENT = "a b . c d e . f"

    def test_a_sentence_is_the_mean_of_its_words(self):
        batch = batch_of(tiny_model("hier_cross_s2s"), [example(self.DOCUMENT, "a"), example("a b", "a")])
        states = torch.arange(1.0, 9).expand(2, 8) * batch.mask
        assert sentence_means(states[..., None], batch)[..., 0].tolist() == [[2, 5.5, 8], [1.5, 0, 0]]

    def test_in_every_layer_a_words_weight_is_its_own_times_its_sentences(self):
        model, flat = tiny_model("hier_cross_s2s"), tiny_model("cross_s2s", copy=True)
        for part in ("embedding", "encoder", "decoder"):
            getattr(flat, part).load_state_dict(getattr(model, part).state_dict(), strict=False)
        for layer, own in zip(model.decoder, run(flat, self.DOCUMENT).layers, strict=True):
            output, _ = outputs_of(layer, lambda: run(model, self.DOCUMENT))[0]
            product = own * output.sentences.weights[..., [0, 0, 0, 1, 1, 1, 1, 2]]
            assert_close(output.words.weights, product / product.sum(-1, keepdim=True))
            assert not torch.allclose(output.words.weights, own)

    @pytest.mark.parametrize("layer", [0, 1])
    def test_every_layers_sentence_context_reaches_the_output(self, layer):
        model = tiny_model("hier_cross_s2s")
        memory = model.encode(batch_of(model))
        before = target_scores(model, memory=memory)
        memory.keys[layer].sentences.values.detach().add_(1)
        assert not torch.allclose(before, target_scores(model, memory=memory))

    def test_it_copies_and_has_the_bottleneck_by_default(self):
        model = tiny_model("hier_cross_s2s")
        assert model.head.copies and "vib" in model.options.criteria()

    def test_a_source_may_have_more_sentences_than_the_position_table(self):
        assert run(tiny_model("hier_cross_s2s"), "a . " * 140).hidden.isfinite().all()


class TestABS:
    def test_bag_of_words_ignores_order_and_the_other_encoders_do_not(self):
        for encoder in ("bow", "conv", "attention"):
            model = tiny_model("abs", encoder=encoder)
            assert torch.allclose(run(model, "a b c d e").hidden, run(model, "e c a b d").hidden) == (encoder == "bow")

    def test_only_the_last_c_words_matter(self):
        model = tiny_model("abs", context=3)
        assert differing(run(model, LONG, "a b c d e f").hidden, run(model, LONG, "h b c d e f").hidden) == [1, 2, 3]

    def test_attention_without_query_or_smoothing_is_bag_of_words(self):
        attentive, bag = tiny_model("abs", window=0), tiny_model("abs", encoder="bow")
        torch.nn.init.zeros_(attentive.query.weight)
        bag.load_state_dict(attentive.state_dict(), strict=False)
        assert_close(target_scores(attentive), target_scores(bag))

    def test_embeddings_are_capped_between_epochs(self):
        model = tiny_model("abs", stir=1)
        model.constrain(end_of_epoch=False)
        assert model.source_words.weight.norm(dim=1).min() > 1
        model.constrain(end_of_epoch=True)
        assert model.source_words.weight.norm(dim=1).max() <= 1 + 1e-6


class TestRAS:
    def test_the_first_attention_is_uniform(self):
        assert run(tiny_model("ras"), "a b c d").attention[0, 0].tolist() == pytest.approx([0.25] * 4)

    def test_a_key_sees_two_words_each_way(self):
        model = tiny_model("ras")
        keys = (encode(model, source).keys.keys for source in (LONG, LONG.replace("f", "a")))
        assert differing(*keys) == [3, 4, 5, 6, 7]

    def test_the_context_is_made_of_plain_embeddings_and_elman_states_are_in_the_unit_interval(self):
        model = tiny_model("ras")
        states, contexts = run(model, "c c c c").hidden[0].chunk(2, dim=-1)
        assert_close(contexts, model.source_words(torch.tensor([model.vocabulary.ids["c"]] * 3)))
        assert states.min() > 0 and states.max() < 1


class TestFeats2S:
    def test_sentence_attention_matters_only_with_several_sentences(self):
        layered, flat = tiny_model("feats2s", hierarchical=True), tiny_model("feats2s")
        flat.load_state_dict(
            {k.replace("attention.words", "attention"): v for k, v in layered.state_dict().items()}, False
        )
        assert_close(run(layered, "a b c d").attention, run(flat, "a b c d").attention)
        assert not torch.allclose(run(layered, "a b . c d").attention, run(flat, "a b . c d").attention)

    def test_one_tag_changes_the_output(self):
        model, pair = tiny_model("feats2s"), example("a b", "a")
        changed = dataclasses.replace(pair, tags={**pair.tags, "pos": ["N", "V"]})
        assert not torch.allclose(target_scores(model, [pair]), target_scores(model, [changed]))

    def test_term_frequency_counts_unknown_words_apart(self):
        model = tiny_model("feats2s")
        model.term_weights.edges[0] = torch.arange(1, 10) / 10 + 0.01
        batch = batch_of(model, [example("x y x a x", "a")])
        assert model.term_weights(batch.source, batch.mask)[0].tolist() == [[5, 1, 5, 1, 5]]


class TestPointers:
    def test_the_pointer_generator_has_the_papers_parameter_counts(self):
        plain = 21_499_600 + 3072  # PyTorch's LSTMs have second biases
        assert full_size("pointer_generator", copy=False) == plain
        assert full_size("pointer_generator") == plain + 1153
        assert full_size("pointer_generator", attention="coverage") == plain + 1153 + 512

    def test_coverage_is_the_sum_of_earlier_attention_and_enters_the_scores(self):
        model = tiny_model("pointer_generator", attention="coverage")
        output = run(model, LONG, "a b c")
        assert_close(output.facts["coverage"], output.attention.cumsum(1) - output.attention)
        assert output.facts["coverage"].sum(-1)[0].tolist() == pytest.approx([0, 1, 2, 3])
        torch.nn.init.zeros_(model.attention.coverage)
        without = run(model, LONG, "a b c").attention
        assert differing(output.attention, without) == [1, 2, 3]
        additive = tiny_model("pointer_generator")
        additive.load_state_dict(model.state_dict(), strict=False)
        assert_close(run(additive, LONG, "a b c").attention, without)

    @pytest.mark.parametrize("source", ["a", "a b x", LONG])
    def test_the_pointer_network_chooses_among_the_source_words_and_stop(self, source):
        model = tiny_model("pointer_net")
        batch = batch_of(model, [example(source, "a")])
        found = search([model], [model.encode(batch)], SearchOptions(beam=20, nbest=20, min_len=0, max_len=1))[0]
        assert sorted(" ".join(batch.words(0, each.ids)[0]) for each in found) == sorted({"", *source.split()})

    def test_target_words_that_the_source_lacks_are_left_out(self):
        batch = batch_of(tiny_model("pointer_net"), [example("a x b", "b y c x")])
        assert batch.words(0, batch.targets[0].tolist())[0] == ["b", "x"]


class TestConvS2S:
    def test_receptive_fields(self):
        model = tiny_model("convs2s")  # 2 layers of width 3 see 5 tokens
        assert differing(*(encode(model, each).keys.keys for each in (LONG, LONG.replace("f", "a")))) == [3, 4, 5, 6, 7]
        assert differing(*(run(model, "a b", each).hidden for each in (LONG, LONG.replace("e", "a")))) == [
            5,
            6,
            7,
            8,
            9,
        ]

    def test_the_encoders_gradient_is_divided_by_twice_the_attention_layers(self):
        model = tiny_model("convs2s")
        keys = encode(model, LONG).keys.keys
        assert_close(torch.autograd.grad(keys.sum(), model.source_out.bias)[0], torch.full((12,), 12 / 4).double())

    def test_the_initialisation_survives_weight_normalisation(self):
        convolution = tiny_model("convs2s", stir=0, hidden_dim=64, dropout=0.1).encoder[0]
        assert convolution.weight.std().item() == pytest.approx((4 * 0.9 / (3 * 64)) ** 0.5, rel=0.05)
        assert torch.nn.utils.parametrize.is_parametrized(convolution)


class TestDRGD:
    def test_kl_by_hand_and_against_torch(self):
        assert kl_from_prior(torch.zeros(6), torch.zeros(6)) == 0
        assert kl_from_prior(torch.ones(6), torch.zeros(6)) == 3
        mean, log_variance, normal = torch.randn(6), torch.randn(6), torch.distributions.Normal
        expected = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1)).sum()
        assert_close(kl_from_prior(mean, log_variance), expected)

    def test_noise_is_fresh_at_each_step_and_call_of_training_only(self):
        model = tiny_model("drgd")
        assert torch.equal(target_scores(model), target_scores(model))
        seen = outputs_of(model.gaussian, lambda: [run(model.train(), LONG) for _ in range(2)])
        noise = {
            round(((draw - facts["mean"]) / (facts["log_variance"] / 2).exp()).sum().item(), 6) for draw, facts in seen
        }
        assert len(noise) == 6

    def test_the_last_latent_changes_the_next_mean(self):
        model = tiny_model("drgd")
        memory, start = encode(model, LONG), torch.tensor([[BOS]])
        state = model.start(memory)
        states = (state._replace(latent=state.latent + shift) for shift in (0, 1))
        means = [model.decode(start, memory, each)[0].facts["mean"] for each in states]
        assert not torch.allclose(*means)


class TestGates:
    @pytest.mark.parametrize(("bias", "share"), [(0, 0.5), (100, 1.0)])
    def test_the_selective_gate_scales_the_states(self, bias, share):
        model = tiny_model("seass")
        states = outputs_of(model.encoder, lambda: encode(model, LONG))[0].states
        assert (encode(model, LONG).keys.values.abs() < states.abs()).all()
        torch.nn.init.zeros_(model.select.weight)
        torch.nn.init.constant_(model.select.bias, bias)
        assert_close(encode(model, LONG).keys.values, share * states)

    def test_cgu_convolves_locally_and_gates_globally(self):
        model, mask = tiny_model("cgu"), torch.ones(1, 12, dtype=torch.bool)
        states = torch.randn(1, 12, 16).double()
        changed = states.index_fill(1, torch.tensor([5]), 1.0)
        assert (model.filtered(states, mask).abs() <= states.abs()).all()
        assert differing(model.local_features(states, mask), model.local_features(changed, mask)) == [3, 4, 5, 6, 7]
        assert differing(model.filtered(states, mask), model.filtered(changed, mask)) == list(range(12))

    def test_padding_does_not_reach_cgus_batch_statistics(self):
        states, mask = torch.randn(2, 9, 16).double(), torch.arange(9) < torch.tensor([[5], [3]])
        seen = []
        for width in (5, 9):
            model = tiny_model("cgu").train()
            local = model.local_features(states[:, :width], mask[:, :width])
            seen.append((local[mask[:, :width]], list(model.buffers())))
        map_nest(assert_close, *seen)

    def test_a_single_token_leaves_cgus_statistics_finite(self):
        model = tiny_model("cgu").train()
        assert target_scores(model, [example("a", "a")]).isfinite().all()
        assert all(buffer.isfinite().all() for buffer in model.buffers())


class TestIntraAttention:
    def test_constant_scores_give_uniform_attention_from_the_second_step(self):
        model = tiny_model("intra_attention")
        weights = model.attention(torch.randn(1, 1, 16).double().expand(1, 3, 16), encode(model, "a b c d").keys)[
            0
        ].weights
        assert weights[0, 0].std() > 1e-3
        assert weights[0, 1:].flatten().tolist() == pytest.approx([0.25] * 8)

    def test_the_first_step_recalls_nothing_and_the_second_recalls_the_first(self):
        states, _, recalled = run(tiny_model("intra_attention"), LONG).hidden[0].chunk(3, dim=-1)
        assert not recalled[0].any()
        assert_close(recalled[1], states[0])

    def test_it_blocks_trigrams_by_default(self):
        model = tiny_model("intra_attention")
        options = SearchOptions(**model.search_defaults, min_len=30, max_len=30)
        for found in search([model], [model.encode(batch_of(model, EXAMPLES))], options):
            assert len({tuple(found[0].ids[at : at + 3]) for at in range(28)}) == 28


class TestBertAbs:
    def test_the_groups_are_disjoint_and_cover_the_model(self):
        model = tiny_model("bert_abs")
        fresh, encoder = ([id(each) for each in group.parameters] for group in model.parameter_groups())
        assert sorted(fresh + encoder) == sorted(map(id, model.parameters()))
        assert encoder == list(map(id, model.encoder.parameters()))

    def test_sentences_are_wrapped_and_alternate(self):
        model, seen = tiny_model("bert_abs"), []
        model.encoder.register_forward_pre_hook(lambda module, inputs: seen.extend(inputs))
        encode(model, "ab . c . d")
        pieces = map(model.bert.tokenizer.id_to_token, seen[0][0].tolist())
        assert " ".join(pieces) == "[CLS] a ##b . [SEP] [CLS] c . [SEP] [CLS] d [SEP]"
        assert seen[2][0].tolist() == [0] * 5 + [1] * 4 + [0] * 3

    def test_a_source_may_be_longer_than_the_position_table(self):
        assert run(tiny_model("bert_abs"), " ".join([LONG] * 4)).hidden.isfinite().all()

    @pytest.mark.parametrize("words", ["u.s. café ##.# 港口 <unk> ab", "<t> a b </t>", "[SEP] a"])
    def test_pieces_join_into_the_sources_words(self, words):
        pieces, words = tiny_model("bert_abs").pieces, words.split()
        assert pieces.join([unit for word in words for unit in pieces.split(word)], words)[0] == words
