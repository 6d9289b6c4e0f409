"""The files of a pretrained BERT encoder. transformers never sees the folder, so nothing in it can steer it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import tokenizers
from torch import nn

from sumtk.core.errors import SumtkError
from sumtk.core.hub import CONFIG, TOKENIZER, TOKENIZER_CONFIG, Location, checked, locate
from sumtk.core.hub_cache import FETCH_AGAIN
from sumtk.core.options import option
from sumtk.models.pretrained.weights import read_weights

_WORD_PIECES, _SPECIAL_TOKENS = "vocab.txt", "special_tokens_map.json"
_USUAL_TOKENS = {"cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]"}


@dataclass(frozen=True)
class BertSettings:
    """The only keys of config.json that are followed, with the values that stand for those left out."""

    vocab_size: int = option(30522, "", min=4, max=10_000_000)
    hidden_size: int = option(768, "", min=1, max=100_000)
    num_hidden_layers: int = option(12, "", min=1, max=1000)
    num_attention_heads: int = option(12, "", min=1, max=1000)
    intermediate_size: int = option(3072, "", min=1, max=1_000_000)
    hidden_act: Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish"] = "gelu"
    hidden_dropout_prob: float = option(0.1, "", min=0, max=0.99)
    attention_probs_dropout_prob: float = option(0.1, "", min=0, max=0.99)
    max_position_embeddings: int = option(512, "", min=4, max=1_000_000)
    type_vocab_size: int = option(2, "", min=1, max=1000)
    layer_norm_eps: float = 1e-12
    pad_token_id: int = option(0, "", min=0)


@dataclass(frozen=True)
class _WordPieceSettings:
    """Of tokenizer_config.json, for a model that has a vocab.txt and no tokenizer.json."""

    tokenizer_class: Literal["BertTokenizer", "BertTokenizerFast"] = "BertTokenizer"
    do_lower_case: bool = True
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True


class Bert:
    def __init__(self, location: Location) -> None:
        self._location = location
        config = location.json(CONFIG)
        if (family := config.get("model_type")) != "bert":
            raise SumtkError(f"bert_abs needs an encoder of BERT's design, and {location.name} is a {family}.")
        self.settings = checked(BertSettings, config, f"The {CONFIG} of '{location.name}'")

        described = location.json(_SPECIAL_TOKENS, optional=True) | location.json(TOKENIZER_CONFIG, optional=True)
        self.tokenizer = self._read_tokenizer(described)
        self.ids: dict[str, int] = self.tokenizer.get_vocab()
        self.tokens = {role: _spelling(described.get(role), usual) for role, usual in _USUAL_TOKENS.items()}
        if missing := [token for token in self.tokens.values() if token not in self.ids]:
            raise SumtkError(f"The tokenizer of '{location.name}' has no {missing[0]}, which bert_abs needs.")
        if max(self.ids.values()) >= self.settings.vocab_size or self.settings.pad_token_id >= self.settings.vocab_size:
            raise SumtkError(f"The tokenizer of '{location.name}' has more pieces than its encoder has embeddings.")

    @classmethod
    def fetch(cls, name: str) -> "Bert":
        return cls(locate(name, None, [CONFIG, TOKENIZER, TOKENIZER_CONFIG, _WORD_PIECES, _SPECIAL_TOKENS]))

    def _read_tokenizer(self, described: dict[str, Any]) -> Any:
        folder = self._location.folder
        name = self._location.name
        word_piece = None
        if not (folder / TOKENIZER).is_file():
            if not (folder / _WORD_PIECES).is_file():
                raise self._location.lacks(
                    f"tokenizer: no {TOKENIZER} or {_WORD_PIECES}", "Add that of its base model."
                )
            word_piece = checked(_WordPieceSettings, described, f"The {TOKENIZER_CONFIG} of '{name}'")
        try:
            if word_piece is None:
                tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
            else:
                built = tokenizers.BertWordPieceTokenizer(
                    tokenizers.models.WordPiece.read_file(str(folder / _WORD_PIECES)),
                    lowercase=word_piece.do_lower_case,
                    strip_accents=word_piece.strip_accents,
                    handle_chinese_chars=word_piece.tokenize_chinese_chars,
                )
                tokenizer = tokenizers.Tokenizer.from_str(built.to_str())
        except Exception as error:  # the library raises no narrower class
            raise SumtkError(f"The tokenizer of '{name}' is damaged ({error}). {FETCH_AGAIN}") from error
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # a literal [SEP] is text
        return tokenizer

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / CONFIG).write_text(json.dumps({"model_type": "bert", **asdict(self.settings)}), encoding="utf-8")
        (folder / TOKENIZER_CONFIG).write_text(json.dumps(self.tokens), encoding="utf-8")
        (folder / TOKENIZER).write_text(self.tokenizer.to_str(), encoding="utf-8")

    def make_encoder(self) -> Any:
        """Untrained. The attention is named here because the `eager` kind would misread a boolean padding mask."""
        import transformers  # slow to import, and every architecture's module is imported for its flags

        config = transformers.BertConfig(**asdict(self.settings), attn_implementation="sdpa")
        try:
            return transformers.BertModel(config, add_pooling_layer=False).float()
        except ValueError as error:
            raise SumtkError(f"The {CONFIG} of '{self._location.name}' is wrong: {error}") from error

    def load_weights(self, encoder: nn.Module) -> None:
        published = read_weights(self._location.weight_files())
        weights = {_present_name(name): weight for name, weight in published.items()}
        wanted = encoder.state_dict()
        for name, own in wanted.items():
            if name not in weights or weights[name].shape != own.shape or not weights[name].isfinite().all():
                raise SumtkError(
                    f"The weights of '{self._location.name}' lack a finite {name} of the shape {tuple(own.shape)}, "
                    "which its config.json calls for. Name another model."
                )
        encoder.load_state_dict({name: weights[name] for name in wanted})


def _spelling(described: Any, usual: str) -> str:
    if isinstance(described, dict):
        described = described.get("content")
    return described if isinstance(described, str) else usual


def _present_name(name: str) -> str:
    """Checkpoints of whole BERT models have a prefix, and old ones other names for a norm's weights."""
    name = name.removeprefix("bert.")
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
