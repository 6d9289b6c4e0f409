"""The first pass of `preprocess`, a chunk of pairs at a time: words before BPE, their counts, and what was dropped."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import groupby

from sumtk.errors import SumtkError
from sumtk.text.casing import count_forms
from sumtk.text.pairs import Pair
from sumtk.text.pipeline import Pipeline
from sumtk.text.tokens import SENTENCE_END, SENTENCE_MARKS, SENTENCE_START

# The words and signs by which Rush et al. tell a wire service's note from a headline. Theirs match inside words too.
_NOT_A_HEADLINE = re.compile(
    r"\?|\(|\)|-lrb-|-rrb-|i|:|-|by|adds|adv[#\d]{2}|ap|attention|background|byline|corrects|dateline|djlfx|edits"
    r"|embargo(ed)?|gmt|grafs|incorporates|inserts|ny[#\d]{3}|overline|quotes|recasts|repetition|retransmitting"
    r"|thruout|undated|updates?|urgent|writethru",
    re.IGNORECASE,
)


def passes_gigaword_filter(source: Sequence[str], target: Sequence[str]) -> bool:
    source, target = ([word.lower() for word in side if word not in SENTENCE_MARKS] for side in (source, target))
    return (
        "." in source
        and 11 <= len(source) <= 99
        and 4 <= len(target) <= 49
        and any(len(word) >= 4 and word != "<unk>" for word in {*source} & {*target})
        and not any(map(_NOT_A_HEADLINE.fullmatch, target))
    )


@dataclass
class Tally:
    """What is known of a split, or of one chunk of it."""

    rows: int = 0
    lines: int = 0
    events: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    words: Counter[str] = field(default_factory=Counter)
    forms: Counter[str] = field(default_factory=Counter)  # cased words, as written
    longest: tuple[int, int] = (0, 0)
    hashes: bytearray = field(default_factory=bytearray)  # 8 bytes for each line's source, then 8 for its pair

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.lines += other.lines
        self.events.update(other.events)
        self.dropped.update(other.dropped)
        self.words.update(other.words)
        self.forms.update(other.forms)
        self.longest = max(self.longest[0], other.longest[0]), max(self.longest[1], other.longest[1])
        self.hashes += other.hashes


@dataclass(frozen=True)
class Tokenizing:
    pipeline: Pipeline
    split: str
    origin: str  # the file, for messages
    keep_all: bool = False
    min_source_len: int = 1
    gigaword_filter: bool = False

    def __call__(self, job: tuple[list[Pair], bool]) -> tuple[dict[str, bytes], Tally]:
        """The chunk's lines for each file suffix. The job's flag asks for a count of cased forms."""
        pairs, count_case = job
        tally = Tally(rows=len(pairs))
        columns: dict[str, list[str]] = defaultdict(list)
        seen: list[str] = []
        for pair in pairs:
            source, tags = self._source(pair)
            targets = [words for words in map(self._target, pair.references) if words]
            if not (targets := self._usable(source, targets, tally)):
                continue
            if self.split == "train":
                seen += source
                for target in targets:
                    seen += target
                if count_case:
                    tally.forms.update(
                        count_forms(pair.source if isinstance(pair.source, str) else " ".join(pair.source))
                    )
            line = " ".join(source)
            for references in [[target] for target in targets] if self.split == "train" else [targets]:
                columns["src"].append(line)
                for kind, values in tags.items():
                    columns[f"src.{kind}"].append(" ".join(values))
                for number, reference in enumerate(references):
                    column = columns[f"tgt.{number}" if number else "tgt"]
                    column += [""] * (tally.lines - len(column))
                    column.append(" ".join(reference))
                _note(tally, source, references[0], line, columns["tgt"][-1])
        tally.words.update(seen)
        padded = {suffix: lines + [""] * (tally.lines - len(lines) + 1) for suffix, lines in columns.items()}
        return {suffix: "\n".join(lines).encode() for suffix, lines in padded.items()}, tally

    def _source(self, pair: Pair) -> tuple[list[str], dict[str, list[str]]]:
        sentences, marked = self.pipeline.sentences(pair.source)
        if not self.pipeline.tags:
            return self.pipeline.words(sentences, marked), {}
        try:
            source = self.pipeline.encode(pair.source, pair.tags)
        except SumtkError as error:
            raise SumtkError(f"{self.origin}, line {pair.number}: {error}") from None
        if not marked:
            return source.tokens, source.tags
        words = []
        for _, group in groupby(zip(source.sentences, source.tokens, strict=True), lambda item: item[0]):
            words += [SENTENCE_START, *(token for _, token in group), SENTENCE_END]
        return words, source.tags

    def _target(self, text: str) -> list[str]:
        lines = [line for line in text.split("\n") if line.strip()] if "\n" in text else [text]
        if len(lines) > 1 and not self.pipeline.split_sentences:
            return self.pipeline.words(*self.pipeline.sentences(lines))
        sentences, marked = self.pipeline.sentences(text)
        # A lone sentence that the splitter found needs no marks, or every headline would have them.
        lone = len(sentences) == 1 and (self.pipeline.raw or SENTENCE_START not in text)
        return self.pipeline.words(sentences, marked and not lone)

    def _usable(self, source: list[str], targets: list[list[str]], tally: Tally) -> list[list[str]]:
        """The references to keep: none if the pair is dropped."""
        if self.keep_all:
            tally.events["empty"] += not (source and targets)
            return targets or [[]]
        if not (source and targets):
            tally.dropped["with an empty side"] += 1
        elif self.min_source_len > 1 and _length(source) < self.min_source_len:
            tally.dropped["by --min-source-len"] += 1
        elif not self.gigaword_filter:
            return targets
        elif kept := [target for target in targets if passes_gigaword_filter(source, target)]:
            return kept
        else:
            tally.dropped["by --gigaword-filter"] += 1
        return []


def _length(words: list[str]) -> int:
    return len(words) - 2 * words.count(SENTENCE_START) if words and words[0] == SENTENCE_START else len(words)


def _note(tally: Tally, source: list[str], target: list[str], source_line: str, target_line: str) -> None:
    lengths = _length(source), _length(target)
    tally.lines += 1
    tally.events["source words"] += lengths[0]
    tally.events["target words"] += lengths[1]
    tally.events["multi-sentence"] += len(target) - lengths[1] > 2
    tally.longest = max(tally.longest[0], lengths[0]), max(tally.longest[1], lengths[1])
    if source:
        digest = blake2b(source_line.encode(), digest_size=8)
        tally.hashes += digest.digest()
        digest.update(b"\n" + target_line.encode())
        tally.hashes += digest.digest()
