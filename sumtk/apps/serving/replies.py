"""What the routes answer with, for the OpenAPI description."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from sumtk.documents.document import Kind
from sumtk.scoring.checking.verdicts import Outcome

REFUSALS = {
    400: "The body is not JSON, or is a damaged form.",
    401: "The token is missing or wrong.",
    403: "A browser sent the request from another site's page.",
    408: "The body took too long to arrive.",
    413: "The body, the number of texts, a text or a file is over its limit.",
    422: "A field or an option is unknown, of the wrong type, or over its limit. Or a file cannot be read.",
    503: "The queue is full, or too many uploads are in hand. Retry-After gives the seconds to wait.",
}


class Evidence(BaseModel):
    text: str
    start: int = Field(description="In the source's `text`, in code points.")
    end: int
    page: int | None = None
    last_page: int | None = None
    time: float | None = Field(None, description="In seconds.")
    end_time: float | None = None


class Sentence(BaseModel):
    text: str
    support: float | None = Field(description="From 0 to 1, unless it is unchecked.")
    verdict: Outcome
    evidence: Sequence[Evidence] = Field(description="The closest first.")
    missing: list[str] = Field(description="Its names and numbers that the source lacks.")


class Summary(BaseModel):
    summary: str = Field(description="The summary. A blank text has a blank one.")
    score: float | None = Field(description="What the search ranked it by.")
    log_prob: float | None = Field(description="Its log-probability.")
    summary_truncated: bool = Field(description="Whether it ran into the length limit.")
    new_names: list[str] = Field([], description="Its names that the text lacks, if there are any.")
    support: float | None = Field(None, description="With the option check: that of its weakest sentence.")
    sentences: list[Sentence] = Field([], description="With the option check.")


class Result(Summary):
    source_truncated: bool = Field(description="Whether the text was longer than the model reads.")
    nbest: list[Summary]
    error: str = Field("", description="Why this text has no summary. The other texts have no such key.")


class Part(BaseModel):
    text: str = Field(description="A word, or what stands between two words.")
    word: bool = Field(description="Whether it is a word.")
    new: bool = Field(description="Whether it is a word that the source lacks.")
    drew_on: list[tuple[int, float]] = Field(description="Places in `source`, each with its weight.")


class Explanation(BaseModel):
    basis: Literal["attention", "same_words"] = Field(description="Where the weights come from.")
    source: list[str] = Field(description="The source's words, and what stands between them.")
    paragraphs: list[int] = Field(description="The places in `source` at which paragraphs start.")
    read: int = Field(description="How many parts of `source` the model read.")
    summary: list[Part]
    notes: list[str] = Field(description="What the model could not read or finish.")


class Explained(Result):
    explanation: Explanation


class ResultList(BaseModel):
    results: list[Result] = Field(description="One for each text, in order.")


class ExplainedList(BaseModel):
    results: list[Explained] = Field(description="One for each text, in order.")


class CitedEvidence(Evidence):
    citation: str = Field(description='Its place, as in "[p. 4]".')


class CitedSentence(Sentence):
    evidence: Sequence[CitedEvidence] = Field(description="The closest first.")
    citation: str = Field(description="That of its closest evidence.")


class Block(BaseModel):
    start: int
    end: int
    kind: Kind
    speaker: str | None


class Place(BaseModel):
    start: int
    name: str = Field(description="As citations have it.")
    page: int | None


class Source(BaseModel):
    id: str = Field(description="The file's name.")
    text: str
    blocks: list[Block] = Field(description="Its paragraphs, headings and so on.")
    places: list[Place] = Field(description="The start of each page, or else of each block.")


class Checked(BaseModel):
    id: str
    summary: str
    support: float | None = Field(description="That of the weakest sentence.")
    sentences: list[CitedSentence]
    source_truncated: bool
    notes: list[str] = Field(description="What a reader should know, such as pages that could not be read.")
    sources: list[Source] = Field(description="The one document, as it was read.")


class Health(BaseModel):
    status: Literal["ok"]
    waiting: int = Field(description="Texts in the queue.")


class Refusal(BaseModel):
    detail: str = Field(description="The reason.")
