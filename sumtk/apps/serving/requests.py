"""From a request's body to texts and options that are safe to give the model, or to a refusal that says why not."""

import math
import reprlib
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Any, NamedTuple

import pydantic
from pydantic_core import ErrorDetails

from sumtk.apps.serving.bodies import parse_json
from sumtk.apps.serving.options import Limits
from sumtk.apps.serving.refusals import Refusal, limit_of
from sumtk.core.options import Field
from sumtk.summarizing import Summarizer
from sumtk.summarizing.endpoint.backend import EndpointBackend
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.options import GenerateOptions

_EXAMPLE = '{"texts": ["A text."], "options": {"max_len": 20}}'
_LARGEST_NUMBER = 1000  # for a weight or a temperature with no bound of its own: far larger ones overflow float32
_LARGEST_SHORTLIST = 10_000  # the model keeps a copy of its output layer for each of the last few shortlists
_ONLY_LOWERED = ("max_source_len", "batch_size", "max_tokens")  # together they decide the memory of a batch
_LIMITED_BY = {"beam": "max_beam", "nbest": "max_beam", "min_len": "max_summary_len", "max_len": "max_summary_len"}
STRICT = pydantic.ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
# After a function, pydantic counts a length in Python. That lets in half of an emoji, where a client has cut a text.
Text = Annotated[str, pydantic.AfterValidator(lambda text: text)]


class Order(NamedTuple):
    """What one request asks for."""

    texts: list[str]
    options: GenerateOptions
    explain: bool


class Orders:
    """`defaults` are the server's own options. A request may always ask for those, whatever the limits."""

    def __init__(self, summarizer: Summarizer, defaults: GenerateOptions, limits: Limits) -> None:
        self.limits = limits
        self.defaults = defaults
        self.accepted = summarizer.backend.accepted
        self._summarizer = summarizer
        declared: dict[str, Any] = {name: self._declared(field) for name, field in self.accepted.items()}
        options: Any = pydantic.create_model("Options", __config__=STRICT, **declared)
        text = Annotated[Text, pydantic.Field(max_length=limits.max_text_chars)]
        self.body: Any = pydantic.create_model(
            "Request",
            __config__=STRICT,
            __doc__=f"At most {limits.max_body_bytes:,} bytes.",
            texts=(list[text], pydantic.Field(max_length=limits.max_texts)),
            options=(options | None, None),
        )

    def settings(self) -> dict[str, Any]:
        """What the page must know of the model, and to ask for an explanation."""
        return {
            "has_attention": isinstance(self._summarizer.backend, NeuralBackend),
            "uses_endpoint": isinstance(self._summarizer.backend, EndpointBackend),
            "reads_whole": self.defaults.reads_whole,
            "long": self.defaults.long if self.defaults.reads_whole else "whole",
            "max_text_chars": self.limits.max_text_chars,
            "max_body_bytes": self.limits.max_body_bytes,
        }

    def _declared(self, field: Field) -> tuple[Any, Any]:
        """An option's type, with the bounds that hold for a request, and the server's default."""
        lowest, highest = self._bounds(field)
        kind: Any = Annotated[field.kind, pydantic.Field(ge=lowest, le=highest)]
        if field.repeated:
            kind = list[kind]
        if field.optional:
            kind = kind | None
        return kind, pydantic.Field(getattr(self.defaults, field.name), description=field.help)

    def _bounds(self, field: Field) -> tuple[float | None, float | None]:
        default = getattr(self.defaults, field.name)
        if field.name in _ONLY_LOWERED:
            return field.min, default
        if field.name in _LIMITED_BY:
            return field.min, max(default, getattr(self.limits, _LIMITED_BY[field.name]))
        if field.name == "shortlist":
            return field.min, max(default, _LARGEST_SHORTLIST)
        if field.kind is float:
            own = default if field.repeated else [default or 0]
            largest = max([_LARGEST_NUMBER, *map(abs, own)])
            return -largest if field.min is None else field.min, largest if field.max is None else field.max
        return field.min, None if field.max == math.inf else field.max

    def order(self, body: bytes, explain: bool) -> Order:
        try:
            request = self.body.model_validate(parse_json(body, _EXAMPLE))
        except pydantic.ValidationError as error:
            raise self._refusal(error.errors()[0]) from None
        given = request.options.model_dump(exclude_unset=True) if request.options else {}
        reads_less = given.get("max_source_len", math.inf) < self.defaults.max_source_len
        if reads_less and self.defaults.long == "whole":
            given.setdefault("long", "cut")
        options = self._summarizer.options(given, over=self.defaults) if given else self.defaults
        if reads_less and options.reads_whole:  # tiny pieces would be countless
            raise Refusal(422, "With long, the size of a piece is the server's to set. Leave out max_source_len.")
        longest = max(self.defaults.max_len, self.limits.max_summary_len)  # for a chat model, max_words raises max_len
        return Order(request.texts, replace(options, max_len=min(options.max_len, longest)), explain)

    def _refusal(self, error: ErrorDetails) -> Refusal:
        value = error["input"]
        match error["type"], error["loc"]:
            case "too_long", ["texts"]:
                limit = limit_of(self.limits.max_texts, "max_texts")
                return Refusal(413, f"The request has {len(value):,} texts, over {limit}. Send fewer at once.")
            case "too_long" | "string_too_long", ["texts", at]:
                limit = limit_of(self.limits.max_text_chars, "max_text_chars")
                return Refusal(413, f"texts[{at}] has {len(value):,} characters, over {limit}. Shorten it.")
            case "less_than_equal", ["options", str(name)] if name in _LIMITED_BY or name in _ONLY_LOWERED:
                limit = limit_of(error["ctx"]["le"], _LIMITED_BY.get(name, name))
                return Refusal(422, f"{name} is {value:,}, over {limit}.")
            case "extra_forbidden", ["options", str(name)]:
                close = get_close_matches(name[:100], list(self.accepted), n=1)
                hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(self.accepted)}."
                return Refusal(422, f"There is no option {reprlib.repr(name)}. {hint}")
            case "extra_forbidden", [name]:
                return Refusal(422, f"The body has no field {reprlib.repr(name)}. Write it as in {_EXAMPLE}.")
            case _, ["texts", at]:
                return Refusal(422, f"texts[{at}] must be a string.")
            case _, ["options"]:
                return Refusal(422, f"options must be an object. The options are {', '.join(self.accepted)}.")
            case _, ["options", name, *_]:
                return Refusal(422, f"{name} {error['msg'].replace('Input should', 'must')}.")
        return Refusal(422, f"The body must be an object, with a list of texts and any options, as in {_EXAMPLE}.")
