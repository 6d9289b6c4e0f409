"""A PDF, with a word on the pages that have no text to read."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.file import File
from sumtk.documents.paragraphs import Paragraph

MAX_PAGES = 5000
_FEW_WORDS = 30  # characters. A scanner may stamp as many on a page
_OCR = "Add the text with an OCR program, such as ocrmypdf."


@READERS.register(".pdf")
def read_pdf(file: File) -> Iterator[Paragraph]:
    import pypdfium2

    from sumtk.documents.pdf_layout import flow, furniture, lines, pages

    try:
        pdf = _opened(file)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            needed = "needs a password. Put it in the environment variable SUMTK_PDF_PASSWORD."
            wrong = "the password in SUMTK_PDF_PASSWORD does not open it. Check that it is this file's."
            raise SumtkError(f"{file.path} is locked, and {wrong if file.password else needed}") from None
        if error.err_code == pypdfium2.raw.FPDF_ERR_SECURITY:
            raise SumtkError(f"{file.path} is locked by DRM or a certificate. Get a copy without it.") from None
        raise
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise SumtkError(f"{file.path} has {len(pdf):,} pages, over the limit of {MAX_PAGES:,}. Split it.")
        read = [pages.read_page(pdf, index) for index in range(len(pdf))]
    body = lines.body_of(read)
    is_blank = not any(page.lines or page.is_garbled for page in read)
    furniture.remove(read, body)
    unread = [page.number for page in read if page.is_picture and page.characters < _FEW_WORDS]
    if is_blank or (unread and all(page.characters < _FEW_WORDS for page in read)):
        raise SumtkError(f"{file.path} has no text to read: it is a scan, or only pictures. {_OCR}")
    if unread:
        file.warnings.append(f"{_pages(unread)} not read, being scans or pictures with no text. {_OCR}")
    if garbled := [page.number for page in read if page.is_garbled]:
        problem = f"{_pages(garbled)} not read in full, since a font does not say which letters it shows."
        cure = "Replace the text with ocrmypdf --force-ocr."
        if not any(page.characters >= _FEW_WORDS for page in read):
            raise SumtkError(f"{file.path}: {problem} {cure}")
        file.warnings.append(f"{problem} {cure}")
    return flow.paragraphs(read, body)


def _opened(file: File) -> Any:
    """A file that only restricts printing or copying opens with no password, and refuses another file's."""
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(file.path.absolute())
    except pypdfium2.PdfiumError:
        if not file.password:
            raise
        return pypdfium2.PdfDocument(file.path.absolute(), password=file.password)


def _pages(numbers: Sequence[int]) -> str:
    """As in "pages 2, 5-7 were"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {listed} were" if len(numbers) > 1 else f"page {listed} was"
