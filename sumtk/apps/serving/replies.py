"""What the routes answer with, for the OpenAPI description."""

from typing import Literal

from pydantic import BaseModel, Field

REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "A browser sent the request from another site's page.",
    408: "The body took too long to arrive.",
    413: "The body, the number of texts or a text is over its limit.",
    422: "A field or an option is unknown, of the wrong type, or over its limit.",
    503: "The queue is full. Retry-After gives the seconds to wait.",
}


class Summary(BaseModel):
    summary: str = Field(description="The summary. A blank text has a blank one.")
    score: float | None = Field(description="What the search ranked it by.")
    log_prob: float | None = Field(description="Its log-probability.")
    summary_truncated: bool = Field(description="Whether it ran into the length limit.")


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
    read: int = Field(description="How many of those the model read.")
    summary: list[Part]


class Explained(Result):
    explanation: Explanation


class ResultList(BaseModel):
    results: list[Result] = Field(description="One for each text, in order.")


class ExplainedList(BaseModel):
    results: list[Explained] = Field(description="One for each text, in order.")


class Health(BaseModel):
    status: Literal["ok"]
    waiting: int = Field(description="Texts in the queue.")


class Refusal(BaseModel):
    detail: str = Field(description="The reason.")
