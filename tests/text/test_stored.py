import json
import re
import shutil
from pathlib import Path

import places
import pytest

from sumtk.core.errors import SumtkError
from sumtk.text.pipeline import Pipeline

OLD = places.STORED / "format-1"
TEXT = "At 18:34 ọ̀rọ̀"


def test_an_old_pipeline_keeps_its_tokens_and_its_file(tmp_path):
    old = Pipeline.load(OLD / "data-bin")
    assert old.words([TEXT], marked=False) == ["at", "##", ":", "##", "ọ", "\u0300", "rọ", "\u0300"]
    old.save(tmp_path)
    assert (tmp_path / "pipeline.json").read_text() == (OLD / "data-bin/pipeline.json").read_text()
    new = Pipeline(codes=old.codes)
    assert new.words([TEXT], marked=False) == ["at", "##:##", "ọ̀rọ̀"]
    assert Pipeline.load(tmp_path) == old != new


def test_tokenized_text_is_the_same_in_every_format():
    assert Pipeline(tokenizer="none", format=1) == Pipeline(tokenizer="none")


def test_text_prepared_like_an_old_model_has_its_tokens(sumtk):
    for name, line in (("a.src", TEXT), ("a.src.pos", "A B C"), ("a.tgt", "18:34")):
        Path(name).write_text(line + "\n")
    sumtk("preprocess", "--train", "a", "--valid", "a", "--like", OLD / "models/feats2s")
    assert Path("text/train.tgt").read_text() == "## : ##\n"
    assert Pipeline.load(Path("text")) == Pipeline.load(OLD / "models/feats2s")


def test_what_was_learnt_for_finishing_is_stored(tmp_path):
    Pipeline(habits={"0 €": "\xa0"}, spaced_thousands=True).save(tmp_path)
    loaded = Pipeline.load(tmp_path)
    assert (loaded.habits, loaded.spaced_thousands) == ({"0 €": "\xa0"}, True)


def refusal(folder, header):
    (folder / "pipeline.json").write_text(json.dumps(header))
    with pytest.raises(SumtkError) as error:
        Pipeline.load(folder)
    assert "pipeline.json" in str(error.value) and "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("stored_as", ["old", "new"])
def test_each_missing_mistyped_or_unknown_key_is_named(tmp_path, stored_as):
    (Pipeline.load(OLD / "data-bin") if stored_as == "old" else Pipeline()).save(tmp_path)
    header = json.loads((tmp_path / "pipeline.json").read_text())
    for key in header.keys() - {"format"}:
        assert f"lacks the key {key}" in refusal(tmp_path, {name: header[name] for name in header if name != key})
        for value in (1, [], {"a": 1}):
            assert re.search(rf"damaged: {key}(\.a)? must be", refusal(tmp_path, header | {key: value}))
    for key, value in (("tokenizer", "spaces"), ("language", "../en"), ("format", 0), ("stem", True), ("codes", "")):
        assert key in refusal(tmp_path, header | {key: value})


def test_lost_or_damaged_codes_are_refused(tmp_path):
    shutil.copy(OLD / "data-bin/pipeline.json", tmp_path)
    with pytest.raises(SumtkError, match=r"bpe\.codes is missing"):
        Pipeline.load(tmp_path)
    for codes in (b"#version: 0.2\na \xff\n", b"#version: x\na b\n", b"#version: 0.2\na  b\n"):
        (tmp_path / "bpe.codes").write_bytes(codes)
        with pytest.raises(SumtkError, match=r"bpe\.codes is damaged"):
            Pipeline.load(tmp_path)
