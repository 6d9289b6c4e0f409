"""A model in transformers, from messages to replies. It is an encoder with a decoder, or a decoder alone."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from sumtk.models.pretrained.by_transformers import quietly
from sumtk.models.runtime.devices import attention_for_any_length
from sumtk.summarizing.options import GenerateOptions

_NO_LIMIT = 10**6  # a tokenizer that has no limit states one above this
# The model's settings that the options replace, and the kinds of search for which transformers would fetch code.
_REPLACED = (
    "max_length", "min_length", "max_new_tokens", "min_new_tokens", "temperature", "top_k", "top_p", "max_time",
    "penalty_alpha", "dola_layers", "num_beam_groups", "diversity_penalty", "force_words_ids", "constraints",
)  # fmt: skip


class Written(NamedTuple):
    ids: list[int]  # without the end
    cut: bool


class Network:
    """`settings` is the generation config that `model` goes by."""

    def __init__(self, model: Any, settings: Any, config: Any, tokenizer: Any, is_chat: bool) -> None:
        self.tokenizer = tokenizer
        self.is_chat = is_chat
        self.has_encoder = bool(config.is_encoder_decoder)
        self.family = config.model_type
        self.published = {name: value for name, value in settings.to_dict().items() if value is not None}
        self._model = model
        self._forces_end = settings.forced_eos_token_id is not None
        for name in _REPLACED:
            setattr(settings, name, None)

        # A chat model's config may list only the end of a text, and its tokenizer the end of a turn.
        stated = settings.eos_token_id if isinstance(settings.eos_token_id, list) else [settings.eos_token_id]
        self._ends = sorted({*stated, tokenizer.eos_token_id} - {None})
        self._padding = next(each for each in (settings.pad_token_id, *self._ends, 0) if each is not None)

        sizes = config if self.has_encoder else config.get_text_config()
        shared = getattr(sizes, "max_position_embeddings", None)
        self.source_positions: int | None = getattr(sizes, "max_encoder_position_embeddings", shared)
        self.target_positions: int | None = getattr(sizes, "max_decoder_position_embeddings", shared)
        self.usual_source: int | None = tokenizer.model_max_length if tokenizer.model_max_length < _NO_LIMIT else None

        special = {str(token) for token in tokenizer.added_tokens_decoder.values() if token.special}
        spellings = sorted(special | set(tokenizer.all_special_tokens), key=len, reverse=True)
        self.controls = re.compile("|".join(re.escape(each) for each in spellings if each.strip()) or "(?!)")

    def rendered(self, message: str) -> str:
        if not self.is_chat:
            return message
        turns = [{"role": "user", "content": message}]
        return self.tokenizer.apply_chat_template(
            turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )

    def encode(self, message: str) -> list[int]:
        return self.tokenizer(self.rendered(message), add_special_tokens=not self.is_chat, verbose=False)["input_ids"]

    def unspellable(self, text: str) -> str:
        if not self.tokenizer.is_fast or self.tokenizer.unk_token_id is None:
            return ""
        plain = self.controls.sub(" ", text)
        read = self.tokenizer(plain, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        spans = zip(read["input_ids"], read["offset_mapping"], strict=True)
        unknown = (plain[start:end] for piece, (start, end) in spans if piece == self.tokenizer.unk_token_id)
        return "".join("".join(unknown).split())

    def generate(self, prompts: Sequence[list[int]], most: int, options: GenerateOptions) -> list[list[Written]]:
        """For each prompt, `nbest` replies of at most `most` tokens."""
        inputs = self._padded(prompts)
        with quietly(), torch.inference_mode(), attention_for_any_length():
            rows = self._model.generate(
                **inputs,
                **_search(options),
                max_new_tokens=most,
                eos_token_id=self._ends or None,
                pad_token_id=self._padding,
                return_dict_in_generate=False,
                disable_compile=True,
            )
        begin = 1 if self.has_encoder else inputs["input_ids"].shape[1]
        written = [self._until_end(row, most) for row in rows[:, begin:].tolist()]
        return [written[at : at + options.nbest] for at in range(0, len(written), options.nbest)]

    def _padded(self, prompts: Sequence[list[int]]) -> dict[str, torch.Tensor]:
        """A decoder's prompt repeats its first token on the left. A penalty on repeats would count any other."""
        width = max(map(len, prompts))
        ids = torch.full((len(prompts), width), self._padding)
        mask = torch.zeros_like(ids)
        for row, prompt in enumerate(prompts):
            begin = 0 if self.has_encoder else width - len(prompt)
            ids[row, :begin] = prompt[0]
            ids[row, begin : begin + len(prompt)] = torch.tensor(prompt)
            mask[row, begin : begin + len(prompt)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask}
        if self.family == "led":  # it learns to summarize with its first token attending to the whole text
            inputs["global_attention_mask"] = torch.zeros_like(ids)
            inputs["global_attention_mask"][:, 0] = 1
        return {name: tensor.to(self._model.device) for name, tensor in inputs.items()}

    def _until_end(self, ids: list[int], most: int) -> Written:
        end = next((at for at, piece in enumerate(ids) if piece in self._ends), len(ids))
        return Written(ids[:end], cut=end >= most - self._forces_end)


def _search(options: GenerateOptions) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "do_sample": options.sampling,
        "num_beams": 1 if options.sampling else options.beam,
        "num_return_sequences": options.nbest,
        "min_new_tokens": options.min_len,
        "no_repeat_ngram_size": options.no_repeat_ngram_size,
    }
    if options.sampling:
        settings |= {"temperature": options.temperature, "top_k": options.sampling_topk, "top_p": options.sampling_topp}
    elif options.beam > 1:
        settings |= {"length_penalty": options.lenpen, "early_stopping": options.early_stopping}
    return settings
