import weakref
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F
from toys import EXAMPLES, tiny_model

from sumtk.core.errors import SumtkError
from sumtk.core.registry import ARCHITECTURES
from sumtk.engines.engine import Rules
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.models.layers.adapters import AdaptableLinear
from sumtk.models.pretrained.published import Published
from sumtk.models.runtime.devices import check_precision
from sumtk.models.runtime.int8 import Int8Linear, Int8OutputLayer
from sumtk.models.runtime.packing import freeze
from sumtk.models.search_options import SearchOptions

SUMMARIZING = [name for name, architecture in ARCHITECTURES.all().items() if architecture.reads_source]


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_both_kernels_give_the_product_and_agree():
    weight, rows = torch.randn(96, 65), torch.randn(60, 65)
    rows[3] = 0
    linear = Int8Linear(weight, None)
    assert 0 < relative_error(linear.by_onnx_runtime(rows), F.linear(rows, weight)) < 0.02
    torch.testing.assert_close(linear.by_onednn(rows), linear.by_onnx_runtime(rows), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("kernel", ["by_onednn", "by_onnx_runtime"])
def test_the_largest_integers_do_not_overflow(kernel):
    weight, rows = torch.ones(32, 64), torch.ones(8, 64)
    assert relative_error(getattr(Int8Linear(weight, None), kernel)(rows), F.linear(rows, weight)) < 0.01


def test_a_rows_result_does_not_depend_on_the_other_rows():
    linear = Int8Linear(torch.randn(32, 64), torch.randn(32))
    rows = torch.randn(5, 64) * torch.tensor([1, 1e3, 1e-3, 7, 0])[:, None]
    assert torch.equal(linear(rows), torch.cat([linear(row[None]) for row in rows]))


def test_an_output_layer_bears_a_few_huge_features():
    sizes = torch.ones(128)
    sizes[[5, 70]] = 100
    weight, rows = torch.randn(300, 128) / sizes, torch.randn(10, 128) * sizes
    exact = F.linear(rows, weight)
    assert (
        relative_error(Int8OutputLayer(weight, None)(rows), exact)
        < 0.05
        < relative_error(Int8Linear(weight, None)(rows), exact)
    )


def first_log_probs(arch, device="cpu", precision="float32", examples=EXAMPLES):
    """The log-probabilities of each source's three best first two tokens."""
    model = tiny_model(arch, words=[*"abcdefghijklmnopq."], stir=0.05, embed_dim=32, hidden_dim=32).float()
    engine = TorchEngine([model], torch.device(device), precision=precision)
    options = SearchOptions(beam=40, nbest=3, min_len=2, max_len=2)
    found = engine.search(engine.batcher(examples), options, Rules(None, None), range(len(examples)))
    return [each.log_prob for own in found.hypotheses for each in own]


@pytest.mark.parametrize("arch", SUMMARIZING)
def test_every_architecture_decodes_in_int8_whatever_its_batch(arch):
    exact, rounded = first_log_probs(arch), first_log_probs(arch, precision="int8")
    assert rounded == pytest.approx(exact, abs=0.15) and rounded != pytest.approx(exact, abs=1e-6)
    assert first_log_probs(arch, precision="int8", examples=EXAMPLES[-1:]) == pytest.approx(rounded[-3:], abs=1e-4)


@pytest.mark.parametrize("arch", SUMMARIZING)
def test_every_architecture_decodes_in_bf16_if_a_cpu_is_let(arch, monkeypatch):
    monkeypatch.setattr("sumtk.engines.pytorch.engine.check_precision", lambda *arguments: None)
    exact, rounded = first_log_probs(arch), first_log_probs(arch, precision="bf16")
    assert rounded == pytest.approx(exact, abs=0.2) and rounded != pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("arch", ["t5", "bart", "transformer", "cross_s2s"])
def test_16_bit_weights_take_the_place_of_the_others_before_they_go_to_the_device(arch, monkeypatch):
    def size(model):
        return sum(weight.nbytes for weight in model.parameters())

    model = tiny_model(arch, words=[f"w{number}" for number in range(900)]).float()
    before = size(model)
    moved = []
    monkeypatch.setattr(model, "to", lambda device: moved.append(size(model)))
    freeze(model, "bf16", torch.device("cpu"))
    assert moved[0] < 0.7 * before


@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-5), ("int8", 0.03)])
def test_a_large_layer_keeps_one_form_of_its_weight(precision, error):
    layer = AdaptableLinear(512, 1024, bias=True)
    torch.nn.init.normal_(layer.weight)
    torch.nn.init.normal_(layer.bias)
    rows = torch.randn(2, 300, 512)  # more than go to oneDNN at once
    exact = layer(rows).detach()
    weight = weakref.ref(layer.weight)
    freeze(layer, precision)
    assert relative_error(layer(rows), exact) < error
    assert weight() is None or (precision == "float32" and not torch.backends.mkldnn.is_available())


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("arch", SUMMARIZING)
def test_every_architecture_decodes_in_16_bits(arch):
    for precision in ["bf16"] if ARCHITECTURES[arch].overflows_in_fp16 else ["bf16", "fp16"]:
        assert first_log_probs(arch, "cuda", precision) == pytest.approx(first_log_probs(arch), abs=0.2)


@pytest.mark.parametrize(
    ("precision", "device", "cause"),
    [("int8", "cuda", "is for a CPU"), ("fp16", "cuda", "overflow")],
)
def test_a_precision_that_cannot_run_well_is_refused(precision, device, cause):
    with pytest.raises(SumtkError, match=cause):
        check_precision(precision, torch.device(device), overflows_in_fp16=True)


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_real_weights_in_int8_give_the_same_bits_in_any_batch(sumtk, engine, monkeypatch):
    """In a deep model, a difference in the last bit of one sum grows until it changes the summary."""
    name = "google/flan-t5-small"
    try:
        Published.fetch(name, None)
    except SumtkError:
        pytest.skip(f"{name} cannot be had")
    model = "--pretrained", name, "--precision", "int8"
    if engine == "torch":  # as an ensemble's members run
        monkeypatch.setattr("sumtk.summarizing.neural.load_converted.is_converted", lambda *arguments: False)
    words = "The harbour at Corby reopened on Friday, the mayor said, after a storm had closed it for a week".split()  # noqa: SIM905
    Path("in.txt").write_text("".join(" ".join((words * 3)[:count]) + "\n" for count in (9, 16, 27, 50)))
    length = 4 if engine == "torch" else 24  # an export's history has grown by then
    flags = "--input", "in.txt", "--format", "jsonl", "--beam", 2, "--min-len", length, "--max-len", length
    assert sumtk("generate", *model, *flags).out == sumtk("generate", *model, *flags, "--batch-size", 1).out
