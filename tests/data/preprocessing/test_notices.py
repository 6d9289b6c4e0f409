from pathlib import Path


def test_a_script_without_word_spaces_gets_tokens_smaller_than_a_phrase(sumtk):
    Path("a.src").write_text("ห้องสมุดริมน้ำเปิดแล้ววันนี้\n")
    Path("a.tgt").write_text("ห้องสมุดเปิด\n")
    command = ("preprocess", "--train", "a", "--valid", "a")
    written = []
    for flags in ((), ("--tokenizer", "char")):
        assert "warning: a.src has no spaces" not in sumtk(*command, *flags).err
        written.append({path.name: path.read_bytes() for path in Path("text").iterdir()})
    assert written[0] == written[1] and written[0]["train.tgt"].count(b" ") > 5
    assert "each phrase is one token" in sumtk(*command, "--tokenizer", "moses").err
    assert "no spaces" not in sumtk(*command, "--bpe-merges", 5).err
