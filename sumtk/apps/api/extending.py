"""The names of `sumtk.plugin` that need torch."""

# ruff: noqa: F401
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
