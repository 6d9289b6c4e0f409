import gzip
import json
import unicodedata
from email.message import EmailMessage

import pytest
from made import archive, docx, epub, paragraph, run

from sumtk import SumtkError
from sumtk.documents.document import Place
from sumtk.documents.file import MAX_BYTES
from sumtk.documents.reading import read_document


def test_word_accepts_tracked_changes(read):
    row = "<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>" + paragraph("Gone") + "</w:tc></w:tr></w:tbl>"
    body = [
        paragraph(
            f"{run('Sales ')}<w:del>{run('fell')}</w:del><w:ins>{run('rose')}</w:ins>", "<w:rPr><w:del/></w:rPr>"
        ),
        paragraph(f"<w:moveFrom>{run('Moved.')}</w:moveFrom>{run(' in May.')}{run('Hidden', '<w:vanish/>')}"),
        row,
        paragraph(f"<w:moveTo>{run('Moved.')}</w:moveTo>"),
    ]
    assert read("a.docx", docx(*body, header1=paragraph("Acme"))).text == "Sales rose in May.\n\nMoved."


def test_word_kinds_come_from_styles_in_any_language(blocks):
    styles = (
        '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="Titre1"/></w:style>'
        '<w:style w:styleId="TM1"><w:name w:val="toc 1"/></w:style>'
    )
    cells = "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in ("Cars", "15"))
    field = f"<w:r><w:instrText>REF x</w:instrText></w:r><w:fldSimple>{run('2')}</w:fldSimple>"
    body = [
        paragraph("Why? 1", '<w:pStyle w:val="TM1"/>'),
        paragraph("Why?", '<w:pStyle w:val="Mine"/>'),
        paragraph(run("Part ") + field + run(" has 10") + run("9", '<w:vertAlign w:val="superscript"/>') + run(".")),
        paragraph("Paint", '<w:numPr><w:numId w:val="1"/></w:numPr>'),
        f"<w:tbl><w:tr>{cells}</w:tr><w:tr><w:tc>{paragraph('A boxed sentence.')}</w:tc></w:tr></w:tbl>",
    ]
    assert blocks("a.docx", docx(*body, styles=styles, footnotes=paragraph("A note."))) == [
        ("contents", "Why? 1"), ("heading", "Why?"), ("prose", "Part 2 has 10⁹."), ("item", "Paint"),
        ("table", "Cars | 15"), ("prose", "A boxed sentence."), ("note", "A note."),
    ]  # fmt: skip


def test_word_has_pages_only_where_it_recorded_them(read):
    document = read("a.docx", docx(paragraph(f"{run('One ')}<w:r><w:lastRenderedPageBreak/></w:r>{run('two.')}")))
    assert (document.text, document.place(0, 3), document.place(4, 7)) == ("One two.", Place(1, 1), Place(2, 2))
    assert read("a.docx", docx(paragraph("One."))).place(0, 3) == Place()


def test_no_other_file_is_read(read, saved):
    other = saved("other.txt", "Private").as_uri()
    prolog = f'<!DOCTYPE d [<!ENTITY other SYSTEM "{other}">]>'
    files = {
        "a.docx": docx(paragraph("Public. &other;"), prolog=prolog),
        "a.html": f'{prolog}<p>Public. &other;</p><iframe src="{other}"></iframe>',
        "a.epub": epub({"a": "Public."}, {"book/a": f"{prolog}<p>Public. &other;</p>"}),
    }
    for name, content in files.items():
        text = read(name, content).text
        assert "Public." in text and "Private" not in text


@pytest.mark.parametrize("repeats", [1, 8], ids=["short", "long"])
def test_a_web_page_gives_its_article(read, repeats):
    sentences = [
        f"The council shut bridge number {number} on Monday, citing its 10<sup>4</sup> loose rivets."
        for number in range(repeats)
    ]
    page = f"""<html><head><title>Bridges shut - Town News</title><script>track()</script></head><body>
        <div class="menu"><a href="/">Home</a> <a href="/sport">Sport</a></div><h1>Bridges shut</h1>
        <article><p>{"</p><p>".join(sentences)}<sup><a href="#n">[1]</a></sup></p></article>
        <div id="comments"><p>What a fine article, thank you.</p></div><footer>All rights reserved.</footer>"""
    document = read("a.html", page)
    assert document.text.startswith("Bridges shut\n\nThe council")
    assert document.prose().text.split("\n\n") == [each.replace("<sup>4</sup>", "⁴") for each in sentences]


def test_a_page_is_decoded_as_it_was_saved(read):
    page = '<meta charset="{}"><p>{}</p>'.format
    assert read("a.html", page("gbk", "桥已关闭。").encode("gbk")).text == "桥已关闭。"
    for saved in (page("latin-1", "Très “sûr”.").encode(codec) for codec in ("cp1252", "utf-8", "utf-16")):
        assert read("a.htm", saved).text == read("a.html.gz", gzip.compress(saved)).text == "Très “sûr”."


def test_a_book_follows_its_spine(blocks):
    pages = {
        "z front": "<p>Free for anyone.</p><p>*** START OF THE PROJECT GUTENBERG EBOOK X ***</p>"
        '<nav epub:type="toc"><ol><li>One</li></ol></nav>',
        "a": '<h1>One</h1><p>It be<span epub:type="pagebreak">7</span>gan.<a epub:type="noteref">1</a></p>'
        '<div class="stanza"><div>The rain came</div><div>Down.</div></div><aside epub:type="footnote">So.</aside>',
    }
    assert blocks("a.epub", epub(pages)) == [
        ("contents", "One"), ("heading", "One"), ("prose", "It began."), ("prose", "The rain came Down."),
        ("note", "So."),
    ]  # fmt: skip


REPLY = (
    "The café will open on Thursday and not on Monday, since the new ovens have still not arrived from the maker, "
    "who is very sorry."
)


def mail(body, subject="Re: Café", **how):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body, **how)
    return message


@pytest.mark.parametrize(
    "message",
    [
        mail(f"Hi Ada,\n\n{REPLY}\n\n-- \nBo. Baker.\n\nOn 3 May, Ada wrote:\n> Is it Monday?\n", charset="latin-1"),
        mail(f"{REPLY}\n\nFrom: Ada\nSent: 3 May\n\nIs it Monday?\n", cte="base64"),
        mail(f'<div>{REPLY}</div><blockquote type="cite"><p>Is it Monday?</p></blockquote>', subtype="html"),
    ],
)
def test_a_reply_is_summarized_without_what_it_quotes(read, message):
    document = read("a.eml", bytes(message))
    assert document.text.startswith("Re: Café\n") and document.text.endswith("\nIs it Monday?")
    assert document.prose().text == REPLY


@pytest.mark.parametrize("reply", ["No, it is cancelled.", "no its off"])
def test_a_short_reply_does_not_say_what_it_quotes_and_attachments_are_named(read, reply):
    message = mail(f"{reply}\n\nSent from my iPhone\n\n> The launch is on Friday.\n")
    message.add_attachment(b"%PDF-", "application", "pdf", filename="menu.pdf")
    document = read("a.eml", bytes(message))
    assert document.prose().text == reply and "menu.pdf" in document.warnings[0]


def test_a_forward_is_summarized_with_what_it_quotes(read):
    assert read("a.eml", bytes(mail("Look.\n\n> It shut.\n", "Fwd: Café"))).prose().text == "Look.\n\nIt shut."


@pytest.mark.parametrize("kind", ["application/pdf", "image/png"])
def test_a_mail_with_only_an_attachment_is_refused(read, kind):
    message = mail("Sent from my phone")
    message.add_attachment(b"...", *kind.split("/"), filename="menu")
    with pytest.raises(SumtkError, match="only attachments: menu"):
        read("a.eml", bytes(message))


def test_cues_become_turns_with_their_times(read):
    document = read(
        "a.vtt",
        "WEBVTT\n\nNOTE unseen\n\nf3c3/1-0\n00:01.000 --> 00:02.500\n<v Ada Ash>We need <i>rivets</i> &amp;</v>\n\n"
        "f3c3/2-0\n00:02.500 --> 00:04.000 align:start\n<v Ada Ash>paint.</v>\n\nNOTE too\n\n"
        "01:00:04.000 --> 01:00:05.000\n<v Bo>No.</v><v Cy>No.</v>\n",
    )
    assert document.text == "Ada Ash: We need rivets & paint.\n\nBo: No.\n\nCy: No."
    assert [block.speaker for block in document.blocks] == ["Ada Ash", "Bo", "Cy"]
    at = document.text.index
    assert document.place(0, at("rivets")) == Place(time=1, end_time=2.5)
    assert document.place(at("paint"), at("Cy")) == Place(time=2.5, end_time=3605)


def srt(*cues):
    return "".join(
        f"{at + 1}\r\n0:00:{at:02},000 --> 0:00:{at + 1:02},000\r\n{cue}\r\n\r\n" for at, cue in enumerate(cues)
    )


@pytest.mark.parametrize(
    ("cues", "turns"),
    [
        (
            ["we shut the", "we shut the", "we shut the\nold bridge", "old bridge\nin May"],
            ["we shut the old bridge in May"],
        ),
        (["We", "We shut", "We shut it", "We shut it down."], ["We shut it down."]),
        (["No.", "No.", "It was in", "1999", "[Music]"], ["No. No. It was in 1999"]),
        (["Ada: Why?", "Bo: Rust", "and age.", "Ada: Oh."], ["Ada: Why?", "Bo: Rust and age.", "Ada: Oh."]),
        (["- Why?\n- {\\an8}Rust.", ">> BO: Yes."], ["Why?", "Rust.", "BO: Yes."]),
        (
            ["(SIGHS) JOHN: Sad.", "[Music] So. [door slams]", "[Bo] It [the ship] sank."],
            ["JOHN: Sad. So. [Bo] It [the ship] sank."],
        ),
        (["we shut [Music] it", "the plan is this: we", "wait"], ["we shut it the plan is this: we wait"]),
        (
            ["Ada: Why?", "Tell me", "one thing: why?", "bo b: Rust.", "And age.", "Ada: Oh."],
            ["Ada: Why? Tell me one thing: why?", "bo b: Rust. And age.", "Ada: Oh."],
        ),
    ],
)
def test_rolling_captions_and_speakers(read, cues, turns):
    assert read("a.srt", srt(*cues)).text.split("\n\n") == turns


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("The govern-\nment fell.", "The government fell."),
        (
            "A well-\nknown anti-\nAmerican state-of-\nthe-art 10-\nyear plan.",
            "A well-known anti-American state-of-the-art 10-year plan.",
        ),
        ("They co-\noperate, as we co-operate.", "They co-operate, as we co-operate."),
        ("Both pre-\nand post-war.", "Both pre- and post-war."),
        ("A sum\xad\nmary.", "A summary."),
        ("大桥已经\n关闭。", "大桥已经关闭。"),
    ],
)
def test_wrapped_words_are_joined(read, written, meant):
    assert read("a.txt", written).text == meant


def test_a_meeting_has_names_of_any_form(read):
    names = ["Ada Ash", "bo birch", "Ada Ash", "iPhone", "李明", "+1 555 0100", "Cy de la Elm (she/her) | Acme"]
    document = read("a.srt", srt(*(f"{name}: Point {at} is\nthis one: wait" for at, name in enumerate(names))))
    assert [block.speaker for block in document.blocks] == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "It costs ~~five *or* more~~ six <del>pounds</del> euros<s>!</s>."),
        ("a.html", '<p>It costs <s>five</s> six <b style="text-decoration: line-through">pounds</b> euros.'),
        ("a.epub", epub({"a": "<p>It costs <strike>five</strike> six euros.</p>"})),
        (
            "a.docx",
            docx(
                paragraph(
                    run("It costs ") + run("five ", "<w:strike/>") + run("ten ", "<w:dstrike/>")
                    + run("six euros.", '<w:strike w:val="0"/>')
                )
            ),
        ),
    ],
    ids=["md", "html", "epub", "docx"],
)  # fmt: skip
def test_struck_out_text_is_left_out(read, name, content):
    assert read(name, content).text == "It costs six euros."


def test_an_open_task_keeps_its_box_and_an_alert_loses_its_mark(read):
    tasks = "Tests pass.\n\n[ ] The review is done."
    assert (
        read("a.md", "> [!NOTE]\n> Slow.\n\n- [x] Tests pass\n- [ ] The review is done").prose().text
        == f"Slow.\n\n{tasks}"
    )
    page = "<ul><li><input type=checkbox checked>Tests pass<li><input type=checkbox> The review is done</ul>"
    assert read("a.html", page).prose().text == tasks


def test_a_letter_is_summarized_without_its_address(read):
    letter = (
        "<p>Acme Ltd<br>12 High Street<br>Leeds LS1 4AB<p>Dear Ms Ash,<p>We have moved.<p>Yours sincerely,<br>Bo Birch"
    )
    assert read("a.html", letter).prose().text == "We have moved."


def test_speech_that_breaks_off_is_prose(blocks):
    lines = ["It rained all night.", "“But I—”", "She left."]
    assert blocks("a.txt", "\n\n".join(lines)) == [("prose", line) for line in lines]


def test_plain_text_has_headings_items_and_turns(blocks):
    assert blocks("a.txt", "Minutes\r\rWe met at noon and agreed on two things.\r- Paint\r") == [
        ("heading", "Minutes"), ("prose", "We met at noon and agreed on two things."), ("item", "Paint"),
    ]  # fmt: skip
    assert blocks("a.txt", "Ada: why\nBo: rust\nAda: oh") == [
        ("turn", "Ada: why"),
        ("turn", "Bo: rust"),
        ("turn", "Ada: oh"),
    ]


def test_a_paper_starts_with_its_abstract(read):
    paper = "On Rust\n\nAda Ash and Bo Birch\n\nAbstract. We show that iron rusts.\n\nKeywords: iron."
    assert read("a.txt", paper).prose().text == "We show that iron rusts."


HIRED = "We took up two references for the new harbour master in 2019, and both were excellent."


@pytest.mark.parametrize(
    ("texts", "kinds"),
    [
        ([HIRED], ["prose"]),
        (["Ash, B. 2019. Rust.", "Bo Birch, On Iron, 1990.", HIRED], ["reference", "reference", "prose"]),
    ],
)
def test_prose_and_footnotes_after_the_word_references_keep_their_kinds(blocks, texts, kinds):
    file = docx(*map(paragraph, ["References", *texts]), footnotes=paragraph("Before tax."))
    assert [kind for kind, _ in blocks("a.docx", file)] == ["heading", *kinds, "note"]


def test_a_section_on_references_may_be_prose(read):
    assert read("a.md", "# References\n\nA reference is an alias.").prose().text == "A reference is an alias."


@pytest.mark.parametrize(
    "prose",
    [
        "It is 2*3*4 metres.",
        "It is 2**3**4 or 5~~6~~7.",
        "We know x<y and y>z.",
        "We know a<b and c>d.",
        "Acme <IBM> grew.",
        "<!-- never closed",
        "<script> is a tag.",
    ],
)
def test_markdown_keeps_what_only_looks_like_markup(read, prose):
    assert read("a.md", f"{prose}\n\nThe end.").prose().text == f"{prose}\n\nThe end."


@pytest.mark.parametrize(
    ("markdown", "prose"),
    [
        ("".join(f"{'  ' * depth}- Step {depth}.\n" for depth in range(30)), [f"Step {depth}." for depth in range(30)]),
        ("> " * 40 + "Deep.", ["Deep."]),
        ("---\nNote: it rained all day.\n---", ["Note: it rained all day."]),
        ("---\nnote: it rained\n\nWe stayed in.\n\n---", ["note: it rained", "We stayed in."]),
        ("---\ntitle: Hidden.\ntags:\n  - a\n---\n<!-- one\n\ntwo -->", []),
        ("<div>\nIt has 10<sup>9</sup> in 1<br>2.\n</div>", ["It has 10⁹ in 1 2."]),
        ("    An indented line of prose.\n\n```\ncode()\n```", ["An indented line of prose."]),
        ("```\nA fence that is never closed.", ["A fence that is never closed."]),
    ],
)
def test_markdown_loses_no_prose(read, markdown, prose):
    assert read("a.md", f"{markdown}\n\nThe end.").prose().text.split("\n\n") == [*prose, "The end."]


DRM = '<encryption><CipherReference URI="book/a"/></encryption>'
REFUSED = {
    "cut.docx": (lambda: docx(paragraph("One."))[:-40], "damaged"),
    "other.docx": (lambda: archive({"a": ""}), "damaged, or is not a .docx"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "locked"),
    "large.docx": (lambda: docx(" " * MAX_BYTES), "over the limit of 100 MB"),
    "large.epub": (lambda: epub({"a": " " * MAX_BYTES}), "over the limit of 100 MB"),
    "large.html.gz": (lambda: gzip.compress(bytes(10**6)) * 101, "over the limit of 100 MB"),
    "locked.epub": (lambda: epub({"a": "x"}, {"META-INF/encryption.xml": DRM}), "DRM"),
    "locked.eml": (lambda: "Content-Type: application/pkcs7-mime\n\nx", "encrypted"),
    "scan.docx": (lambda: docx(**{"media/scan": ""}), "only pictures"),
    "app.html": (lambda: "<div id=app></div><script>load()</script>", "print it to PDF"),
    "holed.html": (lambda: b"<p>One." + bytes(99), "damaged"),
    "deep.html": (lambda: "<div>" * 5000 + "Lost.", "damaged"),
    "prose.srt": (lambda: "One.\nTwo.\n", "no timed cues"),
    "deep.md": (lambda: "> " * 300 + "Deep.", "over the limit"),
    "empty.pdf": (lambda: "", "is empty"),
    "empty.docx": (lambda: "", "is empty"),
    "old.doc": (lambda: "", "Save it as .docx"),
    "slides.pptx": (lambda: "", "Export it as PDF"),
    "photo.JPG": (lambda: "", "OCR"),
    "download": (lambda: b"%PDF-1.4\n\xe2", "not plain text, but a PDF"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(read, name):
    make, message = REFUSED[name]
    with pytest.raises(SumtkError, match=f"{name}.*{message}"):
        read(name, make())


def test_real_documents_hold_and_drop_their_phrases(real_data, monkeypatch):
    def plain(text):
        return " ".join(unicodedata.normalize("NFKC", text).split())

    monkeypatch.setenv("SUMTK_PDF_PASSWORD", "openpassword")
    wrong = []
    for name, about in json.loads((real_data / "documents.json").read_text()).items():
        if about["must_contain"]:
            text = plain(read_document(real_data / "documents" / name, name).text)
            wrong += [(name, phrase) for phrase in about["must_contain"] if plain(phrase) not in text]
            wrong += [(name, phrase) for phrase in about["must_drop"] if plain(phrase) in text]
    assert wrong == []
