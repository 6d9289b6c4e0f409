"""An e-mail: its subject and body. Earlier messages, the signature and attachments are told apart from it."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import webencodings

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.document import PROSE, Kind
from sumtk.documents.file import File
from sumtk.documents.filetypes import elements
from sumtk.documents.filetypes.plain import paragraphs_of
from sumtk.documents.paragraphs import Paragraph

_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_QUOTED = re.compile(r"(?:> ?)+")
_FIELD = re.compile(r"\s*\*?(?:From|Sent|Date|To|Cc|Subject|Von|Gesendet|An|Betreff|De|Envoyé|À|Objet) ?:\*?\s")
_EARLIER = re.compile(
    r"\s*(?:-{2,} ?(?:Original|Forwarded) message|\*?(?:From|Von|De) ?:[^\n]*(?:@|\n\*?\w+ ?:))", re.I
)
_ATTRIBUTION = re.compile(r"\d.*(?:wrote|schrieb[^:]*|a écrit|escribió|写道) ?[:：]\s*$", re.DOTALL)
_STAND_IN = re.compile(r"<(?:https?|mailto):[^<>\s]*>|\[(?:image|cid):[^\[\]]*\]")  # for a link or a picture
_FORWARD = re.compile(r"\s*(?:fwd?|wg|tr):", re.IGNORECASE)
_DEVICE = re.compile(r"\s*(?:Sent from my|Get Outlook for) \w+(?: \w+)?\.?\s*")


@READERS.register(".eml")
def read_mail(file: File) -> list[Paragraph]:
    import email.policy

    data = file.read_bytes()
    if data[:2] in (b"\xff\xfe", b"\xfe\xff", b"\xef\xbb"):  # an editor saved it, with a byte-order mark
        data = webencodings.decode(data, "utf-8")[0].encode()
    message: Any = email.message_from_bytes(data, policy=email.policy.default)
    if data.strip() and not message.keys():
        raise SumtkError(f"{file.path} has no e-mail headers. If it is plain text, name it .txt.")
    if message.get_content_type() in _ENCRYPTED:
        raise SumtkError(f"{file.path} is encrypted. Open it in a mail program, and save its text.")
    parts = [part for part in message.walk() if part.get_content_maintype() != "image"]  # mostly logos
    paragraphs = list(_message(message))
    has_body = any(paragraph.text.strip() and paragraph.kind != "label" for paragraph in paragraphs[1:])
    names = ", ".join(filter(None, (part.get_filename() for part in (parts if has_body else message.walk()))))
    if names and not has_body:
        raise SumtkError(f"{file.path} has no text, only attachments: {names}. Save them, and name them instead.")
    if names:
        file.warnings.append(f"its attachments were not read: {names}. Save them, and name them too.")
    return paragraphs


def _message(message: Any) -> Iterator[Paragraph]:
    subject = str(message.get("subject", ""))
    yield Paragraph(subject, "heading")
    plain, rich = (_body(message.get_body([subtype])) for subtype in ("plain", "html"))
    body = rich if 2 * _words(plain) < _words(rich) else plain  # the plain one may only say where to find the other
    is_earlier = False
    for paragraph in body:
        is_earlier = is_earlier or bool(_EARLIER.match(paragraph.text))
        is_header = is_earlier and (_FIELD.match(paragraph.text) or _EARLIER.match(paragraph.text))
        is_attribution = len(paragraph.text) < 200 and _ATTRIBUTION.search(paragraph.text)
        if is_header or is_attribution or _DEVICE.fullmatch(paragraph.text):
            paragraph.kind = "label"
        elif is_earlier and paragraph.kind in PROSE:
            paragraph.kind = "quote"
    # However short a reply is, what it quotes would pass for its own words, and it may be denying them.
    has_own_words = any(paragraph.kind in PROSE and paragraph.text.strip() for paragraph in body)
    needs_quotes = _FORWARD.match(subject) or not has_own_words
    for paragraph in body:
        yield Paragraph(paragraph.text) if needs_quotes and paragraph.kind == "quote" else paragraph
    for part in message.iter_attachments():
        if part.get_content_type() == "message/rfc822" and not part.get_filename():
            yield from _message(part.get_content())


def _words(paragraphs: list[Paragraph]) -> int:
    return sum(len(paragraph.text.encode()) for paragraph in paragraphs) // 6  # Chinese has no spaces


def _body(part: Any) -> list[Paragraph]:
    if part is None:
        return []
    encoding = webencodings.lookup(part.get_content_charset("utf-8")) or "utf-8"
    text = webencodings.decode(part.get_payload(decode=True), encoding)[0]
    if part.get_content_subtype() == "html":
        return list(elements.paragraphs_in(elements.visible(elements.parse(text))))
    paragraphs = []
    for kind, lines in groupby(_kinds_of_lines(_STAND_IN.sub("", text)), key=lambda each: each[0]):
        for paragraph in paragraphs_of(line for _, line in lines):
            paragraphs.append(paragraph if kind == "prose" else Paragraph(paragraph.text, kind))
    return paragraphs


def _kinds_of_lines(text: str) -> Iterator[tuple[Kind, str]]:
    is_signature = False
    for line in text.splitlines():
        if quoted := _QUOTED.match(line):
            is_signature = False
            yield "quote", line[quoted.end() :]
        else:
            is_signature = line == "-- " or (is_signature and not _EARLIER.match(line))
            yield "label" if is_signature else "prose", "" if line == "-- " else line
