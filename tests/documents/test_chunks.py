"""See et al.'s `.bin` files."""

from pathlib import Path

import pytest
from texts import read_column
from toys import tf_example, write_chunk

from sumtk.core.errors import SumtkError
from sumtk.documents.options import ReadOptions
from sumtk.documents.tables.formats import format_by_name


def column(path, role):
    return list(read_column(Path(path), role, None, ReadOptions()))


def test_a_file_gives_articles_and_their_highlights_by_sentence(tmp_path):
    long = "zoë left . " * 50  # its length takes two bytes
    write_chunk(tmp_path / "val.bin", [(long, "<s> one . </s> <s> two </s>"), ("", "<s> three . </s>")])
    assert column(tmp_path / "val.bin", "source") == [long, ""]
    assert column(tmp_path / "val.bin", "target") == ["one .\ntwo", "three ."]


def test_a_folders_chunks_come_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 9, 100):
        write_chunk(tmp_path / f"train_{number}.bin", [(f"text {number}", "<s> gist </s>")])
    (tmp_path / "._train_9.bin").write_bytes(b"macOS")
    assert column(tmp_path, "source") == ["text 9", "text 10", "text 100"]


def test_preprocess_takes_the_published_folder_a_split_at_a_time(sumtk):
    Path("chunked").mkdir()
    for name in ("train_000", "train_001", "train_extra_000", "val_000"):
        write_chunk(f"chunked/{name}.bin", [(f"the text of {name} .", f"<s> {name} . </s> <s> more . </s>")])
    write_chunk("test.bin", [("held out .", "<s> held . </s>")])
    flags = "--tokenizer", "none", "--no-mask-digits"
    sumtk("preprocess", "--train", "chunked/train", "--valid", "chunked/val", "--test", "test", *flags)
    assert Path("text/train.src").read_text() == "the text of train_000 .\nthe text of train_001 .\n"
    assert Path("text/valid.tgt").read_text() == "<t> val_000 . </t> <t> more . </t>\n"
    assert Path("text/test.src").read_text() == "held out .\n"
    with pytest.raises(SumtkError, match="several splits: train, train_extra, val"):
        column("chunked", "source")


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        (tf_example(article=b"a", abstract=b"b")[:-1], "is cut short"),
        (b"\0\0\0", "is cut short"),
        (b"\xff" * 8, "is over the limit"),
        (tf_example(article=b"a"), "is not a tf.Example"),
        (tf_example(article=b"\xff", abstract=b"b"), "is not a tf.Example"),
        ((2).to_bytes(8, "little") + b"\n\x7f", "is not a tf.Example"),
    ],
)
def test_a_damaged_record_is_named(tmp_path, second, fault):
    (tmp_path / "a.bin").write_bytes(tf_example(article=b"a", abstract=b"b") + second)
    with pytest.raises(SumtkError, match=f"a.bin: record 2 {fault}"):
        column(tmp_path / "a.bin", "source")


def test_other_files_with_the_suffix_are_read_as_before(tmp_path):
    (tmp_path / "notes_1.bin").write_text("Plain text.\n")
    assert column(tmp_path / "notes_1.bin", "source") == ["Plain text."]
    assert format_by_name(tmp_path) == "documents"
