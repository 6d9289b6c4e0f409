"""The OpenAPI description. Its options, defaults and limits are those that the running server checks requests by."""

import math
from typing import Any

from sumtk import __version__
from sumtk.apps.serving.requests import Checker
from sumtk.core.options import Field

Schema = dict[str, Any]
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "A browser sent the request from another site's page.",
    "408": "The body took too long to arrive.",
    "413": "The body, the number of texts or a text is over its limit.",
    "422": "A field or an option is unknown, of the wrong type, or over its limit.",
    "503": "The queue is full. Retry-After gives the seconds to wait.",
}


def describe(checker: Checker, needs_token: bool) -> Schema:
    health = {"200": _response("The model is loaded.", "Health")}
    described: Schema = {
        "openapi": "3.1.0",
        "info": {"title": "sumtk", "version": __version__, "description": "Summaries of texts."},
        "paths": {
            "/summarize": _post("summarize", "Summarize texts.", "Result", needs_token),
            "/explain": _post("explain", "Summarize texts, and trace each summary's words.", "Explained", needs_token),
            "/health": {
                "get": {"operationId": "health", "summary": "Whether the model is ready.", "responses": health}
            },
        },
        "components": {"schemas": _request_schemas(checker) | _response_schemas()},
    }
    if needs_token:
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return described


def _post(name: str, summary: str, result: str, needs_token: bool) -> Schema:
    responses = {"200": _response("One result for each text, in order.", f"{result}List")}
    for status, meaning in _REFUSALS.items():
        if status != "401" or needs_token:
            responses[status] = _response(meaning, "Refusal")
    operation = {
        "operationId": name,
        "summary": summary,
        "requestBody": {"required": True, "content": {"application/json": {"schema": _named("Request")}}},
        "responses": responses,
        "security": [{"token": []}] if needs_token else [],
    }
    return {"post": operation}


def _request_schemas(checker: Checker) -> dict[str, Schema]:
    limits = checker.limits
    text = {"type": "string", "maxLength": limits.max_text_chars}
    request = {
        "type": "object",
        "description": f"At most {limits.max_body_bytes:,} bytes.",
        "properties": {"texts": _list(text) | {"maxItems": limits.max_texts}, "options": _named("Options")},
        "required": ["texts"],
        "additionalProperties": False,
    }
    options = {name: _option(field) for name, field in checker.accepted.items()}
    return {"Request": request, "Options": {"type": "object", "properties": options, "additionalProperties": False}}


def _option(field: Field) -> Schema:
    schema: Schema = {"type": "string", "enum": list(field.choices)} if field.choices else {"type": _TYPES[field.kind]}
    if field.min is not None:
        schema["minimum"] = field.min
    if field.max is not None and math.isfinite(field.max):
        schema["maximum"] = field.max
    if field.repeated:
        schema = _list(schema)
    if field.optional:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return schema | {"description": field.help, "default": field.default}


def _response_schemas() -> dict[str, Schema]:
    summary = {
        "summary": _value("string", "The summary. A blank text has a blank one."),
        "score": _value(["number", "null"], "What the search ranked it by."),
        "log_prob": _value(["number", "null"], "Its log-probability."),
        "summary_truncated": _value("boolean", "Whether it ran into the length limit."),
    }
    result = summary | {
        "source_truncated": _value("boolean", "Whether the text was longer than the model reads."),
        "nbest": _list(_named("Summary")),
    }
    place_and_weight = {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "number"}], "maxItems": 2}
    part = {
        "text": _value("string", "A word, or what stands between two words."),
        "word": _value("boolean", "Whether it is a word."),
        "new": _value("boolean", "Whether it is a word that the source lacks."),
        "drew_on": _list(place_and_weight) | {"description": "Places in `source`, each with its weight."},
    }
    explanation = {
        "basis": {"type": "string", "enum": ["attention", "same_words"], "description": "Where the weights come from."},
        "source": _list({"type": "string"}) | {"description": "The source's words, and what stands between them."},
        "read": _value("integer", "How many of those the model read."),
        "summary": _list(_object(part)),
    }
    return {
        "Summary": _object(summary),
        "Result": _object(result),
        "ResultList": _object({"results": _list(_named("Result"))}),
        "Explained": _object(result | {"explanation": _object(explanation)}),
        "ExplainedList": _object({"results": _list(_named("Explained"))}),
        "Health": _object({"status": _value("string", "ok"), "waiting": _value("integer", "Texts in the queue.")}),
        "Refusal": _object({"detail": _value("string", "The reason.")}),
    }


def _response(meaning: str, name: str) -> Schema:
    return {"description": meaning, "content": {"application/json": {"schema": _named(name)}}}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _value(kind: str | list[str], meaning: str) -> Schema:
    return {"type": kind, "description": meaning}
