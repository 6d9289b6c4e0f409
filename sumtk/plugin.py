"""The names that plug-ins and outside models may rely on. docs/extending.md describes them."""

from sumtk.criteria.base import Criterion, Step, Term
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK, Vocabulary
from sumtk.layers.embedding import Embedding
from sumtk.layers.pointer import PointerCore
from sumtk.layers.recurrent import GRU, LSTM, Encoder
from sumtk.model.attention import Attention
from sumtk.model.base import AttentionOptions, CopyOptions, Model, ModelOptions
from sumtk.model.contract import Memory, Output
from sumtk.model.heads import PointerHead, make_head
from sumtk.model.nest import unroll
from sumtk.options import option
from sumtk.registry import ARCHITECTURES, ATTENTION, CRITERIA
from sumtk.search.options import SearchOptions
from sumtk.search.run import search

__all__ = [
    "ARCHITECTURES", "ATTENTION", "BOS", "CRITERIA", "EOS", "FIRST_WORD", "GRU", "LSTM", "PAD", "UNK",
    "Attention", "AttentionOptions", "Batch", "CopyOptions", "Criterion", "Embedding", "Encoder", "Memory", "Model",
    "ModelOptions", "Output", "PointerCore", "PointerHead", "SearchOptions", "Step", "Term", "Vocabulary",
    "make_head", "option", "search", "unroll",
]  # fmt: skip
