import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_reference_is_up_to_date():
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['reference'](), end='')"
    current = subprocess.check_output([sys.executable, "-c", script, ROOT / "docs/make_reference.py"], text=True)
    assert (ROOT / "docs/reference.md").read_text() == current, "run python docs/make_reference.py"


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_walk_through_adding_an_architecture(corpus, tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/tiny_gru.py").write_text(blocks("docs/extending.md", "python")[0])
    shutil.copytree(corpus, tmp_path / "data-bin")
    (tmp_path / "input.txt").write_text("zebra ab cd ef .\n")
    output = subprocess.check_output(["bash", "-ec", blocks("docs/extending.md", "sh")[0]], cwd=tmp_path, text=True)
    assert "One GRU layer on each side" in output and output.splitlines()[-1].startswith("zebra")
