"""What a model hands to the head, the criteria and the search."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from torch import Tensor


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
