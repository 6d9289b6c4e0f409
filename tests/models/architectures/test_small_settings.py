"""Where --preset small leaves the papers of `transformer` and `bert_abs`."""

import json

import places
import pytest
import torch
from toys import tiny_model

from sumtk.models.layers.transformer import SourceConvolution
from sumtk.training.settings.resolving import fine_tuning_settings, resolve, resumed_settings

BOTH = pytest.mark.parametrize("arch", ["transformer", "bert_abs"])


def test_the_convolution_reads_one_real_neighbour_on_each_side():
    states = torch.randn(1, 6, 4, requires_grad=True)
    mixed = SourceConvolution(4)(states, torch.arange(6)[None] < 5)

    def read_by(position):
        gradient = torch.autograd.grad(mixed[0, position].sum(), states, retain_graph=True)[0]
        return gradient[0].any(-1).nonzero()[:, 0].tolist()

    assert read_by(2) == [1, 2, 3]
    assert read_by(4) == [3, 4]


@BOTH
def test_the_preset_leaves_a_model_from_before_the_convolution_as_it_is(arch):
    path = places.STORED / f"format-1/models/{arch}/model.json"
    header = json.loads(path.read_bytes())
    assert "source_convolution" not in header["options"]
    assert resolve({"arch": arch, "preset": "small"}).model.source_convolution
    assert not fine_tuning_settings({"preset": "small"}, header, path).model.source_convolution
    assert not resumed_settings({"preset": "small"}, header["training"]).model.source_convolution


def test_bert_abs_can_start_its_decoder_as_the_transformer_does():
    paper, small = (tiny_model("bert_abs", stir=0, decoder_init=each).decoder for each in ("bert", "transformer"))
    assert paper.layers[0].own.query.weight.std().item() == pytest.approx(0.02, rel=0.2)
    assert small.layers[0].own.query.weight.std().item() == pytest.approx((3 * 16) ** -0.5, rel=0.2)
    assert torch.equal(small.norm.weight, tiny_model("transformer", stir=0).decoder.norm.weight)


@pytest.mark.parametrize(("scale", "drops"), [(0, False), (0.1, True)])
def test_a_frozen_encoder_has_no_dropout(scale, drops):
    model = tiny_model("bert_abs", encoder_lr_scale=scale)
    torch.nn.Sequential(model).train()  # as the objective does, which holds the model
    assert model.decoder.training
    assert {module.training for module in model.encoder.modules()} == {drops}
