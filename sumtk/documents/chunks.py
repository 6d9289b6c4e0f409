"""CNN/DailyMail as See et al. (2017) published it: `.bin` files, whole or in numbered chunks.

Each record is a length of 8 bytes, then a serialized `tf.Example` with the features `article` and `abstract`.
"""

import glob
import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.documents.lines import MAX_ROW
from sumtk.documents.tables.fields import Request, TableRows
from sumtk.documents.tables.records import Records, select_fields

_CHUNK = re.compile(r"(?P<split>[^.].*)_(?P<number>\d+)\.bin")
_SENTENCE_TAG = re.compile(r"</?s>")
_LENGTH_BYTES = 8
# The part of TensorFlow's schema that these files use.
_SCHEMA = """
name: "example.proto"
message_type { name: "Example"  field { name: "features" number: 1 label: LABEL_OPTIONAL type_name: "Features" } }
message_type { name: "Features" field { name: "entries"  number: 1 label: LABEL_REPEATED type_name: "Entry" } }
message_type { name: "Entry"    field { name: "key"      number: 1 label: LABEL_OPTIONAL type: TYPE_BYTES }
                                field { name: "feature"  number: 2 label: LABEL_OPTIONAL type_name: "Feature" } }
message_type { name: "Feature"  field { name: "texts"    number: 1 label: LABEL_OPTIONAL type_name: "Texts" } }
message_type { name: "Texts"    field { name: "values"   number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
"""


def chunks_at(path: Path) -> list[Path]:
    """The files that `path` names, in order: itself, a folder's chunks, or for a prefix P, P.bin or P_000.bin onward.

    Empty if they are not of this format.
    """
    whole = path if path.exists() else Path(f"{path}.bin")
    if whole.is_file():
        return [whole] if whole.suffix == ".bin" and _starts_like_a_record(whole) else []
    candidates = path.glob("*.bin") if path.is_dir() else path.parent.glob(f"{glob.escape(path.name)}_*.bin")
    named = ((_CHUNK.fullmatch(each.name), each) for each in candidates)
    found = sorted((name["split"], int(name["number"]), each) for name, each in named if name and each.is_file())
    if not path.is_dir():
        found = [each for each in found if each[0] == path.name]
    if not any(_starts_like_a_record(each) for _, _, each in found):
        return []
    if len(splits := sorted({split for split, _, _ in found})) > 1:
        raise SumtkError(
            f"{path} holds the chunks of several splits: {', '.join(splits)}. Name one file, or give preprocess one "
            f"split, as in {path / splits[0]}."
        )
    return [each for _, _, each in found]


def _starts_like_a_record(path: Path) -> bool:
    """A short length and then the tag of `features`. No text starts so, in any encoding."""
    with path.open("rb") as file:
        return file.read(_LENGTH_BYTES + 1)[3:] == b"\0\0\0\0\0\n"


def read_chunks(request: Request, path: Path) -> TableRows:
    """The fields are named as a story's are. The highlights have one sentence on each line."""
    return select_fields(request, (record for each in chunks_at(path) for record in _records(each)))


def _records(path: Path) -> Records:
    from google.protobuf.message import DecodeError

    for number, serialized in _serialized(path):
        try:
            entries = _example_class().FromString(serialized).features.entries
            texts = {entry.key: b" ".join(entry.feature.texts.values) for entry in entries}
            article = texts[b"article"].decode()
            abstract = texts[b"abstract"].decode()
        except (DecodeError, KeyError, UnicodeDecodeError):
            raise _damaged(path, number, "is not a tf.Example with an article and an abstract in UTF-8") from None
        sentences = filter(None, map(str.strip, _SENTENCE_TAG.split(abstract)))
        yield f"{path.name}, record {number}", {"article": article, "highlights": "\n".join(sentences)}


def _serialized(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        for number in count(1):
            if not (start := file.read(_LENGTH_BYTES)):
                return
            length = int.from_bytes(start, "little")
            if length > MAX_ROW:
                raise _damaged(path, number, f"is over the limit of {MAX_ROW:,} bytes")
            serialized = file.read(length)
            if len(start) + len(serialized) < _LENGTH_BYTES + length:
                raise _damaged(path, number, "is cut short")
            yield number, serialized


def _damaged(path: Path, number: int, fault: str) -> SumtkError:
    return SumtkError(f"{path}: record {number} {fault}. Fetch or make the file again.")


@cache
def _example_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

    pool = descriptor_pool.DescriptorPool()  # of its own, so that it cannot clash with TensorFlow's
    pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))
