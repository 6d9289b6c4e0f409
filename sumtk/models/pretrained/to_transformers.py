"""A fine-tuned T5 or BART as a folder that transformers opens."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_folder
from sumtk.core.hub import CONFIG, GENERATION, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.pretrained import generation
from sumtk.models.pretrained.model import PROMPT_KEY, PretrainedModel

# Keys of the published config that an export must not pass on: those that name code or files, those that describe the
# published files, and the settings of search, which older models keep there.
_LEFT_OUT = {
    "auto_map", "custom_pipelines", "attn_implementation", "transformers_weights", "quantization_config",
    "torch_dtype", "transformers_version", "task_specific_params", "prefix",
    "num_beams", "length_penalty", "no_repeat_ngram_size", "early_stopping", "min_length", "max_length",
    "forced_bos_token_id", "force_bos_token_to_be_generated",
}  # fmt: skip


def export(checkpoint: Checkpoint, output: Path) -> PretrainedModel:
    model = checkpoint.model
    if not isinstance(model, PretrainedModel):
        raise SumtkError(f"transformers has no architecture like {checkpoint.arch}. Only t5 and bart can be exported.")
    files = {
        CONFIG: _config(model),
        GENERATION: _generation(model, checkpoint.search),
        TOKENIZER: model.published.tokenizer,
        TOKENIZER_CONFIG: _tokenizer_config(model, checkpoint.max_source_len),
    }
    with atomic_folder(output, CONFIG, contents="") as folder:
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content, indent=None if name == TOKENIZER else 1), encoding="utf-8")
        save_file(model.export_weights(), folder / WEIGHTS, metadata={"format": "pt"})
        (folder / WEIGHTS).chmod((folder / CONFIG).stat().st_mode)  # safetensors writes for the owner alone
    return model


def _config(model: PretrainedModel) -> dict[str, Any]:
    kept = {key: value for key, value in model.published.config.items() if key not in _LEFT_OUT and key[:1] != "_"}
    return kept | {
        "architectures": [model.export_class],
        "dtype": "float32",
        "forced_eos_token_id": None,  # sumtk ends a summary at its limit without spending a token on that
        PROMPT_KEY: model.text.prompt,
    }


def _generation(model: PretrainedModel, search: dict[str, Any]) -> dict[str, Any]:
    controls = model.shape.controls
    start, *forced = controls.decoder_prefix
    return {
        "pad_token_id": controls.pad,
        "eos_token_id": controls.end,
        "bos_token_id": controls.start_of_text,
        "decoder_start_token_id": start,
        "forced_bos_token_id": forced[0] if forced else None,
        **generation.for_transformers(search, len(controls.decoder_prefix)),
    }


def _tokenizer_config(model: PretrainedModel, max_source_len: int) -> dict[str, Any]:
    return {
        "tokenizer_class": "PreTrainedTokenizerFast",  # which takes tokenizer.json as it is
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": max_source_len,
        "clean_up_tokenization_spaces": model.published.origin.closes_up_punctuation,
        **model.text.pieces.control_spellings(),
    }
