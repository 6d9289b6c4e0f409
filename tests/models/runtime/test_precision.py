from pathlib import Path

import pytest
import torch
from torch.nn import functional as F
from toys import EXAMPLES, tiny_model

from sumtk.core.errors import SumtkError
from sumtk.core.registry import ARCHITECTURES
from sumtk.engines.engine import Rules
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.models.pretrained.published import Published
from sumtk.models.runtime.devices import check_precision
from sumtk.models.runtime.int8 import Int8Linear, Int8OutputLayer
from sumtk.models.search_options import SearchOptions

pytest.importorskip("onnxruntime")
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
def test_real_weights_in_int8_give_the_same_bits_in_any_batch(sumtk, engine):
    """In a deep model, a difference in the last bit of one sum grows until it changes the summary."""
    name = "google/flan-t5-small"
    try:
        Published.fetch(name, None)
    except SumtkError:
        pytest.skip(f"{name} cannot be had")
    model = "--pretrained", name, "--precision", "int8"
    if engine == "onnx":
        sumtk("export", *model, "--to", "onnx", "--output", "export")
        model = ("export",)
    words = "The harbour at Corby reopened on Friday, the mayor said, after a storm had closed it for a week".split()  # noqa: SIM905
    Path("in.txt").write_text("".join(" ".join((words * 3)[:count]) + "\n" for count in (9, 16, 27, 50)))
    flags = "--input", "in.txt", "--format", "jsonl", "--beam", 2, "--max-len", 4
    assert sumtk("generate", *model, *flags).out == sumtk("generate", *model, *flags, "--batch-size", 1).out
