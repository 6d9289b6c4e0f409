"""A masked number of a summary gets its digits from the input, and always a whole numeral's.

A *place* is where the summary has one number: one token, or several where the tokenizer cut the numeral apart.
Places that may be one date, as in `## november ####`, make a *phrase* and are filled from one stretch of the input.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sumtk.text import numerals
from sumtk.text.bpe import JOINER
from sumtk.text.finishing.fit import Fit
from sumtk.text.finishing.offers import InputNumbers, Masked, Offer, split_masked
from sumtk.text.pipeline import Pipeline
from sumtk.text.source import Source
from sumtk.text.tokenizers import SPACE, is_unspaced

_ALWAYS_JOIN = ("/", "⁄", "٫", "٬", ":")  # numbers with one of these between them read as one, however spaced
_ORDINAL_ENDINGS = {"1": "st", "2": "nd", "3": "rd"}


@dataclass(frozen=True)
class _Place:
    indices: range  # of the summary's tokens
    masked: Masked
    offers: list[Offer]


@dataclass(frozen=True)
class _Phrase:
    places: list[_Place]
    options: list[list[Offer]]  # each has an offer for each place
    links: list[str]  # what stands between the places


class _Merit(NamedTuple):
    """Compared field by field."""

    same_company: int  # places that have the same unit, suffix or month beside them as in the input
    fit: float
    same_form: bool  # the input has these numbers bare, or the summary does not


class _Choice(NamedTuple):
    merit: _Merit
    phrase: int
    option: list[Offer]


class NumberRestorer:
    """`names` are the words that the training text wrote with a capital."""

    def __init__(self, source: Source, pipeline: Pipeline, names: Container[str]) -> None:
        self._input = InputNumbers(source, pipeline)
        self._pipeline = pipeline
        self._names = names

    def can_fill(self, word: str) -> bool:
        masked = split_masked(word)
        return masked.shape in self._input.by_shape and bool(self._offers(masked))

    def has_choice(self, tokens: Sequence[str]) -> bool:
        for phrase in self._phrases(tokens):
            spellings = {tuple(map(self._input.spelling, option)) for option in phrase.options}
            if len(spellings) > 1:
                return True
        return False

    def restore(self, fit: Fit) -> dict[int, str]:
        """The text of each token that is part of a number, by its index. A place's first token takes it all."""
        phrases = self._phrases(fit.tokens)
        chosen = _choose(phrases, fit)
        filled = {}
        for number, phrase in enumerate(phrases):
            for order, place in enumerate(phrase.places):
                if number in chosen or self._pipeline.raw:  # in tokenized text, what cannot be filled stays masked
                    filled.update(dict.fromkeys(place.indices, ""))
                if number in chosen:
                    filled[place.indices.start] = self._spell(place.masked, chosen[number][order])
        return filled

    def _spell(self, masked: Masked, offer: Offer) -> str:
        digits = self._input.spelling(offer)
        suffix = masked.suffix
        if self._pipeline.language == "en" and suffix == "th" and offer.masked.suffix != "th":
            suffix = _ordinal_ending(digits)
        return masked.prefix + digits + suffix

    def _offers(self, masked: Masked) -> list[Offer]:
        """A number may take any suffix or particle. But it makes no new name, and no `7st`."""
        offers = self._input.by_shape.get(masked.shape, [])
        if self._is_name(masked.prefix):
            return [offer for offer in offers if offer.masked.prefix == masked.prefix]
        if self._pipeline.language == "en" and masked.suffix in _ORDINAL_ENDINGS.values():
            return [
                offer
                for offer in offers
                if masked.suffix in (offer.masked.suffix, _ordinal_ending(self._input.spelling(offer)))
            ]
        return offers

    def _is_name(self, prefix: str) -> bool:
        """As in `B-52`, `Q3` and `COVID-19`."""
        letters = prefix.removesuffix("-")
        is_initial = len(letters) == 1 and letters.upper() != letters.lower()
        return is_initial or letters != letters.lower() or letters in self._names

    def _places(self, tokens: Sequence[str]) -> Iterator[_Place]:
        """Where the summary has numbers. Tokens that would read as one numeral are one place, filled or not."""
        previous = None
        for place in self._known_places(tokens):
            if previous is None:
                previous = place
                continue
            joint = _between(tokens, previous, place).strip()
            if self._reads_as_one(previous.masked.shape, joint, place.masked.shape):
                masked = Masked(previous.masked.prefix, place.masked.shape, place.masked.suffix)
                indices = range(previous.indices.start, place.indices.stop)
                previous = _Place(indices, masked, self._input.by_joint.get(joint, []))
            else:
                yield previous
                previous = place
        if previous:
            yield previous

    def _known_places(self, tokens: Sequence[str]) -> Iterator[_Place]:
        """Each masked token, or the longest run of tokens that the input has as one numeral."""
        sizes = sorted({shape.count(" ") + 1 for shape in self._input.by_shape} - {1}, reverse=True)
        index = 0
        while index < len(tokens):
            size = next((size for size in sizes if self._is_numeral(tokens, index, size)), 1)
            text = " ".join(tokens[index : index + size])
            if "#" in text:
                masked = split_masked(text)
                yield _Place(range(index, index + size), masked, self._offers(masked))
            index += size

    def _is_numeral(self, tokens: Sequence[str], index: int, size: int) -> bool:
        if index + size > len(tokens) or not ("#" in tokens[index] or tokens[index] == "."):
            return False
        text = " ".join(tokens[index : index + size])
        if "#" not in text:
            return False
        shape = split_masked(text).shape
        return shape.count(" ") + 1 == size and shape in self._input.by_shape

    def _reads_as_one(self, left: str, joint: str, right: str) -> bool:
        link = numerals.link(left, joint, right)
        if link is not None and link in self._input.links.values():  # the input has separate numerals so
            return False
        if joint in ("", ":", ".") and link is None:  # the shapes are not those of thousands, a time or a date
            return False
        if joint == "" and self._pipeline.spaced_thousands:
            return True
        return joint in _ALWAYS_JOIN or (joint != "," and joint in self._input.by_joint)

    def _phrases(self, tokens: Sequence[str]) -> list[_Phrase]:
        phrases: list[_Phrase] = []
        for place in self._places(tokens):
            longer = self._extend(phrases[-1], place, tokens) if phrases else None
            if longer:
                phrases[-1] = longer
            else:
                phrases.append(_Phrase([place], [[offer] for offer in place.offers], []))
        return phrases

    def _extend(self, phrase: _Phrase, place: _Place, tokens: Sequence[str]) -> _Phrase | None:
        """The phrase with one more place, if the input links numerals as the summary links these."""
        last = phrase.places[-1]
        link = numerals.link(last.masked.shape, _between(tokens, last, place), place.masked.shape)
        if link is None:
            return None
        links = [*phrase.links, link]
        following = {offer.numerals.start: offer for offer in place.offers if not offer.partial}
        options = [
            [*option, following[option[-1].numerals.stop]]
            for option in phrase.options
            if option[-1].numerals.stop in following and self._input.links[option[-1].numerals.stop] == link
        ]
        # A date of the input with other shapes is better than one put together from two.
        options = options or self._linked_so(links)
        return _Phrase([*phrase.places, place], options, links) if options else None

    def _linked_so(self, links: list[str]) -> list[list[Offer]]:
        singles = self._input.singles
        return [
            singles[first : first + len(links) + 1]
            for first in range(len(singles) - len(links))
            if all(self._input.links[first + step] == link for step, link in enumerate(links, 1))
        ]


def _ordinal_ending(digits: str) -> str:
    return "th" if digits[-2:-1] == "1" else _ORDINAL_ENDINGS.get(digits[-1], "th")


def _between(tokens: Sequence[str], left: _Place, right: _Place) -> str:
    middle = tokens[left.indices.stop : right.indices.start]
    if SPACE in middle:  # characters
        return "".join(middle).replace(SPACE, " ")
    return " ".join([left.masked.suffix, *middle, right.masked.prefix]).replace(JOINER + " ", "")


def _choose(phrases: Sequence[_Phrase], fit: Fit) -> dict[int, list[Offer]]:
    """An option for each phrase that can have one: the surest first, and a numeral twice only if no other is left."""
    choices = [
        _Choice(_merit(phrase, option, fit), number, option)
        for number, phrase in enumerate(phrases)
        for option in phrase.options
    ]
    choices.sort(key=lambda choice: choice.merit, reverse=True)  # equals keep their order
    chosen: dict[int, list[Offer]] = {}
    used: set[int] = set()
    passed_over: set[int] = set()
    for choice in choices:
        if choice.phrase in chosen:
            continue
        wanted = {index for offer in choice.option for index in offer.numerals}
        if wanted & used:
            passed_over.add(choice.phrase)
        elif choice.merit.same_form or choice.phrase not in passed_over:  # the 52 of B-52 is a poor second choice
            chosen[choice.phrase] = choice.option
            used |= wanted
    for choice in choices:
        if choice.phrase not in chosen and not any(offer.partial for offer in choice.option):
            chosen[choice.phrase] = choice.option
    return chosen


def _merit(phrase: _Phrase, option: Sequence[Offer], fit: Fit) -> _Merit:
    pairs = list(zip(phrase.places, option, strict=True))
    return _Merit(
        same_company=len([place for place, offer in pairs if _same_company(place, offer, fit)]),
        fit=sum(fit(place.indices, offer.positions) for place, offer in pairs),
        same_form=all(_same_form(place.masked, offer) for place, offer in pairs),
    )


def _same_form(masked: Masked, offer: Offer) -> bool:
    if offer.partial or offer.masked.shape != masked.shape:
        return False
    return bool(masked.prefix or masked.suffix) or not (offer.masked.prefix or offer.masked.suffix)


def _same_company(place: _Place, offer: Offer, fit: Fit) -> bool:
    if place.masked.prefix or place.masked.suffix:
        return place.masked == offer.masked
    before = fit.neighbour(place.indices.start - 1, offer.positions.start - 1) or ""
    after = fit.neighbour(place.indices.stop, offer.positions.stop) or ""
    return _is_telling(after) or (_is_telling(before) and before[0].isupper())


def _is_telling(word: str) -> bool:
    """A short word, such as `to`, stands beside any number."""
    return word[:1].isalpha() and (len(word) >= 3 or is_unspaced(word[0]))
