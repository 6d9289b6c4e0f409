"""The models that are used when none is named. Each text goes to the one that writes its kind best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sumtk.core.options import Field, fields
from sumtk.documents.reading import text_document
from sumtk.scoring.checking.language import ENGLISH, language_of
from sumtk.summarizing.backend import Backend, Passage, Request
from sumtk.summarizing.briefs.briefing import ON_TALK
from sumtk.summarizing.briefs.outline import is_talk
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.options import GenerateOptions, over_defaults
from sumtk.summarizing.results import Summary

PROSE = "facebook/bart-large-cnn"  # it copies, and so is true, but it copies a conversation's turns too
TALK = "google/flan-t5-large"  # it sums a conversation up, but invents on news
_SEARCH: dict[str, dict[str, Any]] = {
    PROSE: {"min_len": 45, "max_len": 130, "no_repeat_ngram_size": 4},
    TALK: {"beam": 3, "lenpen": 1.5, "min_len": 26, "max_len": 72, "max_source_len": 768},
}
_DEFAULTS = {"beam": 4, "long": "whole", "batch_size": 8, "max_tokens": 2800, "max_source_len": 768}
_FOR_THE_PROMPT = 32  # tokens
_PASSED_ON = ("max_words", "max_chars", "nbest")
_OPTIONS = ("max_words", "max_chars", "long", "batch_size", "check", "allow_new_names")


@dataclass(frozen=True, kw_only=True)
class Routed(Passage):
    writer: str  # a model's name, or the code of a language that neither writes
    inner: Passage
    instruction: str | None


class DefaultModels:
    """A request with an instruction is one about talk. Each model is loaded when a text first needs it."""

    name = "the default models"
    accepted: Mapping[str, Field] = {name: fields(GenerateOptions)[name] for name in _OPTIONS}
    language = ENGLISH
    tokenized = False
    writes_pieces = True
    reads_tags = False
    instructable = False

    def __init__(self, device: str = "auto", precision: str | None = None) -> None:
        self.defaults: Mapping[str, Any] = _DEFAULTS
        self._choices = {
            PROSE: ModelChoice.of(pretrained=PROSE, device=device, precision=precision),
            TALK: ModelChoice.of(pretrained=TALK, prompt="{text}", device=device, precision=precision),
        }
        self._open: dict[str, Backend] = {}

    def settle(self, options: GenerateOptions) -> GenerateOptions:
        return options

    def read(self, request: Request, options: GenerateOptions) -> Routed:
        text = request.text if isinstance(request.text, str) else "\n".join(request.text)
        language = language_of(text)
        instruction = request.instruction or (ON_TALK if is_talk(text_document(text, "")) else None)
        writer = TALK if instruction else PROSE
        return self._read(writer if language == ENGLISH else language, text, instruction, request.number, options)

    def _read(self, writer: str, text: str, instruction: str | None, number: int, options: GenerateOptions) -> Routed:
        backend, own = self._backend(writer, options)
        inner = backend.read(Request(text, number=number), own)
        plain = inner.text
        if writer == TALK and not inner.answer:
            inner = backend.read(Request(f"Here is a dialogue:\n{text}\n{instruction}", number=number), own)
        shared = {name: getattr(inner, name) for name in Passage.__dataclass_fields__}
        shared["text"] = plain
        return Routed(**shared, writer=writer, inner=inner, instruction=instruction)

    def split(self, passage: Routed, options: GenerateOptions) -> list[Routed]:
        backend, own = self._backend(passage.writer, options)
        with_room = replace(own, max_source_len=own.max_source_len - _FOR_THE_PROMPT)
        pieces = backend.split(backend.read(Request(passage.text), with_room), with_room)
        return [self._read(passage.writer, each.text, passage.instruction, passage.number, options) for each in pieces]

    def write(self, passages: Sequence[Routed], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        found: dict[int, list[Summary]] = {}
        for writer in dict.fromkeys(each.writer for each in passages):
            backend, own = self._backend(writer, options)
            rows = [row for row, each in enumerate(passages) if each.writer == writer]
            found.update(zip(rows, backend.write([passages[row].inner for row in rows], own, traces), strict=True))
        return [found[row] for row in range(len(passages))]

    def _backend(self, writer: str, options: GenerateOptions) -> tuple[Backend, GenerateOptions]:
        """With the options as it takes them."""
        if writer not in self._open:
            choice = self._choices.get(writer) or ModelChoice.of(baseline="lexrank", language=writer)
            opened = self._open[writer] = choice.open()
            opened.defaults = {**opened.defaults, **_SEARCH.get(writer, {})}
        backend = self._open[writer]
        given = {name: getattr(options, name) for name in _PASSED_ON if name in backend.accepted}
        stated = {name: value for name, value in given.items() if value is not None}
        if "nbest" in stated:
            stated["nbest"] = min(options.nbest, backend.defaults["beam"])
        return backend, backend.settle(over_defaults(stated, backend.defaults))
