"""Small PDF, Word and EPUB files, made from their parts."""

import io
import zipfile
import zlib

FONTS = {"regular": "Helvetica", "bold": "Helvetica-Bold"}
SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q\n"
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def text(lines, y=150, x=72, size=10, font="regular", turn="1 0 0 1"):
    """Drawing commands for lines whose first is `y` points from the top. One may be a list of commands itself."""
    shown = [f"({line}) Tj" if isinstance(line, str) else " ".join(line) for line in _listed(lines)]
    return f"BT /{font} {size} Tf {1.2 * size} TL {turn} {x} {792 - y} Tm {' T* '.join(shown)} ET\n"


def box(x, y, width, height):
    """A filled shape whose foot is `y` points from the top."""
    return f"{x} {792 - y} {width} {height} re f\n"


def _listed(lines):
    return [lines] if isinstance(lines, str) else lines


def raised(before, exponent, after):
    return [f"({before}) Tj /regular 6 Tf 4 Ts ({exponent}) Tj /regular 10 Tf 0 Ts ({after}) Tj"]


def pdf(*pages, trailer="", page_keys=""):
    """Each page is its drawing commands, or those as bytes that are compressed already."""
    fonts = " ".join(
        f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{font} /Encoding /WinAnsiEncoding >>"
        for name, font in FONTS.items()
    )
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    tree = (
        f"/Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] /Resources << /Font << {fonts} >> >>"
    )
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", f"<< {tree} >>".encode()]
    for page in pages:
        data = page if isinstance(page, bytes) else zlib.compress(page.encode("cp1252"))
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R {page_keys} >>".encode())
        objects.append(b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(data), data))
    file = io.BytesIO()
    file.write(b"%PDF-1.4\n")
    index = "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{file.tell():010} 00000 n \n"
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, each))
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{index}trailer << /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{file.tell()}\n%%EOF"
    return file.getvalue() + end.encode()


def archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return file.getvalue()


def run(words, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{words}</w:t></w:r>"


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def docx(*body, prolog="", **parts):
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    members = {
        "_rels/.rels": f'<Relationships><Relationship Type="{kind}" Target="word/document.xml"/></Relationships>',
        "word/document.xml": f"{prolog}<w:document {WORD}><w:body>{''.join(body)}</w:body></w:document>",
    }
    return archive(members | {f"word/{name}.xml": f"<w:{name} {WORD}>{xml}</w:{name}>" for name, xml in parts.items()})


def epub(pages, extra=None):
    """`pages` has each one's body by its name, in the order of the spine."""
    items = "".join(f'<item id="{name}" href="{name.replace(" ", "%20")}"/>' for name in sorted(pages))
    spine = "".join(f'<itemref idref="{name}"/>' for name in pages)
    members = {
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/a.opf"/></rootfiles></container>',
        "book/a.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    head = '<?xml version="1.0"?><html><head><title>Unseen</title></head>'
    bodies = {f"book/{name}": f"{head}<body>{body}</body></html>" for name, body in sorted(pages.items())}
    return archive(members | bodies | (extra or {}))
