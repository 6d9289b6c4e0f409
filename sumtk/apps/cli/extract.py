"""`sumtk extract`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.core.errors import printable
from sumtk.core.options import fields
from sumtk.core.registry import import_user_dir
from sumtk.documents.document import Document
from sumtk.documents.lines import or_stdin
from sumtk.documents.named import Named
from sumtk.documents.options import ReadOptions


def command(
    paths: Annotated[list[Path], typer.Argument(help="Documents, or folders of them. - is plain text from stdin.")],
    format: Annotated[
        Literal["text", "jsonl"], typer.Option(help="jsonl adds each block's kind, speaker, and page or time.")
    ] = "text",
    encoding: Annotated[str, typer.Option(help=fields(ReadOptions)["encoding"].help)] = "utf-8",
    user_dir: Annotated[Path | None, typer.Option(help="A folder of plug-ins that add readers.")] = None,
) -> None:
    """Print the text of documents, as it is read.

    generate and preprocess take a .txt or .md file that is named by itself as one text on each line.
    generate --whole-file reads it as it is shown here.
    """
    if user_dir:
        import_user_dir(user_dir)
    inputs = Named([or_stdin(path) for path in paths])
    failed = []
    for document, error in inputs.read(encoding):
        if error:
            failed.append(document.id)
        if format == "jsonl":
            print(json.dumps(_record(document, error), ensure_ascii=False))
        elif not error:
            print(document.text if inputs.is_one_file else f"==> {printable(document.id)} <==\n{document.text}\n")
    if failed:
        raise typer.Exit(1)


def _record(document: Document, error: str | None) -> dict[str, Any]:
    blocks = [block._asdict() | document.place(block.start, block.end)._asdict() for block in document.blocks]
    places = [{"start": mark.start} | mark.place._asdict() for mark in document.marks]
    record = {"id": document.id, "error": error, "text": document.text, "warnings": document.warnings or None}
    return _stated(record) | {"blocks": list(map(_stated, blocks)), "places": list(map(_stated, places))}


def _stated(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
