"""How a sentence of a brief names its place."""

from bisect import bisect_right

from sumtk.documents.document import Document
from sumtk.scoring.checking.verdicts import Evidence, Verdict
from sumtk.summarizing.briefs.brief import Brief


def citation(brief: Brief, sentence: Verdict) -> str:
    """As "[p. 4]" or "[12:05]", for its closest evidence. A digest's has the document's name too."""
    if not sentence.evidence:
        return ""
    document = brief.document_of(sentence)
    place = place_name(document, sentence.evidence[0])
    return f"[{document.id}, {place}]" if brief.is_digest else f"[{place}]"


def place_name(document: Document, evidence: Evidence) -> str:
    """A document without pages or times has paragraphs, counted as `sumtk extract` prints them."""
    page, last_page, time, _ = evidence.place
    if page is not None:
        return f"pp. {page}-{last_page}" if last_page and last_page != page else f"p. {page}"
    if time is not None:
        hours, rest = divmod(int(time), 3600)
        minutes, seconds = divmod(rest, 60)
        return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    number = bisect_right(document.blocks, evidence.start, key=lambda block: block.start)
    is_turn = number > 0 and document.blocks[number - 1].kind == "turn"
    return f"{'turn' if is_turn else '¶'} {number}"
