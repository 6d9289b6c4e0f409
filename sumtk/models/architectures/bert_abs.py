"""Liu and Lapata 2019, "Text Summarization with Pretrained Encoders": BertSumAbs, in the form of the authors' code.

Sources are cut to the encoder's positions. Models of format 1 cut by words, and let the positions past the table share
its last vector. Departures: the decoder's vocabulary is the pieces that occur in the corpus; it does not attend to
[CLS] and [SEP]; trigram blocking and output lengths count pieces; the feed-forward blocks use ReLU. With --copy, the
mean of the last layer's heads does the copying. --source-convolution and --decoder-init transformer are not in the
paper, and only --preset small turns them on.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, cast

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.corpus import Corpus
from sumtk.data.vocabulary import FIRST_WORD, Vocabulary
from sumtk.models.base import CopyOptions, Group, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.initialise import initialise_matrices
from sumtk.models.layers.transformer import Shape, SourceConvolution, TransformerDecoder
from sumtk.models.pretrained.word_pieces import WordPieceSegmenter


@dataclass(frozen=True)
class BertAbsOptions(CopyOptions):
    embed_dim: int = option(
        768, "Width of the decoder's embeddings. At the encoder's width they start as a copy.", min=1
    )
    hidden_dim: int = 768
    dropout: float = 0.2
    pretrained: str = option(
        "google-bert/bert-base-uncased", "The encoder: a name on the Hugging Face hub, or a folder.", from_scratch=True
    )
    layers: int = option(6, "Layers in the decoder.", min=1)
    heads: int = option(8, "Attention heads.", min=1)
    ffn_dim: int | None = option(2048, "Width of the feed-forward blocks.", min=1)
    encoder_lr_scale: float = option(0.00707, "The encoder's peak rate, as a share of --lr; 0 freezes it.", min=0)
    encoder_warmup_updates: int = option(20_000, "The encoder's own warm-up.", min=0)
    source_convolution: bool = option(
        False, "Mix each source position with its two neighbours, which teaches copying sooner.", from_scratch=True
    )
    decoder_init: Literal["bert", "transformer"] = option(
        "bert",
        "The decoder's first weights: with BERT's standard deviation of 0.02, or as in --arch transformer.",
        from_scratch=True,
    )


@ARCHITECTURES.register("bert_abs")
class BertAbs(Model):
    """A pretrained encoder and a fresh Transformer decoder, each with its own schedule (Liu and Lapata 2019)."""

    Options = BertAbsOptions
    training_defaults = {
        "lr": 2e-3,  # 0.2 * 10000^-0.5; the encoder's is 0.002 * 20000^-0.5
        "lr_scheduler": "inverse_sqrt",
        "warmup_updates": 10_000,
        "clip_norm": 0,
        "label_smoothing": 0.1,
        "update_freq": 5,
        "max_update": 200_000,
        "max_source_len": 512,
    }
    search_defaults = {"beam": 5, "lenpen": 0.95, "lenpen_offset": 5, "no_repeat_ngram_size": 3}
    presets = {
        "small": {
            "pretrained": "sentence-transformers/all-MiniLM-L6-v2",
            "layers": 2,
            "heads": 4,
            "ffn_dim": 256,
            "dropout": 0.1,
            "source_convolution": True,
            "decoder_init": "transformer",
            "update_freq": 1,
            "lr": 2e-3,
            "encoder_lr_scale": 0.1,
            "encoder_warmup_updates": 100,
            "max_update": None,
        }
    }

    @classmethod
    def segmenter(cls, options: BertAbsOptions, saved: Path | None) -> WordPieceSegmenter:
        return WordPieceSegmenter(options.pretrained, saved)

    def __init__(self, options: BertAbsOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.pieces = cast(WordPieceSegmenter, vocabulary.segmenter)
        self.bert = self.pieces.bert
        self.encoder = self.bert.make_encoder()
        self.encoder.requires_grad_(options.encoder_lr_scale > 0)
        self.embedding = Embedding(len(vocabulary), options.embed_dim, scaled=True)
        shape = Shape(options.hidden_dim, options.heads, options.ffn_dim or 4 * options.hidden_dim, options.dropout)
        encoder_width = self.bert.settings.hidden_size
        self.decoder = TransformerDecoder(shape, options.layers, options.embed_dim, encoder_width)
        if options.decoder_init == "bert":
            initialise_matrices(self.decoder, lambda weight: nn.init.normal_(weight, std=0.02))
        else:
            self.decoder.start_quiet()
        self.convolution = SourceConvolution(encoder_width) if options.source_convolution else None
        self.head = make_head(len(vocabulary), options.embed_dim, options.copy, tied=self.embedding)

    def train(self, mode: bool = True) -> Self:
        """A frozen encoder has no dropout, as in the authors' code."""
        super().train(mode)
        if self.options.encoder_lr_scale == 0:
            self.encoder.eval()
        return self

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        self.bert.load_weights(self.encoder)
        table = self.encoder.get_input_embeddings().weight[list(map(self.pieces.pretrained_id, self.vocabulary.words))]
        if table.size(1) == self.options.embed_dim:
            self.embedding.weight[FIRST_WORD:] = table

    def parameter_groups(self) -> list[Group]:
        fresh = [parameter for name, parameter in self.named_parameters() if not name.startswith("encoder.")]
        options = self.options
        return [
            Group(fresh),
            Group(list(self.encoder.parameters()), options.encoder_lr_scale, options.encoder_warmup_updates),
        ]

    def encode(self, batch: Batch) -> Memory:
        """Wraps each sentence in [CLS] and [SEP], with alternating segment ids, and reads the pieces' states back."""
        config = self.bert.settings
        sentence = batch.features["sentence"]
        length = int((batch.lengths + 2 * batch.sentence_counts).max())
        at = torch.arange(sentence.size(1), device=sentence.device) + 2 * sentence + 1
        ids, segments, real = (sentence.new_zeros(len(batch), length + 1) for _ in range(3))
        # Every piece writes a mark on either side, and then the pieces overwrite all but those at sentence ends.
        for shift, value in (
            (-1, self.bert.ids[self.bert.tokens["cls_token"]]),
            (1, self.bert.ids[self.bert.tokens["sep_token"]]),
            (0, batch.features["pretrained"]),
        ):
            places = (at + shift).masked_fill(~batch.mask, length)
            ids.scatter_(1, places, value)
            segments.scatter_(1, places, sentence % config.type_vocab_size)
            real.scatter_(1, places, 1)
        positions = torch.arange(length, device=at.device).clamp(max=config.max_position_embeddings - 1)[None]
        allowed = real[:, None, None, :length].bool()
        states = self.encoder(ids[:, :length], allowed, segments[:, :length], positions).last_hidden_state
        states = states.gather(1, at.clamp(max=length - 1)[..., None].expand(-1, -1, states.size(2)))
        if self.convolution:
            states = self.convolution(states, batch.mask)
        return Memory(batch.source, batch.mask, self.decoder.project(states))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        hidden, attention, state = self.decoder(self.embedding(tokens), memory.keys, memory.mask, state)
        return Output(hidden, attention), state
