"""`sumtk extract`."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.core.errors import SumtkError, printable
from sumtk.core.options import fields
from sumtk.core.registry import import_user_dir
from sumtk.documents.document import Document
from sumtk.documents.folders import Documents, Outcome, cause_of, id_of
from sumtk.documents.lines import or_stdin
from sumtk.documents.options import ReadOptions
from sumtk.documents.tables.formats import format_by_name


def command(
    paths: Annotated[list[Path], typer.Argument(help="Documents, or folders of them. - is plain text from stdin.")],
    format: Annotated[
        Literal["text", "jsonl"], typer.Option(help="jsonl adds each block's kind, speaker, and page or time.")
    ] = "text",
    encoding: Annotated[str, typer.Option(help=fields(ReadOptions)["encoding"].help)] = "utf-8",
    user_dir: Annotated[Path | None, typer.Option(help="A folder of plug-ins that add readers.")] = None,
) -> None:
    """Print the text of documents, as it is read.

    The other commands take a .txt or .md file that is named by itself as one text on each line.
    generate --whole-file reads it as it is shown here.
    """
    if user_dir:
        import_user_dir(user_dir)
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    failed = []
    for path in paths:
        for document, error in _read(path, encoding, is_alone=len(paths) == 1):
            if error:
                failed.append(document.id)
            if format == "jsonl":
                print(json.dumps(_record(document, error), ensure_ascii=False))
            elif not error:
                print(document.text if is_one_file else f"==> {printable(document.id)} <==\n{document.text}\n")
    if failed:
        raise typer.Exit(1)


def _read(path: Path, encoding: str, is_alone: bool) -> Iterator[Outcome]:
    """Among several paths, an id starts with its path, since the names of two files may be the same."""
    try:
        format_by_name(or_stdin(path))  # refuses a spreadsheet or an archive
        for document, error in Documents.at(or_stdin(path)).read(encoding):
            id = document.id if is_alone else id_of(path / document.id if path.is_dir() else path)
            yield Outcome(replace(document, id=id), error)
    except (SumtkError, OSError) as error:
        logging.getLogger("sumtk").error("%s", cause_of(error, path))
        yield Outcome(Document(id_of(Path(path.name) if is_alone else path), "", ()), cause_of(error, path))


def _record(document: Document, error: str | None) -> dict[str, Any]:
    blocks = [block._asdict() | document.place(block.start, block.end)._asdict() for block in document.blocks]
    places = [{"start": mark.start} | mark.place._asdict() for mark in document.marks]
    record = {"id": document.id, "error": error, "text": document.text, "warnings": document.warnings or None}
    return _stated(record) | {"blocks": list(map(_stated, blocks)), "places": list(map(_stated, places))}


def _stated(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
