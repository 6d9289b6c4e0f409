"""The base of every architecture: the options that they share, and what each hands to the head and the search."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ATTENTION
from sumtk.data.batch import Batch, Batcher
from sumtk.data.corpus import Corpus
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import Attention

if TYPE_CHECKING:
    from sumtk.models.heads import Head


@dataclass(frozen=True)
class ArchitectureOptions:
    def criteria(self) -> dict[str, float]:
        """The architecture's own loss terms, with their weights."""
        return {"nll": 1.0}


@dataclass(frozen=True)
class ModelOptions(ArchitectureOptions):
    embed_dim: int = option(512, "Width of the word embeddings.", min=1)
    hidden_dim: int = option(512, "Width of the hidden states.", min=2)
    dropout: float = option(0.0, "Dropout probability.", min=0, max=0.99)


@dataclass(frozen=True)
class CopyOptions(ModelOptions):
    copy: bool = option(False, "Let the model copy source words, unknown ones too, through its attention.")


@dataclass(frozen=True)
class AttentionOptions(CopyOptions):
    attention: str = option("additive", "Attention mechanism; see sumtk list.")

    def criteria(self) -> dict[str, float]:
        return super().criteria() | ATTENTION[self.attention].criteria

    def make_attention(self, query_dim: int, memory_dim: int, dim: int) -> Attention:
        return ATTENTION[self.attention](query_dim, memory_dim, dim)


@dataclass(frozen=True)
class QueryOptions(AttentionOptions):
    query: Literal["previous", "current"] | None = option(
        None,
        "The decoder state that queries attention: previous, as in the paper, or current, the default with --copy.",
    )

    @property
    def current_query(self) -> bool:
        return self.query == "current" if self.query else self.copy


class Memory(NamedTuple):
    """The encoded sources. Every tensor has B rows, is read-only, and is never repeated for a beam."""

    ids: Tensor  # [B, S] extended ids
    mask: Tensor  # [B, S], true where the decoder may look
    keys: Any  # the model's own nest: what each step reads
    initial: Any = None  # the model's own nest: what `start` reads


class Output(NamedTuple):
    hidden: Tensor  # [N, T, width]: what the head reads. Never logits
    attention: Tensor | None = None  # [N, T, S] in float32: what copying and UNK replacement go by
    gate_input: Tensor | None = None  # [N, T, width]: what the copy gate reads, if not `hidden`
    facts: Mapping[str, Tensor] = MappingProxyType({})  # [N, T, ...] each, for criteria
    layers: tuple[Tensor, ...] = ()  # the attention of every layer, from the bottom, if there are several


class Group(NamedTuple):
    """Parameters that train at `lr_scale` times the run's rate, and with their own warm-up if one is given."""

    parameters: list[nn.Parameter]
    lr_scale: float = 1.0
    warmup_updates: int | None = None


class Model(nn.Module):
    """An architecture sets `head` and writes `encode`, `start` and `decode`.

    The law: cutting the target anywhere and carrying the state over gives the same output as the whole target.
    """

    Options: ClassVar[type[ArchitectureOptions]] = ModelOptions
    training_defaults: ClassVar[Mapping[str, Any]] = {}  # by the names of train's options
    search_defaults: ClassVar[Mapping[str, Any]] = {}  # by the names of generate's options
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # where this architecture departs from a preset
    reads_tags: ClassVar[bool] = False  # whether generate should look for the input's tag files
    reads_source: ClassVar[bool] = True  # False for a language model, which guides a search and cannot lead one
    reads_text_as_written: ClassVar[bool] = False  # True if it was pretrained on text with its case and digits
    overflows_in_fp16: ClassVar[bool] = False
    numbers_per_token = 0  # of a large Transformer: the keys and values that a search keeps, in all its layers
    head: "Head"

    def __init__(self, options: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.options = options
        self.vocabulary = vocabulary

    def encode(self, batch: Batch) -> Memory:
        raise NotImplementedError

    def start(self, memory: Memory) -> Any:
        """The decoder's first state: any nest whose tensors have B rows. Search expands and reorders it."""
        return memory.initial

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        """Read extended ids [N, T], for any T >= 1."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> tuple[Output, Memory]:
        memory = self.encode(batch)
        return self.decode(batch.inputs, memory, self.start(memory))[0], memory

    def batcher(self, shortlist: int = 0) -> Batcher:
        return Batcher(self.vocabulary, self.head.copies, self.head.generates, shortlist)

    @classmethod
    def segmenter(cls, options: Any, saved: Path | None) -> Segmenter:
        """How this architecture cuts words into units. `saved` is the folder of the model being loaded, if any."""
        return Segmenter()

    @classmethod
    def dependent_defaults(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults of train's options that depend on the `chosen` ones, as an adapter's learning rate does."""
        return {}

    def prepare(self, corpus: Corpus) -> None:
        """Called once before training from scratch: the place for corpus statistics and pretrained weights."""
        self.head.start_from_frequencies(self.vocabulary, len(corpus.splits["train"]))

    def parameter_groups(self) -> list[Group]:
        return [Group(list(self.parameters()))]

    def constrain(self, end_of_epoch: bool) -> None:
        """Called without gradients after each update, to bring weights back within bounds."""
