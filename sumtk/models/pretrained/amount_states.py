"""The rule that every amount of a summary is one of its source's, as a table from a state and a character to a state.

An amount has a head, such as `-$2.5`, and a tail, such as ` million`. Within either, a state knows which of the
source's amounts still fit. Its row is that of the state in which the text would be had the amount ended, but for the
characters that carry the amount on. With "1,350 jobs" in the source, the row of "1," bars all but "3".
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache

from sumtk.data.automaton import BARRED
from sumtk.text.amounts import CURRENCIES, LONE_WORDS, MEANINGS, MINUS, SHARES, SMALL_FIGURES, SPELLINGS, Amount
from sumtk.text.numerals import DASHES, NUMERAL

# Characters that act alike share one of these.
LETTER, MARK, OPENER = "z", "!", "("
UNSPELT = "\ufffd"  # the unknown piece
_SYMBOLS = CURRENCIES + SHARES + SMALL_FIGURES
_SIGNS = MINUS + "+"

Row = list[int]
Tails = frozenset[tuple[str, ...]]
Heads = frozenset[tuple[str, tuple[str, ...]]]  # what is still to be written of each head, and its tail
_NO_TAIL: Tails = frozenset([()])


@cache
def _is_joint(character: str) -> bool:
    return not character.isdecimal() and NUMERAL.fullmatch(f"1{character}1") is not None


@cache
def kind(character: str) -> str:
    """The character itself if it can matter to an amount, and otherwise the one that stands for its like."""
    is_byte = "\udc80" <= character <= "\udcff"
    if character.isdecimal() or character in _SYMBOLS + _SIGNS + UNSPELT or is_byte or _is_joint(character):
        return character
    if character.isspace():
        return " "
    if character.isalpha():
        return character if character.isascii() else LETTER
    return OPENER if character in "([" else MARK


@cache
def _next_letters(written: str, lone: bool) -> set[str]:
    words = LONE_WORDS if lone else MEANINGS
    return {word[len(written)] for word in words if word.startswith(written) and word != written}


class AmountStates:
    """The states for one source. `rows` has one for each, from BARRED on, with a column for each of `alphabet`."""

    def __init__(self, amounts: Iterable[Amount], alphabet: Sequence[str], as_read: Callable[[str], str]) -> None:
        """`as_read` gives a text as the model's pieces spell it."""
        self._alphabet = alphabet
        self._columns = {character: at for at, character in enumerate(alphabet)}
        self._in_words = [character.isalnum() for character in alphabet]
        self._as_read = as_read
        self._recipes: list[tuple[Callable[..., Row], tuple[Hashable, ...]]] = [(self._barred, ())]
        self._states: dict[Hashable, int] = {}
        self._rows: dict[int, Row] = {}
        self.wrong_words: dict[int, str] = {}  # the states after a word that is barred unless it goes on

        amounts = list(amounts)
        self._heads = frozenset((head, each.tail) for each in amounts if each.number for head in self._spelt(each))
        self._lone = frozenset(each.tail for each in amounts if not each.number) | _NO_TAIL
        self.start = self._state(self._outside, " ")
        self.after_hyphen = self._state(self._outside, "-")
        self.rows: list[Row] = []
        while len(self.rows) < len(self._recipes):  # a row may name new states
            self.rows.append(self._row(len(self.rows)))

    def _spelt(self, amount: Amount) -> set[str]:
        heads = set()
        for sign in MINUS if amount.sign == "-" else [amount.sign]:
            heads.add(sign + amount.currency + amount.number)
            if amount.currency:
                heads.add(f"{amount.currency}{sign}{amount.number}")
                heads.add(f"{sign}{amount.currency} {amount.number}")
        return {self._as_read(head).lower() for head in heads}

    # The table

    def _state(self, make_row: Callable[..., Row], *arguments: Hashable) -> int:
        key = (make_row.__name__, arguments)
        if key not in self._states:
            self._states[key] = len(self._recipes)
            self._recipes.append((make_row, arguments))
        return self._states[key]

    def _row(self, state: int) -> Row:
        if state not in self._rows:
            make_row, arguments = self._recipes[state]
            self._rows[state] = make_row(*arguments)
        return self._rows[state]

    def _after(self, state: int, character: str) -> int:
        return self._row(state)[self._columns.get(character, self._columns[MARK])]

    def _changed(self, row: Row, changes: Mapping[str, int]) -> Row:
        """BART can also spell a character byte by byte, which takes a state after each byte but the last."""
        row = list(row)
        by_first_byte = defaultdict(list)
        for spelling, state in changes.items():
            if spelling in self._columns:
                row[self._columns[spelling]] = state
            first, *others = spelling.encode("utf-8", "surrogateescape")
            if others and chr(0xDC00 + first) in self._columns:
                by_first_byte[chr(0xDC00 + first)].append((bytes(others).decode("ascii", "surrogateescape"), state))
        for byte, rests in by_first_byte.items():
            column = self._columns[byte]
            row[column] = self._state(self._inside_a_character, row[column], frozenset(rests))
        return row

    # The kinds of state

    def _barred(self) -> Row:
        return [BARRED] * len(self._alphabet)

    def _inside_a_character(self, otherwise: int, rests: frozenset[tuple[str, int]]) -> Row:
        return self._changed(self._row(otherwise), dict(rests))

    def _outside(self, previous: str) -> Row:
        """After a space, a hyphen, a MARK or a LETTER."""
        after = {each: self._state(self._outside, each) for each in (" ", "-", MARK, LETTER)}
        row = []
        for character in self._alphabet:
            if character.isdecimal():
                row.append(BARRED)
            elif character.isalpha() or character == UNSPELT:
                row.append(after[LETTER])
            elif character in _SIGNS:
                row.append(after["-"])
            else:
                row.append(after[" " if character in (" ", OPENER) else MARK])

        changes = dict.fromkeys(_SYMBOLS, BARRED)
        no_digit = self._state(self._no_digit, "")
        changes |= {tail[0]: no_digit for tail in self._lone if tail and tail[0] in _SYMBOLS}
        if previous in " -":
            changes["."] = no_digit
        if previous == " ":
            changes |= dict.fromkeys(_SIGNS, self._state(self._no_digit, CURRENCIES + "."))
        if any(head.startswith(UNSPELT) for head, _ in self._heads):  # it may turn out to be that currency sign
            changes[UNSPELT] = no_digit
        if previous != LETTER:
            for letter in _next_letters("", lone=True):
                changes[letter] = self._word(self._lone, after[LETTER], letter, lone=True)
        cannot_start = {" ": "", "-": _SIGNS}.get(previous, _SIGNS + ".")
        heads = frozenset(each for each in self._heads if each[0][0] not in cannot_start)
        return self._with_heads(self._changed(row, changes), heads)

    def _no_digit(self, nor: str) -> Row:
        """After a sign, a point or the like, to which a digit would add."""
        changes = {each: BARRED for each in self._alphabet if each.isdecimal()}
        changes |= dict.fromkeys(SMALL_FIGURES + nor, BARRED)
        if "." in nor:
            changes["."] = self._state(self._no_digit, "")
        return self._changed(self._row(self._state(self._outside, MARK)), changes)

    def _after_a_number(self) -> Row:
        no_digit = self._state(self._no_digit, "")
        joints = [each for each in (*self._alphabet, *DASHES) if _is_joint(each)]
        return self._changed(self._row(no_digit), dict.fromkeys(joints, no_digit))

    def _with_heads(self, row: Row, heads: Heads) -> Row:
        by_character = defaultdict(set)
        for head, tail in heads:
            by_character[head[0]].add((head[1:], tail))
        changes = {}
        for character, rests in by_character.items():
            if tails := frozenset(tail for rest, tail in rests if not rest):
                ended = self._tail(tails, self._state(self._after_a_number))
            else:
                ended = row[self._columns[character]] if character in self._columns else BARRED
            longer = frozenset(each for each in rests if each[0])
            changes[character] = self._state(self._in_a_head, longer, ended) if longer else ended
        return self._changed(row, changes)

    def _in_a_head(self, heads: Heads, ended: int) -> Row:
        return self._with_heads(self._row(ended), heads)

    def _tail(self, tails: Tails, outside: int, gap: str = "") -> int:
        """The state where one of `tails` must follow. The text would be in the state `outside` if the amount ended."""
        return self._state(self._before_a_part, tails, outside if () in tails else BARRED, gap) if tails else BARRED

    def _before_a_part(self, tails: Tails, ended: int, gap: str) -> Row:
        changes = {}
        for letter in _next_letters("", lone=False):
            # A single letter may be a joint, as in 18h34, and is a scale only with no gap before it.
            after = self._state(self._outside, LETTER) if gap and ended != BARRED else self._after(ended, letter)
            changes[letter] = self._word(tails, after, letter, glued=not gap)
        if not gap:
            changes |= {each: self._tail(tails, self._after(ended, each), gap=each) for each in " -"}
        if gap != "-":
            rests = defaultdict(set)
            for tail in tails:
                if tail and tail[0] in _SYMBOLS:
                    rests[self._as_read(tail[0])].add(tail[1:])
            no_digit = self._state(self._no_digit, "")
            changes |= {symbol: self._tail(frozenset(rest), no_digit) for symbol, rest in rests.items()}
        return self._changed(self._row(ended), changes)

    def _word(self, tails: Tails, ended: int, written: str, lone: bool = False, glued: bool = False) -> int:
        """The state after the start of a word that could be a part of a tail."""
        fitting = frozenset(
            tail
            for tail in tails
            if tail and any(word.startswith(written) for word in SPELLINGS.get(tail[0], ()) if len(word) > 1 or glued)
        )
        if not fitting and ended == BARRED:
            return BARRED
        is_whole = written in (LONE_WORDS if lone else MEANINGS) and (len(written) > 1 or glued)
        state = self._state(self._in_a_word, fitting, ended, written, lone, is_whole)
        if is_whole and not fitting:
            self.wrong_words[state] = written
        return state

    def _in_a_word(self, tails: Tails, ended: int, written: str, lone: bool, is_whole: bool) -> Row:
        row = self._row(ended)
        if is_whole:
            rests = frozenset(tail[1:] for tail in tails if written in SPELLINGS[tail[0]])
            after = self._row(self._tail(rests, self._state(self._outside, LETTER)))
            row = [own if goes_on else other for goes_on, own, other in zip(self._in_words, row, after, strict=True)]
        changes = {}
        for letter in _next_letters(written, lone):
            outside = self._state(self._outside, " " if letter == " " else LETTER) if ended != BARRED else BARRED
            changes[letter] = self._word(tails, outside, written + letter, lone)
        return self._changed(row, changes)
