"""A model in transformers as a backend: its defaults and limits, and from its tokens to a summary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields
from sumtk.models.pretrained.prompted import PLACE
from sumtk.summarizing.backend import Request
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.prompting import replies
from sumtk.summarizing.prompting.prompt import CHAT_CONTROLS, Prompt
from sumtk.summarizing.prompting.reading import LANGUAGE, Prompted, Reading, start
from sumtk.summarizing.results import Summary
from sumtk.summarizing.transformers.network import Network, Written
from sumtk.text.cleaning import clean

_OPTIONS = (
    "beam", "nbest", "lenpen", "early_stopping", "min_len", "max_len", "no_repeat_ngram_size",
    "sampling", "temperature", "sampling_topk", "sampling_topp", "seed",
    "max_words", "max_chars", "max_source_len", "long", "batch_size", "max_tokens", "check", "allow_new_names",
)  # fmt: skip
_ENCODER_SOURCE = 512  # tokens, for a model that states no limit
_ENCODER_TARGET = 128
_DECODER_SOURCE = 8192  # at most, unless asked: windows go far beyond what memory holds
_LINE_BREAK = "<n>"  # Pegasus's


class TransformersBackend:
    name = "a model that runs in transformers"
    accepted: Mapping[str, Field] = {name: fields(GenerateOptions)[name] for name in _OPTIONS}
    language = LANGUAGE
    tokenized = False
    writes_pieces = True
    reads_tags = False

    def __init__(self, network: Network, template: str | None) -> None:
        if template is None and network.has_encoder:
            template = f"summarize: {PLACE}" if network.family == "t5" else PLACE
        controls = network.controls
        if network.is_chat:
            controls = re.compile(f"{controls.pattern}|{CHAT_CONTROLS.pattern}")
        self._prompt = Prompt(template, controls)
        self._network = network
        self._reading = Reading(self._prompt, lambda message: len(network.encode(message)))
        self._window = None if network.has_encoder else network.source_positions  # for the prompt and the reply
        self._opening = "<think>" if network.is_chat and network.rendered("").rstrip().endswith("<think>") else ""
        self._reasons = bool(self._opening)
        self.instructable = network.is_chat
        self.defaults: Mapping[str, Any] = self._published_search() | self._lengths()

    def _published_search(self) -> dict[str, Any]:
        published = self._network.published
        return {
            "beam": published.get("num_beams", 1),
            "lenpen": published.get("length_penalty", 1.0),
            "early_stopping": published.get("early_stopping") is True,
            "no_repeat_ngram_size": published.get("no_repeat_ngram_size", 0),
        }

    def _lengths(self) -> dict[str, int]:
        network = self._network
        if not network.has_encoder:
            source = min(self._window * 3 // 4, _DECODER_SOURCE) if self._window else _DECODER_SOURCE
            return {"min_len": 0, "max_len": replies.usual_reply(self._window), "max_source_len": source}
        # transformers counts the token that the decoder starts with.
        published = network.published
        shortest = published.get("min_new_tokens", max(0, published.get("min_length", 0) - 1))
        longest = published.get("max_new_tokens", published.get("max_length", max(_ENCODER_TARGET, shortest) + 1) - 1)
        longest = min(longest, network.target_positions or longest)
        source = network.usual_source or network.source_positions or _ENCODER_SOURCE
        return {"min_len": min(shortest, longest), "max_len": longest, "max_source_len": source}

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        network = self._network
        if network.is_chat:
            options = replace(options, max_len=replies.reply_tokens(options, self._window))
        longest = self._window * 3 // 4 if self._window else network.target_positions
        if longest and options.max_len > longest:
            raise SumtkError(f"The model can write at most {longest} tokens. Give a --max-len of that or less.")
        room = self._window - options.max_len if self._window else network.source_positions
        return replace(options, max_source_len=min(options.max_source_len, room or options.max_source_len))

    def read(self, request: Request, options: GenerateOptions) -> Prompted:
        return self._with_spelling(self._reading.read(request, options), options)

    def split(self, passage: Prompted, options: GenerateOptions) -> list[Prompted]:
        return [self._with_spelling(piece, options) for piece in self._reading.split(passage, options)]

    def _with_spelling(self, passage: Prompted, options: GenerateOptions) -> Prompted:
        """Given nothing that it can read, a model makes up the rest."""
        seen = passage.text[: 4 * options.max_source_len] if passage.truncated else passage.text
        unspellable = self._network.unspellable(seen)
        if sum(map(str.isalpha, unspellable)) > sum(map(str.isalpha, seen)) / 2:
            refusal = "The model's tokenizer cannot spell most of this text. Use a model for its language."
            passage = replace(passage, answer=Summary("", error=refusal))
        return replace(passage, unspellable=unspellable)

    def write(self, passages: Sequence[Prompted], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        if not options.sampling:
            return self._write(passages, options)
        found = []
        for passage in passages:  # alone, so that its draws do not depend on its neighbours
            with torch.random.fork_rng(range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)):
                torch.manual_seed(hash((options.seed, passage.number)))
                found += self._write([passage], options)
        return found

    def _write(self, passages: Sequence[Prompted], options: GenerateOptions) -> list[list[Summary]]:
        messages = (
            self._prompt.message(self._reading.readable(each, options), each.instruction, options) for each in passages
        )
        prompts = list(map(self._network.encode, messages))
        most = options.max_len
        if self._reasons:
            left = self._window - max(map(len, prompts)) if self._window else most + replies.REASONING_TOKENS
            most = max(most, min(most + replies.REASONING_TOKENS, left))
        written = self._network.generate(prompts, most, options)

        cut = (self._decoded(each) for own in written for each in own if each.cut)
        if self._network.is_chat and not self._reasons and any(map(replies.has_reasoning, cut)):
            self._reasons = True
            return self._write(passages, options)
        return [[replies.within_limits(self._summary(each, options), options) for each in own] for own in written]

    def _decoded(self, written: Written) -> str:
        """A chat model's control tokens stay for now, since they may mark its reasoning."""
        text = self._network.tokenizer.decode(written.ids, skip_special_tokens=not self._network.is_chat)
        return self._opening + text.removesuffix("\ufffd" if written.cut else "")

    def _summary(self, written: Written, options: GenerateOptions) -> Summary:
        reply = self._decoded(written)
        if not self._network.is_chat:
            return Summary(clean(reply.replace(_LINE_BREAK, " ")), cut=written.cut)
        answer = self._network.controls.sub("", replies.without_reasoning(reply))
        whole = replies.cleaned(answer, plain=self._prompt.is_own)
        if not whole and replies.has_reasoning(reply):
            return Summary("", error="The model gave only its reasoning. Raise --max-len, or use another model.")
        if not whole and not written.cut:
            return Summary("", error="The model gave an empty reply.")
        kept = start(whole, self._count, options.max_len) if self._reasons else whole
        return Summary(kept, cut=written.cut or kept != whole)

    def _count(self, text: str) -> int:
        return len(self._network.tokenizer.tokenize(text))
