"""`sumtk report` as a user meets it: the command, and its page in a real browser."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import places
import pytest
from judges import word_checker
from stand_in import StandIn

from sumtk.scoring.checking.checker import Checker

DATA = places.STORED
HOSTILE = '=1+1,"</script></textarea><img src=x onerror=alert(1)>|$_&%\\{}<!-- sections -->'


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def data_of(path="report.html"):
    return json.loads(Path(path).read_text().split('type="application/json">')[1].split("</script>")[0])


def validation(update, perplexity, best=False, **more):
    return {"event": "valid", "update": update, "epoch": 1, "perplexity": perplexity, "best": best, **more}


def copied(page, form):
    page.get_by_text(f"Copy as {form}").click()
    page.get_by_text("Copied.").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def order(page):
    return [int(number) for number in page.eval_on_selector_all("article", "all => all.map(a => a.dataset.number)")]


def test_the_scores_and_summaries_are_those_of_generate_and_score(sumtk, corpus, trained, logged, visit):
    source, reference = (corpus.parent / f"pairs/valid.{suffix}" for suffix in ("src", "tgt"))
    search = "--input", source, "--beam", 2, "--max-len", 2
    sumtk("generate", trained, *search, "--output", "hyp")
    names = "--name", "done", "--name", "fresh"
    result = sumtk("report", trained, logged("fresh"), *names, *search, "--ref", reference)
    assert "fresh: It has no model yet" in result.err and result.out == ""

    page = visit("report.html")
    assert page.locator("article .text").all_text_contents() == Path("hyp").read_text().splitlines()
    score = "score", "--hyp", "hyp", "--name", "done", "--ref", reference, "--source", source
    for form in ("Markdown", "LaTeX"):
        assert sumtk(*score, "--format", form.lower()).out.startswith(copied(page, form) + "\n")
    scored = json.loads(sumtk(*score, "--json").out)
    own, lead = csv.DictReader(copied(page, "CSV").splitlines())
    assert float(own["rouge1"]) == pytest.approx(scored["rouge1"]["f1"], abs=0.005)
    assert float(own["rougeL_low"]) == pytest.approx(scored["bootstrap"]["rougeL"]["f1"]["low"], abs=0.005)
    assert float(lead["rouge2_p"]) == pytest.approx(scored["lead"]["p_values"]["rouge2"], rel=0.01)
    assert own["rouge1"] in page.inner_text("#scores table") and "lead baseline" in page.text_content("#curves")


def test_curves_and_given_summaries_need_no_torch(trained, tmp_path):
    texts = write(tmp_path / "texts", "ab cd")
    script = "import sys; sys.modules['torch'] = None; from sumtk.apps.cli.main import main; main()"
    arguments = ["report", trained, "--input", texts, "--ref", texts, "--hyp", texts]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, check=True)
    assert data_of(tmp_path / "report.html")["charts"][0]["title"] == "Training loss"


def test_a_run_and_a_model_of_the_first_release(sumtk):
    old = DATA / "format-1"
    shutil.copytree(old / "run", "run")
    before = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    sumtk("report", "run", old / "models/s2s", "--input", old / "input.src", "--ref", old / "input.tgt", "--beam", 1)
    page = Path("report.html").read_text()
    assert "--arch" in page and "of its last model" in page and len(data_of()["examples"]["columns"]) == 2
    assert before == {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}


def test_runs_that_have_logged_nothing_yet(sumtk, logged, visit):
    Path("launched").mkdir()
    Path("launched/run.lock").touch()
    sumtk("report", "launched", logged("started"), "--input", write("texts", "a"), "--ref", "texts")
    text = visit("report.html").inner_text("body")
    assert "No run has logged a figure yet" in text and text.count("Still training") == 2


def test_curves_can_be_read_narrowed_and_saved(sumtk, logged, visit):
    logged("a", validation(10, 900.0), validation(20, 40.0, best=True), validation(30, None), validation(40, 50.0))
    logged("b", validation(10, 30.0, best=True))
    sumtk("report", "a", "b")
    page = visit("report.html")
    chart = page.locator("figure").first
    dots = chart.locator("circle[r='2']")
    heights = [float(dot.get_attribute("cy")) for dot in dots.all()]
    assert (heights[1] - heights[0]) / (heights[3] - heights[0]) == pytest.approx(860 / 870, abs=0.002)
    assert chart.locator(".line path").first.get_attribute("d").count("M") == 2
    dots.nth(2).hover(force=True)
    assert chart.locator("output").inner_text() == "50 at update 40: a"

    page.get_by_label("Logarithmic").check()
    heights = [float(dot.get_attribute("cy")) for dot in dots.all()]
    assert (heights[1] - heights[0]) / (heights[3] - heights[0]) == pytest.approx(0.9154, abs=0.002)
    page.get_by_label("b", exact=True).uncheck()
    page.get_by_label("From update").fill("20")
    assert dots.count() == 2
    with page.expect_download() as download:
        chart.get_by_text("Save as SVG").click()
    words = set(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {"Validation perplexity", "a"} <= words and "b" not in words


def test_summaries_sort_by_where_the_systems_differ(sumtk, logged, visit):
    rest = ["a b"] * 20
    write("input", "a b c d", "a b c d", "a b c d 5", "a b c d", *rest)
    write("ref", "a b", "a b", "a b", "a b", *rest)
    write("one", "a b", "a b", "a 6", "x y", *rest)
    write("two", "a b", "a c", "a b c", "c d", *rest)
    sumtk("report", logged("1"), logged("2"), "--input", "input", "--ref", "ref", "--hyp", "one", "--hyp", "two")
    page = visit("report.html")
    assert order(page) == list(range(1, 21))
    page.get_by_text("Next").first.click()
    assert order(page) == [21, 22, 23, 24]
    # ROUGE-1 is 100 and 100, 100 and 50, 50 and 80, then 0 and 0.
    for choice, first in [("gap", [2, 3, 1]), ("wording", [4, 3, 2]), ("pair", [3, 1, 4]), ("worst", [4, 3, 2])]:
        page.select_option("#order", choice)
        assert order(page)[:3] == first
    assert page.locator("article mark.word").all_text_contents() == ["x", "y"]
    assert page.locator("article mark.number").all_text_contents() == ["6"]
    page.get_by_label("Find").fill("A 6")
    assert order(page) == [3]


def test_seeds_make_one_row_as_in_score(sumtk, logged, visit):
    write("input", *["a b c d e f"] * 4)
    write("ref", "a b", "b c", "c d", "d e f")
    arguments = ["--group-seeds", "--ref", "ref", "--measure", "rougeL"]
    names = []
    for at, text in enumerate(["a", "a b", "a b c", "d e"]):
        logged(f"runs/{'xy'[at // 2]}-seed{at % 2}", lr=at // 2, seed=at % 2)
        arguments += ["--hyp", write(f"hyp{at}", *[text] * 4)]
        names += ["--name", "xy"[at // 2]]
    sumtk("report", *sorted(Path("runs").iterdir()), *arguments, "--input", "input")
    page = visit("report.html")
    table = sumtk("score", *arguments, *names, "--source", "input", "--format", "markdown").out
    assert "±" in table and table.startswith(copied(page, "Markdown") + "\n")
    assert [row["seeds"] for row in csv.DictReader(copied(page, "CSV").splitlines())] == ["2", "2", "1"]
    assert page.locator("article").first.locator("h3 bdi").all_text_contents() == ["x", "y"]


def test_files_of_summaries_need_no_run(sumtk, visit):
    arguments = (
        "--hyp",
        write("ours", "a b", "c"),
        "--hyp",
        write("theirs", "a", "d"),
        "--ref",
        write("ref", "a b", "c"),
    )
    sumtk("report", *arguments, "--input", write("input", "a b c", "c d"))
    page = visit("report.html")
    assert page.locator("nav a").all_text_contents() == ["Scores", "Summaries"]
    assert page.locator("article .text").all_text_contents() == ["a b", "a", "c", "d"]
    table = sumtk("score", *arguments, "--source", "input", "--format", "markdown").out
    assert table.startswith(copied(page, "Markdown") + "\n")


def test_an_endpoint_is_one_more_system(sumtk):
    write("input", "The first thing happened on Monday. " + "Then more things did. " * 9)
    with StandIn(lambda asked: "Things happened.") as server:
        sumtk("report", "--input", "input", "--hyp", write("ours", "One thing."), *server.flags, "--max-words", 9)
    examples = data_of()["examples"]
    assert [column["system"] for column in examples["columns"]] == ["ours", "stand-in"]
    assert examples["inputs"][0]["summaries"][1] == ["Things happened."]


def test_sentences_are_checked_on_request_and_need_no_references(sumtk, visit, monkeypatch):
    monkeypatch.setattr(Checker, "open", lambda *how, **more: word_checker())
    write("input", "The shop opened on Monday.", "It rained all week. The bridge stayed open.")
    write("hyp", "A shop opened.", "All week it rained. The bridge closed.")
    sumtk("report", "--input", "input", "--hyp", "hyp", "--check", "--measure", "faithfulness")
    page = visit("report.html")
    assert page.locator("#scores th").all_text_contents() == ["System", "Faithfulness", "hyp"]
    page.select_option("#order", "unsupported")
    assert order(page) == [2, 1] and page.locator(".supported").count() == 2
    assert page.inner_text(".unsupported .text") == "The bridge closed."
    assert page.inner_text(".unsupported small") == "Not supported. The closest in the input: “The bridge stayed open.”"


def test_inputs_that_were_cut_are_named(sumtk, trained, visit):
    write("input", "ab cd .", "zebra ab cd ef gh ij .")
    sumtk("report", trained, "--name", "ours", "--input", "input", "--ref", "input", "--max-source-len", 4)
    page = visit("report.html")
    assert "ours read only the start of 1 input(s)" in page.inner_text("#scores")
    assert ["only the start" in text for text in page.locator("article").all_inner_texts()] == [False, True]


def test_links_the_keyboard_and_going_back(sumtk, logged, visit):
    write("input", *(f"text {number}" for number in range(60)))
    sumtk("report", logged("run", validation(1, 2.0)), "--input", "input", "--ref", "input", "--hyp", "input")
    page = visit("report.html", width=390, height=600)
    for name in ("Curves", "Runs", "Summaries"):
        page.get_by_role("link", name=name).click()
        bar = page.locator("nav").bounding_box()
        assert bar["y"] + bar["height"] <= page.get_by_role("heading", name=name).bounding_box()["y"] < 150

    page.get_by_label("Find").fill("text")
    page.get_by_text("Next").last.focus()
    for _ in range(3):  # the last of these finds no further page
        page.keyboard.press("Enter")
        assert 0 < page.locator(":focus").bounding_box()["y"] < 600
    assert order(page) == list(range(41, 61))

    page.get_by_label("run", exact=True).uncheck()
    page.goto("about:blank")
    page.go_back()
    assert page.get_by_label("Find").input_value() == "text" and order(page) == list(range(41, 61))
    assert not page.get_by_label("run", exact=True).is_checked() and page.locator("circle").count() == 0


def test_text_stays_text_in_all_four_formats(sumtk, logged, visit):
    logged("run", validation(1, 2.0, **{HOSTILE: 3.0}), prompt=HOSTILE)
    texts = write("texts", HOSTILE)
    sumtk("report", "run", "--name", HOSTILE, "--input", texts, "--ref", texts, "--hyp", texts)
    page = visit("report.html")
    assert page.locator("img").count() == 0
    for place in ("#scores tbody th", "#legend bdi", ".source", ".reference", "article .text"):
        assert page.locator(place).first.text_content() == HOSTILE
    assert all(HOSTILE in page.text_content(place) for place in ("#options", "#runs", "#curves details"))
    assert next(csv.DictReader(copied(page, "CSV").splitlines()))["system"] == "'" + HOSTILE
    assert r"onerror=alert(1)\>\|\$\_\&%\\{}" in copied(page, "Markdown")
    assert r"\textbar{}\$\_\&\%\textbackslash{}\{\}" in copied(page, "LaTeX").replace(r"\allowbreak{}", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the folders of some runs"),
        ("--hyp two", "--hyp has no effect without --input"),
        ("--input two --hyp two --measure rouge1", "Give --ref"),
        ("missing", "does not exist"),
        ("run/log.jsonl", "is not a folder"),
        (".", "is not a run"),
        ("foreign", "is not a log that sumtk train wrote"),
        ("run ./run", "named twice"),
        ("run --input run", "run holds no PDF"),
        ("run run --name a --name a --group-seeds", "named twice"),
        ("run other --name a --name a", "add --group-seeds"),
        ("run --name a --name b", "one --name for each run"),
        ("run --ref two", "--ref has no effect without --input"),
        ("run --beam 2", "--beam has no effect without --input"),
        ("run --input two --protocol cnndm", "--protocol has no effect without --ref"),
        ("run --input two --hyp two --beam 2", "--beam has no effect with --hyp"),
        ("run --input two --ref one", "two has 2 lines or rows, but one has 1"),
        ("run --input two --hyp one", "one has 1 lines or rows, but two has 2"),
        ("run --input two --hyp two --hyp two", "one --hyp for each run"),
        ("run --input none", "none is empty"),
        ("run --input two --ref two --measure rouge", "rouge"),
        ("run --input two --output two", "must be different files"),
        ("run --output run/log.jsonl", "must be different files"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(sumtk, logged, arguments, message):
    logged("run")
    logged("other")
    Path("foreign").mkdir()
    write("foreign/log.jsonl", '{"step": 1}')
    write("none")
    write("one", "a")
    write("two", "a", "b")
    assert message in sumtk("report", *arguments.split(), fails=True).err
    assert not Path("report.html").exists() and Path("two").read_text() == "a\nb\n"


def test_a_command_that_writes_no_page_imports_no_templates(trained, tmp_path):
    texts = write(tmp_path / "texts", "ab cd")
    script = "import sys; sys.modules['jinja2'] = None; from sumtk.apps.cli.main import main; main()"
    for arguments in (["--help"], ["score", "--hyp", texts, "--ref", texts], ["generate", trained, "--input", texts]):
        subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True)
