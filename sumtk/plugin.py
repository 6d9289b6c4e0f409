"""The names that plug-ins and outside models may rely on. docs/extending.md describes them."""

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES, ATTENTION, CRITERIA
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK, Vocabulary
from sumtk.engines.pytorch.searching import search
from sumtk.models.attention.base import Attention
from sumtk.models.base import AttentionOptions, CopyOptions, Memory, Model, ModelOptions, Output
from sumtk.models.heads import PointerHead, make_head
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.pointer import PointerCore
from sumtk.models.layers.recurrent import GRU, LSTM, Encoder
from sumtk.models.nest import unroll
from sumtk.models.search_options import SearchOptions
from sumtk.training.criteria.base import Criterion, Step, Term

__all__ = [
    "ARCHITECTURES", "ATTENTION", "BOS", "CRITERIA", "EOS", "FIRST_WORD", "GRU", "LSTM", "PAD", "UNK",
    "Attention", "AttentionOptions", "Batch", "CopyOptions", "Criterion", "Embedding", "Encoder", "Memory", "Model",
    "ModelOptions", "Output", "PointerCore", "PointerHead", "SearchOptions", "Step", "Term", "Vocabulary",
    "make_head", "option", "search", "unroll",
]  # fmt: skip
