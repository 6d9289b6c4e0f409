"""From a published model's name to its network in transformers, on a device and in a precision that suit it."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

from sumtk.core.errors import SumtkError
from sumtk.core.hub import CONFIG, Location
from sumtk.core.hub_cache import unloadable
from sumtk.models.pretrained.by_transformers import AS_DATA, VOCABULARIES, fetch_small_files, load_tokenizer, reading
from sumtk.models.pretrained.published import take_tokenizer_from_base
from sumtk.models.runtime.devices import HALVES, choose_device, name_of
from sumtk.summarizing.transformers.backend import TransformersBackend
from sumtk.summarizing.transformers.finding import base_and_adapter
from sumtk.summarizing.transformers.network import Network

log = logging.getLogger("sumtk")
_LARGE_BYTES = 4 * 10**9  # of weights in 16 bits. On a CPU, twice as much may well not fit in memory
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


@torch.random.fork_rng(devices=[])
def load_transformers(
    name: str, prompt: str | None, revision: str | None, device: str, precision: str | None
) -> TransformersBackend:
    if precision == "int8":
        raise SumtkError(f"--precision int8 is for T5 and BART, and '{name}' runs in transformers. Use bf16.")
    chosen = _device(device)
    base, adapter = base_and_adapter(name, revision)
    config = _config(base)
    kind = _kind(base, config)
    tokenizer = _tokenizer(base, adapter)
    is_chat = not config.is_encoder_decoder and bool(tokenizer.chat_template)
    if prompt is None and not (is_chat or config.is_encoder_decoder):
        raise SumtkError(f"'{name}' has no chat template, so only continues a text. Give --prompt '{{text}} TL;DR:'.")

    dtype = _dtype(precision, chosen, config.dtype, base.weight_files())
    with reading(name):
        # A config.json may name a kernel on the hub as its attention, and that is code.
        model, found = kind.from_pretrained(
            base.folder,
            config=config,
            dtype=dtype,
            weights_only=True,
            attn_implementation=None,
            output_loading_info=True,
            **AS_DATA,
        )
        if lacking := sorted(key for key in found["missing_keys"] if not _is_computed(model, key)):
            raise SumtkError(f"The weights of '{base.name}' lack {lacking[0]}, which would be random. Name another.")
        adapted = _adapted(model, adapter) if adapter else model
        network = Network(adapted.to(chosen).eval(), model.generation_config, config, tokenizer, is_chat)
        backend = TransformersBackend(network, prompt)
    log.info("Running in transformers on %s, in %s.", name_of(chosen), str(dtype).removeprefix("torch."))
    return backend


def _device(name: str) -> torch.device:
    has_mps = torch.backends.mps.is_available()
    if name == "mps" and not has_mps:
        raise SumtkError("Cannot use mps: torch sees no Apple GPU. Use --device cpu.")
    return torch.device("mps") if has_mps and name in ("auto", "mps") else choose_device(name)


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" or torch.backends.mps.is_macos_or_newer(14, 0)


def _dtype(precision: str | None, device: torch.device, stored: torch.dtype | None, files: list[Path]) -> torch.dtype:
    """fp16 is taken only for a model that was stored in it, since others may overflow."""
    if precision == "bf16" and not _has_bf16(device):
        raise SumtkError("This GPU has no bf16 arithmetic. Use --precision fp16 or float32.")
    if precision:
        return HALVES.get(precision, torch.float32)
    if device.type == "cpu":
        is_large = stored in HALVES.values() and sum(file.stat().st_size for file in files) > _LARGE_BYTES
        return torch.bfloat16 if is_large else torch.float32
    if stored == torch.float16:
        return stored
    return torch.bfloat16 if _has_bf16(device) else torch.float32


def _config(location: Location) -> Any:
    fetch_small_files(location)
    with reading(location.name):
        return transformers.AutoConfig.from_pretrained(location.folder, **AS_DATA)


def _kind(location: Location, config: Any) -> Any:
    if config.is_encoder_decoder and type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForSeq2SeqLM
    only_reads = config.is_encoder_decoder or type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if not only_reads and type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    cure = "Give {flag} one that does, such as facebook/bart-large-cnn"
    if config.model_type == "bert":
        cure += ", or train --arch bert_abs on this encoder"
    raise unloadable(location.name, f"by its {CONFIG} it is a {config.model_type}, which writes no text.", f"{cure}.")


def _tokenizer(base: Location, adapter: Location | None) -> Any:
    """An adapter may bring its own. Given no files, transformers would make up one that has no words."""
    for location in (adapter, base):
        if location and any(map(location.has, VOCABULARIES)):
            return load_tokenizer(location)
    raise base.lacks("tokenizer", take_tokenizer_from_base(base.name))


def _is_computed(model: Any, weight: str) -> bool:
    """Pegasus was published without its table of positions."""
    return "Sinusoidal" in type(model.get_submodule(weight.rpartition(".")[0])).__name__


def _adapted(model: Any, adapter: Location) -> Any:
    import peft

    if not any(adapter.fetch(file).is_file() for file in _ADAPTER_WEIGHTS):
        raise adapter.lacks(_ADAPTER_WEIGHTS[0], "Name an adapter that has its weights.")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Found missing adapter keys")  # those layers would go unadapted
        return peft.PeftModel.from_pretrained(model, str(adapter.folder), torch_device="cpu")
