"""Choosing a device and a precision, with torch's view of the cards simulated."""

import pytest
import torch

from sumtk.core.errors import SumtkError
from sumtk.models.runtime.devices import choose_device, name_of, training_dtype

FAULTS = [
    "CUDA error: no kernel image is available for execution on the device\nCompile with TORCH_USE_CUDA_DSA",
    "The NVIDIA driver on your system is too old (found version 11040).",
]


@pytest.fixture
def card(monkeypatch):
    """Puts in one card, on which every operation fails with `fault` if one is given."""

    def put_in(fault=None):
        def ones(size, device, real=torch.ones):
            if fault:
                raise RuntimeError(fault)
            return real(size)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: "driver" not in (fault or ""))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Some Card")

    return put_in


def test_a_card_that_works_is_taken_and_named(card):
    card()
    assert name_of(choose_device("auto")) == "cuda:0 (Some Card)"
    assert choose_device("auto", precision="int8") == torch.device("cpu")


def test_the_log_names_the_device(sumtk, trained, corpus):
    source = corpus.parent / "pairs/valid.src"
    assert "Running on cpu." in sumtk("generate", trained, "--input", source, "--device", "cpu").err


@pytest.mark.parametrize("fault", FAULTS)
def test_a_card_that_cannot_be_used_is_named_with_the_cause(card, fault, caplog, monkeypatch):
    card(fault)
    assert choose_device("auto") == torch.device("cpu")
    assert fault[:40] in caplog.text and "Going on with the CPU" in caplog.text
    with pytest.raises(SumtkError, match=f"{fault[:40]}.*--device cpu"):
        choose_device("cuda")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "1")
    with pytest.raises(SumtkError, match=fault[:40]):
        choose_device("auto")


@pytest.mark.parametrize(
    ("has_bf16", "overflows", "dtype"),
    [(True, True, torch.bfloat16), (False, False, torch.float16), (False, True, torch.float32)],
)
def test_auto_trains_in_a_precision_that_suits_the_card_and_the_model(monkeypatch, has_bf16, overflows, dtype):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    assert training_dtype("auto", torch.device("cuda"), overflows) == dtype
