"""Tiny untrained T5 and BART models in the hub's layout, with tokenizers of the real ones' design."""

import atexit
import json
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

import pytest
import torch

from sumtk import Summarizer
from sumtk.data.example import Example

_NUMBERS = ["12", "35", "350", "1,", "20", "29", "0.", "-19"]
_FOR_AMOUNTS = ["$", "£", "€", "%", "+", "(", ")", "5%", "▁$1", "▁million", "illion", "▁two", "▁UN"]


def _t5_tokenizer(tokenizers, more):
    """Like the real one, it cannot spell < or Ł, and has its control tokens among its ordinary pieces."""
    letters = string.ascii_letters + string.digits + ".,:/->'"
    pieces = ["▁", *letters, *(f"▁{each}" for each in string.ascii_lowercase + "12"), "▁the", *_NUMBERS, *more]
    controls = ["<pad>", "</s>", "<unk>"]
    scored = [*((each, 0.0) for each in controls), *((each, -5.0) for each in pieces), ("<extra_id_0>", 0.0)]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram(scored, unk_id=2))
    tokenizer.normalizer = tokenizers.normalizers.NFKC()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer.add_special_tokens([*controls, "<extra_id_0>"])
    return tokenizer


def _bart_tokenizer(tokenizers, rich):
    merges = [*(("Ġ", each) for each in string.ascii_lowercase + "12"), ("1", "2"), ("3", "5"), ("35", "0"), ("2", "0")]
    if rich:  # its £ is one piece, and its € three bytes
        merges += [("Â", "£"), ("Ġt", "w"), ("Ġtw", "o"), ("%", "."), ("i", "l"), ("Ġm", "il")]
    controls = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [*controls, *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges), "<mask>"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({piece: at for at, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.add_special_tokens([*controls, "<mask>"])
    return tokenizer


@cache
def tiny_published(kind):
    """The folder of a `t5` (Flan's design), `original_t5`, `bart`, or `unforced_bart` (with no forced first token).

    A `rich_t5` or `rich_bart` has more pieces for amounts.
    """
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    transformers.logging.disable_progress_bar()
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        if kind.endswith("t5"):
            tokenizer = _t5_tokenizer(tokenizers, _FOR_AMOUNTS if kind == "rich_t5" else [])
            config = transformers.T5Config(
                vocab_size=tokenizer.get_vocab_size() + 3, d_model=16, d_kv=4, d_ff=20, num_heads=3, num_layers=3,
                num_decoder_layers=2, relative_attention_num_buckets=8, relative_attention_max_distance=12,
                feed_forward_proj="gated-gelu" if kind == "t5" else "relu", tie_word_embeddings=kind != "t5",
                decoder_start_token_id=0,
            )  # fmt: skip
            model = transformers.T5ForConditionalGeneration(config)
            if kind == "t5":
                model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 4)
        else:
            tokenizer = _bart_tokenizer(tokenizers, kind == "rich_bart")
            config = transformers.BartConfig(
                vocab_size=tokenizer.get_vocab_size(), d_model=16, encoder_layers=1, decoder_layers=2,
                encoder_attention_heads=2, decoder_attention_heads=4, encoder_ffn_dim=20, decoder_ffn_dim=12,
                max_position_embeddings=120, init_std=0.2, scale_embedding=kind != "bart",
            )  # fmt: skip
            model = transformers.BartForConditionalGeneration(config)
            model.final_logits_bias.normal_(std=0.1)
            model.generation_config.forced_bos_token_id = 0 if kind == "bart" else None
        for parameter in model.parameters():  # norms start at 1 and biases at 0, which would hide a mix-up
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def edited_copy(source, destination, file, **changes):
    """A copy of a model's folder, with keys of one of its JSON files changed."""
    path = Path(shutil.copytree(source, destination)) / file
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))
    return destination


@cache
def loaded(family):
    return Summarizer.from_pretrained(tiny_published(f"rich_{family}"), "Title: {text} End")


def pair(family, source, target=""):
    encoded = (loaded(family).backend.pipeline.encode(text) for text in (source, target))
    source, target = encoded
    return Example(source.tokens, source.sentences, target.tokens)


def spelt(family, arrays, ids):
    return loaded(family).backend.pipeline.plain(arrays.words(0, ids)[0])
