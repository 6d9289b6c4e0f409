import shutil
import subprocess
from pathlib import Path

import pypdfium2
import pytest

from sumtk.apps.reports.latex import tabulars

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")


def typeset(latex, folder):
    """The text of the PDF, which must have come out with nothing past the margin and no character missing."""
    source = f"\\documentclass{{article}}\n\\begin{{document}}\n{latex}\n\\end{{document}}\n"
    (folder / "table.tex").write_text(source, "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "table"], cwd=folder, capture_output=True)
    log = (folder / "table.log").read_text("latin-1")
    assert done.returncode == 0 and "Overfull \\hbox" not in log and "Missing character" not in log, log
    return "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(folder / "table.pdf"))


def test_a_table_of_seeds_compiles_with_its_names_intact_and_fits_the_page(sumtk, tmp_path):
    Path("ref").write_text("a b c\nb c d\nc d e\n")
    arguments = ["--ref", "ref", "--source", "ref", "--group-seeds", "--format", "latex"]
    arguments += [f"--measure={name}" for name in ("rouge1", "rouge2", "rougeL", "rougeSU4")]
    for at, name in enumerate(["VIB β=0.1", "s2s --no-copy", "runs/" + "Wide" * 12 + "/dropout-0.3"] * 2):
        Path(f"hyp{at}").write_text(f"{'a b c d e f'[: 2 * at + 1]}\n" * 3)
        arguments += ["--hyp", f"hyp{at}", "--name", name]
    text = typeset(sumtk("score", *arguments).out, tmp_path)
    assert "VIB β=0.1" in text and "s2s --no-copy" in text and "ROUGE-SU4" in text and "±" in text


def test_any_character_compiles(tmp_path):
    codes = [*range(0x21, 0x220), *range(0x391, 0x3CA), *range(0x2010, 0x2031), *map(ord, "Ж北🙂€™≤−ℓ")]
    characters = "".join(filter(str.isprintable, map(chr, codes)))
    names = [characters[at : at + 6] for at in range(0, len(characters), 6)]
    tables = [tabulars(["System", "Score"], [[name, "1"]]) for name in names]
    assert "U+5317" in typeset("\n\n".join(tables), tmp_path)
