"""Tiny models and synthetic data for the tests."""

import atexit
import random
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

import pytest
import torch
from published import tiny_published

from sumtk.core.options import build, fields
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.example import Example
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.columns import Columns
from sumtk.text.sentences import number_sentences

WORDS = [*"abcdefgh", "."]
TINY = {"embed_dim": 12, "hidden_dim": 16, "layers": 2, "heads": 2, "ffn_dim": 16, "dropout": 0.0, "embed_std": 0.5}
TAGS = {"pos": ["N", "V"], "ner": ["O"]}
# Settings that take another path through an architecture's code.
_MORE = {
    "abs": [{"encoder": "bow"}, {"encoder": "conv"}],
    "ras": [{"cell": "lstm"}],
    "feats2s": [{"hierarchical": True}, {"hierarchical": True, "copy": True, "attention": "coverage"}],
    "s2s": [{"bottleneck": True, "attention": "dot"}, {"tie_embeddings": False, "attention": "bilinear"}],
    "cross_s2s": [{"bottleneck": False, "layers": 1}],
    "transformer": [{"source_convolution": True, "copy": True}],
    "bert_abs": [{"source_convolution": True, "decoder_init": "transformer"}],
    "t5": [{"lora_rank": 16, "gradient_checkpointing": True}],
    "bart": [{"lora_rank": 16, "prompt": "a: {text} b"}],
}


def variants():
    """Every architecture that summarizes: as it comes, with copying switched, with coverage, and as in `_MORE`."""
    for name, architecture in ARCHITECTURES.all().items():
        if not architecture.reads_source:
            continue
        known = fields(architecture.Options)
        changes = [{}, *_MORE.get(name, [])]
        if "copy" in known:
            changes.append({"copy": not known["copy"].default})
        if "attention" in known:
            changes.append({"copy": True, "attention": "coverage"})
        for change in changes:
            yield pytest.param(name, change, id="-".join([name, *(f"{k}={v}" for k, v in change.items())]))


@cache
def tiny_bert():
    """The folder of an untrained two-layer BERT that spells with letters."""
    transformers = pytest.importorskip("transformers")
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,-'", *letters, *(f"##{each}" for each in letters)]
    transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(pieces), hidden_size=12, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16,
        max_position_embeddings=24, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, initializer_range=0.2,
    )  # fmt: skip
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def tiny_values(arch):
    known = fields(ARCHITECTURES[arch].Options)
    values = dict(TINY)
    if "pretrained" in known:
        values["pretrained"] = tiny_bert() if arch == "bert_abs" else tiny_published(arch)
    return {name: value for name, value in values.items() if name in known}


def tiny_flags(arch):
    values = {name: value for name, value in tiny_values(arch).items() if (arch, name) != ("abs", "layers")}
    return [
        "--arch",
        arch,
        *(part for name, value in values.items() for part in ("--" + name.replace("_", "-"), value)),
    ]


def tiny_model(arch, words=WORDS, seed=0, stir=0.2, **changes):
    """In float64 and evaluation mode. `stir` adds noise to the weights, so that none is too small to matter."""
    architecture = ARCHITECTURES[arch]
    options = build(architecture.Options, tiny_values(arch) | changes)
    vocabulary = Vocabulary(words, tags=TAGS).for_model(1000, architecture.segmenter(options, None))
    torch.manual_seed(seed)
    model = architecture(options, vocabulary).double().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += stir * torch.randn_like(parameter)
    return model


def example(source, target=""):
    words, sentences = number_sentences(source.split())
    return Example(words, sentences, target.split(), {"pos": ["N"] * len(words), "ner": ["O"] * len(words)})


# x, y and z are outside the vocabulary.
EXAMPLES = [example("a b x c . d x e y .", "b x d a y"), example("c", "c h"), example("e z e . a f", "z e g f")]


def batch_of(model, examples=EXAMPLES):
    return model.batcher()(examples).to(next(model.parameters()).device)


def target_scores(model, examples=EXAMPLES, memory=None):
    """The log-probability of every real target token, in order."""
    batch = batch_of(model, examples)
    memory = memory or model.encode(batch)
    output = model.decode(batch.inputs, memory, model.start(memory))[0]
    return model.head.score(output, memory, batch.targets, batch.real).target


@torch.no_grad()
def distributions(model, output, memory):
    """[N, T, V or V + S]."""
    columns = Columns.whole(model.head.size, memory.ids, model.head.copies)
    log_probs = model.head.log_probs(output, columns, model.head.bind(memory, columns))
    return log_probs.view(*output.hidden.shape[:2], -1)


def write_pairs(prefix, count, seed, words=30):
    """Synthetic pairs of uneven length whose summary is the source's first few words."""
    chance = random.Random(seed)
    names = ["".join(random.Random(number).choices(string.ascii_lowercase, k=2)) for number in range(words)]
    sources = [chance.choices(names, k=chance.randint(4, 12)) for _ in range(count)]
    prefix.parent.mkdir(parents=True, exist_ok=True)
    prefix.with_suffix(".src").write_text("".join(" ".join(each) + " .\n" for each in sources))
    prefix.with_suffix(".tgt").write_text("".join(" ".join(each[: len(each) // 3 + 1]) + "\n" for each in sources))


def _delimited(number, content):
    """A field of a protocol buffer, of under 16,384 bytes."""
    size = len(content)
    return bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + content


def tf_example(**features):
    """A record of See et al.'s files."""
    entries = (
        _delimited(1, _delimited(1, name.encode()) + _delimited(2, _delimited(1, _delimited(1, text))))
        for name, text in features.items()
    )
    example = _delimited(1, b"".join(entries))
    return len(example).to_bytes(8, "little") + example


def write_chunk(path, pairs):
    records = (tf_example(abstract=abstract.encode(), article=article.encode()) for article, abstract in pairs)
    Path(path).write_bytes(b"".join(records))
