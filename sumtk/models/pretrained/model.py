"""What T5 and BART share: their options, their word tables, and the way in and out for their weights."""

import dataclasses
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization
from torch.utils.checkpoint import checkpoint

from sumtk.core.errors import SumtkError
from sumtk.core.options import option
from sumtk.data.corpus import Corpus
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import ArchitectureOptions, Model
from sumtk.models.heads import SoftmaxHead
from sumtk.models.layers.adapters import AdaptableLinear
from sumtk.models.pretrained import generation
from sumtk.models.pretrained.pieces import NO_ROW, Controls
from sumtk.models.pretrained.published import Published
from sumtk.models.pretrained.segmenter import WholeTextSegmenter
from sumtk.models.pretrained.weights import EMBEDDINGS, OUTPUT_LAYER, read_weights
from sumtk.text.pipeline import Pipeline

OUTPUT_BIAS = "final_logits_bias"
PROMPT_KEY = "sumtk_prompt"  # in the config.json of an export
_NEVER = -1000.0  # the output bias of an id that the published model lacks


@dataclass(frozen=True)
class PretrainedOptions(ArchitectureOptions):
    pretrained: str = option(
        "", "The model to start from: a name on the Hugging Face hub, or a folder.", from_scratch=True
    )
    revision: str | None = option(None, "A branch, tag or commit of that model on the hub.", from_scratch=True)
    prompt: str | None = option(
        None, 'What the model reads, with {text} for each source. By default "summarize: {text}" for t5.'
    )
    dropout: float | None = option(None, "Dropout probability; by default the pretrained model's.", min=0, max=0.99)
    lora_rank: int = option(0, "Train only low-rank adapters of this rank; 0 trains every weight.", min=0, max=1024)
    gradient_checkpointing: bool = option(False, "Work out each layer again in the backward pass, to save memory.")
    keep_capitals: bool = option(False, "Train on targets in capitals as they are, not in their source's case.")


@dataclass(frozen=True)
class Shape:
    """What the shared code needs to know of a published model's config."""

    rows: int  # of the embedding table
    width: int
    controls: Controls
    source_len: int  # the longest source that it was trained on
    positions: int | None  # the longest that it can read at all, if there is a limit


class _OnDemand(nn.Module):
    def __init__(self, read: Callable[[], Tensor]) -> None:
        super().__init__()
        self._read = read

    def forward(self, unfilled: Tensor) -> Tensor:
        return self._read().to(unfilled.dtype)


def _without_adapters(layer: nn.Module) -> list[tuple[str, Tensor]]:
    return [(kind, weight) for kind, weight in layer.named_parameters() if kind in ("weight", "bias")]


class PretrainedModel(Model):
    """An architecture adds `shape_of`, `published_names`, its layers, `encode` and `decode`."""

    Options = PretrainedOptions
    reads_text_as_written = True
    family: ClassVar[str]  # as config.json names it
    default_prompt: ClassVar[str]
    adapter_lr: ClassVar[float]
    export_class: ClassVar[str]  # of transformers
    training_defaults: ClassVar[Mapping[str, Any]] = {
        "lr_scheduler": "linear",
        "warmup_updates": 20,
        "max_epoch": 3,
        "batch_size": 16,
        "max_tokens": 4096,
        "clip_norm": 1.0,
        "max_source_len": 512,
        "max_target_len": 128,
        "valid_summaries": 200,
    }

    def __init_subclass__(cls) -> None:
        # The small preset's sizes and learning rate are for a model that starts from nothing, and would ruin this one.
        own = {"dropout": None, "decay_start": 0.0, "vocab_size": 50_000}
        cls.presets = {"small": {**own, **cls.training_defaults}}

    @classmethod
    def shape_of(cls, published: Published) -> Shape:
        raise NotImplementedError

    def published_names(self) -> dict[str, str]:
        """For each of this model's layers, the name that transformers has for it."""
        raise NotImplementedError

    @classmethod
    def dependent_defaults(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {"lr": cls.adapter_lr} if chosen.get("lora_rank") else {}

    @classmethod
    def segmenter(cls, options: PretrainedOptions, saved: Path | None) -> WholeTextSegmenter:
        if saved is None:
            return cls._segmenter_of(Published.fetch(options.pretrained, options.revision, cls.family), options)
        segmenter = cls._segmenter_of(Published.load(saved), options)
        segmenter.pipeline = Pipeline.load(saved)
        return segmenter

    @classmethod
    def _segmenter_of(cls, published: Published, options: PretrainedOptions) -> WholeTextSegmenter:
        shape = cls.shape_of(published)
        prompt = str(published.config.get(PROMPT_KEY, cls.default_prompt)) if options.prompt is None else options.prompt
        return WholeTextSegmenter(published, shape.rows, shape.controls, shape.positions, prompt, options.keep_capitals)

    @classmethod
    def without_weights(cls, published: Published, prompt: str | None) -> "PretrainedModel":
        options = PretrainedOptions(pretrained=published.origin.name, prompt=prompt)
        return cls(options, cast(Vocabulary, cls._segmenter_of(published, options).own_vocabulary))

    @classmethod
    def as_published(cls, published: Published, prompt: str | None) -> "PretrainedModel":
        """The model with its published weights, untrained by sumtk."""
        model = cls.without_weights(published, prompt)
        model.import_weights()
        return model

    def __init__(self, options: PretrainedOptions, vocabulary: Vocabulary) -> None:
        self.text = cast(WholeTextSegmenter, vocabulary.segmenter)
        self.published = self.text.published
        self.shape = self.shape_of(self.published)
        used = dataclasses.replace(options, revision=self.published.origin.revision, prompt=self.text.prompt)
        super().__init__(used, vocabulary)

        def table() -> nn.Embedding:
            return nn.Embedding.from_pretrained(torch.zeros(len(vocabulary), self.shape.width), freeze=False)

        self.embedding = table()
        output_layer = table() if self.published.origin.own_output_layer else self.embedding
        self.head = SoftmaxHead(len(vocabulary), self.shape.width, tied=output_layer)
        del self.head.bias  # neither family trains one
        self.head.register_buffer("bias", torch.tensor([_NEVER if row == NO_ROW else 0.0 for row in self._rows]))
        prefix = [self.text.pieces.ids[row] for row in self.shape.controls.decoder_prefix]
        self.register_buffer("prefix", torch.tensor([prefix]), persistent=False)

    @property
    def _rows(self) -> list[int]:
        return self.text.pieces.rows

    def after_prefix(self, tokens: Tensor) -> Tensor:
        """The first `tokens` of a target, with the published model's own start in place of BOS."""
        return torch.cat([self.get_buffer("prefix").expand(len(tokens), -1), tokens[:, 1:]], dim=1)

    def dropout_now(self, published: float) -> float:
        if not self.training:
            return 0.0
        return published if self.options.dropout is None else self.options.dropout

    def run_layer(self, layer: Callable[..., Any], *inputs: Any) -> Any:
        if self.options.gradient_checkpointing and torch.is_grad_enabled():
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)

    def published_search(self) -> dict[str, Any]:
        """The defaults of generate for the model as published."""
        return generation.published_search(self.text, self.shape.source_len)

    def prepare(self, corpus: Corpus) -> None:
        self.import_weights()
        origin = self.published.origin
        at = f" at the revision {origin.revision}" if origin.revision else ""
        logging.getLogger("sumtk").info("Starting from %s%s, with the prompt %r.", origin.name, at, self.text.prompt)

    def _tables(self) -> dict[str, Tensor]:
        """The weights that have a row for each id, by their published names."""
        tables = {EMBEDDINGS: self.embedding.weight}
        if self.published.origin.own_output_layer:
            tables[OUTPUT_LAYER] = self.head.get_parameter("weight")
        return tables

    def _other_weights(self) -> dict[str, Tensor]:
        found: dict[str, Tensor] = {}
        for ours, theirs in self.published_names().items():
            for kind, weight in _without_adapters(self.get_submodule(ours)):
                found[f"{theirs}.{kind}"] = weight
        return found

    @torch.no_grad()
    def import_weights(self, on_demand: bool = False) -> None:
        """`on_demand`, a linear layer's weight is read from its file whenever it is used."""
        weights = read_weights(self.published.weight_files)

        def published(name: str, *shape: int) -> Tensor:
            weight = weights.get(name)
            if weight is None or weight.shape != shape:
                raise SumtkError(
                    f"The weights of '{self.published.origin.name}' lack {name} of the shape {shape}, which its "
                    "config.json calls for. Name another model."
                )
            if not weight.float().sum().isfinite():
                raise SumtkError(f"{name} of '{self.published.origin.name}' is not finite. Name another model.")
            return weight

        for ours, theirs in self.published_names().items():
            layer = self.get_submodule(ours)
            for kind, weight in _without_adapters(layer):
                read = partial(published, f"{theirs}.{kind}", *weight.shape)
                if on_demand and kind == "weight" and isinstance(layer, AdaptableLinear):
                    register_parametrization(layer, kind, _OnDemand(read), unsafe=True)
                else:
                    weight.copy_(read())
        rows = torch.tensor(self._rows)
        exists = rows != NO_ROW
        for name, table in self._tables().items():
            stored = published(name, self.shape.rows, self.shape.width).to(table)
            torch.index_select(stored, 0, rows.clamp(min=0).to(table.device), out=table)
            table[~exists] = 0
        if OUTPUT_BIAS in weights:
            bias = self.head.get_buffer("bias")
            bias[exists] = published(OUTPUT_BIAS, 1, self.shape.rows)[0, rows[exists]].to(bias.dtype)

    def export_weights(self) -> dict[str, Tensor]:
        """By the published names and in the published order of rows. Adapters are merged, for good."""
        for module in self.modules():
            if isinstance(module, AdaptableLinear):
                module.merge_adapter()
        ids = torch.tensor([self.text.pieces.ids[row] for row in range(self.shape.rows)])
        weights = self._other_weights() | {name: table[ids] for name, table in self._tables().items()}
        weights[OUTPUT_BIAS] = self.head.get_buffer("bias")[ids][None]
        return {name: weight.detach().contiguous() for name, weight in weights.items()}
