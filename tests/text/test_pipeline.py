import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk.core.errors import SumtkError
from sumtk.text.bpe import learn_codes
from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline

CODES = learn_codes(Counter({"lower": 5, "low": 5, "newest": 5, "a@@": 9, "x<unk>": 9, "y<unk>": 9, "x<t>": 9}), 40)
PIPELINES = [
    Pipeline(),
    Pipeline(tokenizer="ptb", codes=CODES),
    Pipeline(tokenizer="char"),
    Pipeline(tokenizer="none", codes=CODES),
    Pipeline(language="fr", lowercase=False, mask_digits=False, split_sentences=True),
]
AWKWARD = [*" \n\r\u2028\x85#@.\"'▁İ中7٣\u0301\ud800", "<t>", "</t>", "<T>", "<unk>", "UNK", "@@", "n't", "DOTMULTI"]
TEXTS = st.lists(st.one_of(st.text(max_size=4), st.sampled_from(AWKWARD)), max_size=20).map("".join)


@pytest.mark.parametrize(
    ("tokenizer", "text", "tokens"),
    [
        ("moses", "Japan’s AT&T rose 1,250.5% (C#).", "japan 's at & t rose #,###.# % ( c &num; ) ."),
        ("moses", "<t> <s> <IBM> UNK <unk> DOTMULTI", "< t > < s > < ibm > <unk> <unk> dotmulti"),
        ("moses", "\ufeffCafe\u0301 o\u200bpens", "café opens"),
        ("ptb", 'AT&T "can\'t" (yet)—at 10:30.', "at&t `` ca n't '' -lrb- yet -rrb- -- at ##:## ."),
        ("char", "涨 51.45元，Go on#", "涨 ##.## 元 ， g o ▁ o n &num;"),
        ("none", "UNK <unk> <s> <pad> <T> #.# 2.5\xa0Up", "<unk> <unk> <s> <pad> <T> #.# #.# up"),
    ],
)
def test_tokens(tokenizer, text, tokens):
    assert Pipeline(tokenizer=tokenizer).encode(text).tokens == tokens.split()


def test_sentences_come_from_lists_marks_stops_or_the_splitter():
    assert Pipeline().encode(["Rain. Hail", "", "Sun"]).sentences == [0, 0, 0, 1]
    assert Pipeline(tokenizer="none").encode("<t> a . b </t> <t> c </t>").sentences == [0, 0, 0, 1]
    assert Pipeline(tokenizer="none").encode("a . b").sentences == [0, 0, 1]
    assert Pipeline(split_sentences=True).encode("Top news\nIt rained. We left").sentences == [0, 0, 1, 1, 1, 2, 2]


def test_bpe_pieces_keep_their_surface_and_tags_and_numbers_stay_whole():
    source = Pipeline(codes=CODES, tags="files").encode("LowZ, 25-year", {"pos": ["NNP", "JJ"]})
    assert source.tokens[-3:] == ["z", ",", "##-year"]
    assert "".join(source.surface) == "LowZ,25-year"
    assert source.tags == {"pos": ["NNP"] * (len(source.tokens) - 1) + ["JJ"]}
    assert source.cut(1).tags == {"pos": ["NNP"]}


@pytest.mark.parametrize("text", ["a@@ b", "@@ @@@", "x<unk> z<unk> z<t>", "w" * 250])
def test_bpe_is_undone_exactly_and_makes_no_special_token(text):
    pipeline = Pipeline(tokenizer="none", codes=CODES)
    tokens = pipeline.encode(text).tokens
    assert pipeline.plain(tokens) == text
    assert not {"<unk>", "<t>"} & set(tokens)


def test_tags_must_match_the_words():
    pipeline = Pipeline(tokenizer="none", tags="files")
    for tags in (["A", "B"], ["-", "A", "B", "-"]):
        assert pipeline.encode("<t> a bb </t>", {"ner": tags}).tags == {"ner": ["A", "B"]}
    assert pipeline.encode("a b").tags == {}
    with pytest.raises(SumtkError, match="2 words have 1 ner tags"):
        pipeline.encode("a b", {"ner": ["A"]})


def test_spacy_tags():
    pytest.importorskip("en_core_web_sm")
    source = Pipeline(tags="spacy").encode("She flew to Paris, didn't she?")
    tags = dict(zip(source.tokens, zip(source.tags["pos"], source.tags["ner"], strict=True), strict=True))
    assert (tags["flew"], tags["paris"], tags[","]) == (("VBD", "O"), ("NNP", "GPE"), (",", "O"))


def test_saving_and_equality(tmp_path):
    pipeline = Pipeline(tokenizer="ptb", codes=CODES, casing="Japan", multi_sentence=True, tags="files")
    pipeline.encode("warm the caches")
    pipeline.save(tmp_path)
    for copy in (Pipeline.load(tmp_path), pickle.loads(pickle.dumps(pipeline))):
        assert (copy, copy.casing, copy.protocol, copy.tags) == (pipeline, "Japan", "cnndm", "files")
    assert pipeline == Pipeline(tokenizer="ptb", codes=CODES)
    assert pipeline != Pipeline(tokenizer="ptb")
    assert pipeline != Pipeline(tokenizer="ptb", codes=CODES, lowercase=False)
    (tmp_path / "bpe.codes").write_text("#version: 0.2\n")
    with pytest.raises(SumtkError, match=r"bpe\.codes is damaged"):
        Pipeline.load(tmp_path)


def test_protocols():
    settings = [{}, {"tokenizer": "char"}, {"language": "zh"}, {"language": "de"}, {"script": "other"}]
    assert [Pipeline(**each).protocol for each in settings] == ["gigaword", "lcsts", "lcsts", "unicode", "unicode"]


def test_tokenized_text_loads_no_heavy_library():
    script = (
        "import sys, sumtk.apps.cli.preprocess; from sumtk.text.pipeline import Pipeline\n"
        "from sumtk.text.finishing.writer import Writer\n"
        "p = Pipeline(tokenizer='none'); Writer(p).line(['#', '<unk>'], p.encode('a 1'), None, replace_unk=True)\n"
        "assert not {'sacremoses', 'torch', 'pyarrow', 'spacy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("pipeline", PIPELINES, ids=lambda each: each.tokenizer)
@given(text=TEXTS, other=TEXTS, seed=st.integers(0, 9))
def test_any_text_gives_aligned_tokens_and_one_line(pipeline, text, other, seed):
    source = pipeline.encode(text)
    words = pipeline.words(*pipeline.sentences(text))
    assert source.tokens == [piece for word in words if word not in ("<t>", "</t>") for piece in pipeline.pieces(word)]
    assert " ".join(source.tokens).split() == source.tokens
    assert len(source.tokens) == len(source.surface) == len(source.sentences)
    if not pipeline.codes:
        assert "".join(source.surface).replace(" ", "") == "".join(source.text.split())

    generator, writer = np.random.default_rng(seed), Writer(pipeline)
    tokens = [*source.tokens, *pipeline.encode(other).tokens, "<unk>", "<t>", "</t>"]
    tokens = [tokens[index] for index in generator.permutation(len(tokens))]
    for attention in (None, generator.random((len(tokens), len(source.tokens)))):
        for bare in (False, True):
            line = writer.line(tokens, source, attention, bare=bare, replace_unk=seed < 5)
            assert len(f"{line}.".splitlines()) == 1
            line.encode()
            if pipeline.raw and pipeline.mask_digits and not bare:
                assert {c for c in line if c.isdecimal()} <= set(text)
                assert "#" not in line or "#" in text + other
