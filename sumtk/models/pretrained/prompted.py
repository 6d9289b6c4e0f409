"""A text inside a prompt, as pieces: its length, where to cut it, and the characters that its unknown pieces hide."""

from collections.abc import Sequence
from typing import NamedTuple

from sumtk.core.caching import cached
from sumtk.core.errors import SumtkError
from sumtk.data.vocabulary import UNK
from sumtk.models.pretrained.pieces import Piece, Pieces
from sumtk.text.cleaning import normalize
from sumtk.text.numerals import NUMERAL

PLACE = "{text}"
_MOST_PIECES_OF_A_WORD = 16  # a longer word, as in a script without spaces, may be cut inside
_MOST_CHARACTERS_OF_A_PIECE = 200
_NEIGHBOURS = 4  # pieces on each side that tell one unknown piece from another


class Read(NamedTuple):
    """Those `inside` count their characters from the start of the text."""

    before: list[Piece]
    inside: list[Piece]
    after: list[Piece]


def check_prompt(prompt: str) -> None:
    if prompt.count(PLACE) != 1:
        raise SumtkError(f'--prompt must hold {PLACE} once, where each text goes, as in "summarize: {PLACE}".')
    if any("\ud800" <= character <= "\udfff" for character in prompt):
        raise SumtkError("--prompt holds bytes that are not text. Give it in UTF-8.")


class Prompted:
    def __init__(self, pieces: Pieces, prompt: str, controls: int) -> None:
        """`controls` is the number of control tokens that go round the whole."""
        check_prompt(prompt)
        self._pieces = pieces
        self._before, self._after = prompt.split(PLACE)
        self._controls = controls
        self.read = cached(self._read, longest=20_000)  # a text is read to be cut, and again to be numbered

    def _read(self, text: str) -> Read:
        """The whole is encoded at once, since a word's pieces depend on what stands next to it."""
        start = len(self._before)
        read = Read([], [], [])
        for piece in self._pieces.encode(self._before + text + self._after):
            if start and piece.end <= start:
                read.before.append(piece)
            elif piece.start >= start + len(text):
                read.after.append(piece)
            else:
                read.inside.append(Piece(piece.id, max(0, piece.start - start), piece.end - start))
        return read

    def length(self, text: str) -> int:
        return self._controls + sum(map(len, self.read(text)))

    def cut(self, text: str, limit: int) -> str:
        """As much of the text's start as fits in `limit` pieces beside the whole prompt."""
        text = text[: limit * _MOST_CHARACTERS_OF_A_PIECE]
        while text and (excess := self.length(text) - limit) > 0:
            text = _shortened(text, self.read(text).inside, excess)
        return text

    def unspellable(self, text: str) -> str:
        return "".join(_covered(text, piece) for piece in self.read(text).inside if piece.id == UNK)

    def behind_unknown(self, ids: Sequence[int], at: int, text: str) -> str:
        """What the unknown piece `ids[at]` of a summary stands for: that of the text's with most neighbours alike."""
        pieces = self.read(text).inside

        texts = self._pieces.texts
        ends_a_word = at + 1 == len(ids) or texts[ids[at + 1]].startswith(" ")

        def shared_neighbours(position: int) -> float:
            ends_its_word = text[pieces[position].end :][:1] in ("", " ")
            score = 1.0 if ends_its_word == ends_a_word else 0.0
            for direction in (-1, 1):
                weight = 1.0
                for step in range(direction, direction * (_NEIGHBOURS + 1), direction):
                    inside = 0 <= at + step < len(ids) and 0 <= position + step < len(pieces)
                    if not inside or ids[at + step] != pieces[position + step].id:
                        break
                    if texts[ids[at + step]].startswith(" "):  # pieces of other words only break ties
                        weight = 0.1
                    score += weight
            return score

        unknown = [position for position, piece in enumerate(pieces) if piece.id == UNK]
        if not unknown:
            return ""
        best = max(unknown, key=shared_neighbours)
        covered = _covered(text, pieces[best])
        if best and pieces[best - 1].end > pieces[best].start and texts[pieces[best - 1].id].strip():
            # One character was read as several, as ¼ is as 1⁄4, and other pieces spell the rest.
            return "".join(each for each in normalize("NFKC", covered) if not self._pieces.as_read(each, ""))
        return covered


def _covered(text: str, piece: Piece) -> str:
    return text[piece.start : piece.end].replace(" ", "")


def _shortened(text: str, pieces: Sequence[Piece], excess: int) -> str:
    """`text` without at least its last `excess` pieces, cut between words if a word ends nearby."""
    kept = len(pieces) - excess
    if kept <= 0:
        return ""
    end = min(pieces[kept].start, len(text) - 1)
    space = text.rfind(" ", 0, end + 1)
    if space > 0 and space >= pieces[max(0, kept - _MOST_PIECES_OF_A_WORD)].start:
        end = space
    for number in NUMERAL.finditer(text):
        if 0 < number.start() < end < number.end():  # half a number would count as a number of the source
            end = number.start()
    return text[:end].rstrip()
