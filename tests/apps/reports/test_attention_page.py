from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from sumtk.apps.reports.attention_page import open_report
from sumtk.summarizing.results import Summarized, Summary, Trace
from sumtk.text.source import Source

expect = pytest.importorskip("playwright.sync_api").expect
SVG = {"": "http://www.w3.org/2000/svg"}


def result(source, summary, attention):
    words = Source(source, [0] * len(source), source, source, [True] * len(source), " ".join(source))
    trace = Trace(summary, None if attention is None else np.array(attention), None)
    return Summarized(words.text, words, False, [Summary(" ".join(summary), 0.0, 0.0, False, [], trace)])


def write(path, results):
    with open_report(path) as add:
        for each in results:
            add(each)
    return path


def saved(page, figure):
    with page.expect_download() as download:
        figure.get_by_text("Save as SVG").click()
    return download.value.suggested_filename, ElementTree.parse(download.value.path()).getroot()


def grid(svg):
    """The weights, read back from where the cells lie in the frame, and from their shades by the scale."""
    highest = float(svg.find("g/text[@class='highest']", SVG).text)
    frame = svg.find("rect[@class='frame']", SVG)
    cells = svg.findall("g[@class='cells']/rect", SVG)
    size = float(cells[0].get("width"))
    weights = np.zeros([round(float(frame.get(side)) / size) for side in ("height", "width")])
    for cell in cells:
        row, column = (round((float(cell.get(axis)) - float(frame.get(axis))) / size) for axis in "yx")
        weights[row, column] = round(highest * float(cell.get("fill-opacity")) ** 2, 2)
    return weights.tolist()


def labels(svg, side):
    return [text.text for text in svg.findall(f"g[@class='{side}']/text", SVG)]


def test_each_layer_is_saved_as_a_heat_map_whose_words_stay_text(visit, tmp_path):
    source = ["</svg><img src=x>", "a&b\x0b", "北京"]
    summary = ["]]><script>", '"𠮷"']
    attention = [[[0.7, 0.3, 0.0], [0.1, 0.1, 0.8]], [[0.0, 1.0, 0.0], [0.5, 0.25, 0.25]]]
    page = visit(write(tmp_path / "page.html", [result(source, summary, attention)]))
    for figure, layer in zip(page.locator("figure").all(), (2, 1), strict=True):
        name, svg = saved(page, figure)
        assert name == f"attention-1-layer-{layer}.svg"
        assert grid(svg) == attention[layer - 1]
        assert labels(svg, "summary") == summary
        assert labels(svg, "source") == [source[0], "a&b\ufffd", "北京"]  # XML has no vertical tab


def test_the_map_of_a_long_input_is_shaded_shown_whole_and_keeps_its_labels(visit, tmp_path):
    attention = np.full((1, 60, 400), 0.002)
    attention[0, :, 100:200] = 0.004
    words = [f"w{number}" for number in range(400)]
    page = visit(write(tmp_path / "page.html", [result(words, words[:60], attention)]), width=800, height=600)
    shades = page.locator(".cells rect").evaluate_all("all => all.map(cell => cell.getAttribute('fill-opacity'))")
    assert len(shades) == attention.size and set(shades) == {"0.707", "1.000"}
    scroller = page.locator("figure div")
    assert scroller.evaluate("box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight")

    page.get_by_text("Enlarge").click()
    scroller.evaluate("box => { box.scrollIntoView({block: 'end'}); box.scrollTo(box.scrollWidth, box.scrollHeight); }")
    for side, word in (("source", "w399"), ("summary", "w59")):
        expect(page.locator(f"svg .{side}").get_by_text(word, exact=True)).to_be_in_viewport()


def test_later_maps_are_drawn_when_they_come_into_view(visit, tmp_path):
    results = [result(["a"], ["b"], None), result(["a"], [], np.zeros((1, 0, 1)))]
    results += [result(["a", "b"], [str(number)], [[[0.4, 0.6]]]) for number in range(40)]
    page = visit(write(tmp_path / "page.html", results))
    assert page.locator("figure").count() == 40
    last = page.locator("figure").last
    assert last.locator("rect").count() == 0
    last.scroll_into_view_if_needed()
    last.locator(".cells rect").first.wait_for()
    assert last.locator(".summary text").text_content() == "39"


def test_a_trained_models_top_layer_points_at_the_word_that_it_copies(sumtk, trained, visit):
    Path("input").write_text("zebra ab cd ef gh ij .\n")
    summary = sumtk("generate", trained, "--input", "input", "--report", "page.html").out.split()
    page = visit("page.html")
    top, bottom = (saved(page, figure)[1] for figure in page.locator("figure").all())
    assert labels(top, "summary") == summary and labels(top, "source")[0] == summary[0] == "zebra"
    assert grid(top)[0][0] > 0.5 and grid(top) != grid(bottom)


def test_an_input_that_is_read_in_pieces_shows_each_piece(sumtk, trained):
    Path("input").write_text("zebra ab cd ef gh . okapi ij kl mn op .\n")
    sumtk("generate", trained, "--input", "input", "--long", "chunks", "--max-source-len", 6, "--report", "page.html")
    page = Path("page.html").read_text()
    assert "read in 2 pieces" in page and page.count("<figure ") == 4 and "A blank input" not in page
