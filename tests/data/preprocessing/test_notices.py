from pathlib import Path


def test_a_script_without_word_spaces_is_told_how_to_get_smaller_tokens(sumtk):
    Path("a.src").write_text("ห้องสมุดริมน้ำเปิดแล้ววันนี้\n")
    Path("a.tgt").write_text("ห้องสมุดเปิด\n")
    command = ("preprocess", "--train", "a", "--valid", "a")
    assert "each phrase is one token" in sumtk(*command).err
    for cure in (("--bpe-merges", 5), ("--tokenizer", "char")):
        assert "each phrase is one token" not in sumtk(*command, *cure).err
