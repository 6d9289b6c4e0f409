"""From a request's body to texts and options that are safe to give the model, or to a refusal that says why not."""

import json
import re
import reprlib
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from sumtk.apps.serving.options import Limits
from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields
from sumtk.summarizing import Summarizer
from sumtk.summarizing.options import GenerateOptions

_EXAMPLE = '{"texts": ["A text."], "options": {"max_len": 20}}'
_LARGEST_NUMBER = 1000  # for a weight or a temperature with no bound of its own: far larger ones overflow float32
_LARGEST_SHORTLIST = 10_000  # the model keeps a copy of its output layer for each of the last few shortlists
_ONLY_LOWERED = ("max_source_len", "batch_size", "max_tokens")  # together they decide the memory of a batch
_LIMITED_BY = {"beam": "max_beam", "nbest": "max_beam", "min_len": "max_summary_len", "max_len": "max_summary_len"}
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*[a-z])")


class Refusal(Exception):
    """A request that gets no summaries: the HTTP status, and the reason as its client reads it."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    @classmethod
    def of_mistake(cls, error: SumtkError) -> "Refusal":
        """With the message's flags spelt as a request spells them: max_len for --max-len."""
        return cls(422, _FLAG.sub(lambda found: found[1].replace("-", "_"), str(error)))


class Order(NamedTuple):
    """What one request asks for."""

    texts: list[str]
    options: GenerateOptions
    explain: bool


class Checker:
    """`defaults` are the server's own options. A request may always ask for those, whatever the limits."""

    def __init__(self, summarizer: Summarizer, defaults: GenerateOptions, limits: Limits) -> None:
        self.limits = limits
        self.defaults = defaults
        self.accepted = {name: self._limited(field) for name, field in fields(GenerateOptions).items()}
        self._summarizer = summarizer

    def _limited(self, field: Field) -> Field:
        """The option with the server's default, and with the bounds that hold for a request."""
        default = getattr(self.defaults, field.name)
        field = replace(field, default=default)
        if field.name in _ONLY_LOWERED:
            return replace(field, max=default)
        if field.name in _LIMITED_BY:
            return replace(field, max=max(default, getattr(self.limits, _LIMITED_BY[field.name])))
        if field.name == "shortlist":
            return replace(field, max=max(default, _LARGEST_SHORTLIST))
        if field.kind is float:
            own = default if field.repeated else [default or 0]
            largest = max([_LARGEST_NUMBER, *map(abs, own)])
            lowest = -largest if field.min is None else field.min
            return replace(field, min=lowest, max=largest if field.max is None else field.max)
        return field

    def order(self, body: bytes, explain: bool) -> Order:
        content = _parse(body)
        if not isinstance(content, dict):
            raise Refusal(422, f"The body must be an object, as in {_EXAMPLE}.")
        if unknown := content.keys() - {"texts", "options"}:
            raise Refusal(422, f"The body has no field {reprlib.repr(min(unknown))}. Write it as in {_EXAMPLE}.")
        return Order(self._texts(content.get("texts")), self._options(content.get("options")), explain)

    def _texts(self, texts: Any) -> list[str]:
        if not isinstance(texts, list):
            raise Refusal(422, f"texts must be a list of strings, as in {_EXAMPLE}.")
        if len(texts) > self.limits.max_texts:
            limit = f"{self.limits.max_texts:,} (the server's --max-texts)"
            raise Refusal(413, f"The request has {len(texts):,} texts, over the limit of {limit}. Send fewer at once.")
        for at, text in enumerate(texts):
            if not isinstance(text, str):
                raise Refusal(422, f"texts[{at}] must be a string, not {_json_kind(text)}.")
            if len(text) > self.limits.max_text_chars:
                limit = f"{self.limits.max_text_chars:,} (the server's --max-text-chars)"
                raise Refusal(413, f"texts[{at}] has {len(text):,} characters, over the limit of {limit}. Shorten it.")
        return texts

    def _options(self, given: Any) -> GenerateOptions:
        if given is None or given == {}:
            return self.defaults
        if not isinstance(given, dict):
            raise Refusal(422, f"options must be an object, as in {_EXAMPLE}.")
        for name, value in given.items():
            if name not in self.accepted:
                raise Refusal(422, f"There is no option {reprlib.repr(name)}. {self._hint(name)}")
            self._require_allowed(name, value)
        try:
            options = self._summarizer.options(given, over=self.defaults)
        except SumtkError as error:
            raise Refusal.of_mistake(error) from None
        for name in _LIMITED_BY:  # one option can raise another, as nbest does the beam
            if getattr(options, name) > self.accepted[name].max:
                reason = f"These options need a {name} of {getattr(options, name):,}, over {self._limit_on(name)}."
                raise Refusal(422, reason)
        if options.long and options.max_source_len < self.defaults.max_source_len:  # tiny pieces would be countless
            raise Refusal(422, "With long, the size of a piece is the server's to set. Leave out max_source_len.")
        return options

    def _require_allowed(self, name: str, value: Any) -> None:
        if wanted := fields(GenerateOptions)[name].wanted(value):
            raise Refusal(422, f"{name} must be {wanted}.")
        if wanted := self.accepted[name].wanted(value):
            if name in _LIMITED_BY or name in _ONLY_LOWERED:
                raise Refusal(422, f"{name} is {value:,}, over {self._limit_on(name)}.")
            raise Refusal(422, f"On this server, {name} must be {wanted}.")

    def _limit_on(self, name: str) -> str:
        setting = _LIMITED_BY.get(name, name).replace("_", "-")
        return f"the limit of {self.accepted[name].max:,} (the server's --{setting})"

    def _hint(self, name: str) -> str:
        close = get_close_matches(name[:100], list(self.accepted), n=1)
        return f"Did you mean {close[0]}?" if close else f"The options are {', '.join(self.accepted)}."


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError as error:
        raise Refusal(400, f"The body is not UTF-8, at byte {error.start:,}. Encode it as that.") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Refusal(400, f"The body is not JSON ({where}: {error.msg}). Write it as in {_EXAMPLE}.") from None
    except (RecursionError, ValueError):
        raise Refusal(400, "The body is nested too deeply, or has a number with thousands of digits.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise Refusal(422, f"The body gives {reprlib.repr(repeated)} twice. Give it once.")
    return content


def _json_kind(value: Any) -> str:
    return {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}.get(type(value), "a number")
