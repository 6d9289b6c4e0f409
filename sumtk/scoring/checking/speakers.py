"""Who said it. The models pass most sentences that credit the wrong speaker, but they like the right one better.

So a sentence that names a speaker is also tried with others in that place.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from sumtk.documents.document import Block

_LABEL = re.compile(r"(?:^|(?<=[^\w\s] ))(#?[A-Z][\w#]{0,30}(?: [A-Z]\w{0,30}){0,2}): ")
_MOST_RIVALS = 2


def speakers_of(sentence: str, block: Block) -> list[str]:
    """A conversation that was saved on one line has no turns, but still has its labels."""
    return [block.speaker] if block.speaker else _LABEL.findall(sentence)


class Speakers:
    def __init__(self, speakers: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(speakers))
        parts = Counter(part for speaker in distinct for part in _parts(speaker))
        self._by_name = {part: speaker for speaker in distinct for part in _parts(speaker) if parts[part] == 1}
        self._by_name |= {speaker.lower(): speaker for speaker in distinct if " " in speaker}  # "the project manager"
        self._by_name |= {speaker: speaker for speaker in distinct}

    def rivals(self, claim: str, at_hand: Sequence[str]) -> list[str]:
        """The claim, with the first speaker that it names exchanged for each of the first others `at_hand`."""
        names = sorted((name for name in self._by_name if name in claim), key=len, reverse=True)
        pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
        if not names or not (first := pattern.search(claim)):
            return []
        named = self._by_name[first[0]]

        def exchanged(other: str) -> str:
            exchange = {named: other, other: named}
            return pattern.sub(lambda found: exchange.get(self._by_name[found[0]], found[0]), claim)

        others = [speaker for speaker in dict.fromkeys(at_hand) if speaker != named]
        return list(map(exchanged, others[:_MOST_RIVALS]))


def _parts(speaker: str) -> list[str]:
    """Those by which a summary may call the speaker, such as a first name."""
    return [part for part in re.findall(r"\w{2,}", speaker) if part[0].isupper()]
