"""The first pass of `preprocess`, a chunk of pairs at a time: words before BPE, their counts, and what was dropped."""

import dataclasses
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import chain, groupby
from typing import Any, NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.data.preprocessing.brackets import without_unfounded_brackets
from sumtk.data.preprocessing.gigaword_filter import passes_gigaword_filter
from sumtk.documents.pairs import Pair
from sumtk.text.cleaning import clean
from sumtk.text.finishing import habits
from sumtk.text.finishing.casing import count_forms, count_lowercase_forms
from sumtk.text.finishing.words import input_words
from sumtk.text.numerals import SPACED_NUMERAL
from sumtk.text.pipeline import Pipeline
from sumtk.text.tokens import SENTENCE_END, SENTENCE_START

# Case and punctuation are settled long before a large corpus ends, and punctuation is slow to count.
_CASING_CHUNKS = 400
_HABIT_CHUNKS = 40
_THOUSANDS = re.compile(r"\d{1,3}([\s,.'’])\d{3}(?!\d)")


@dataclass
class SplitCounts:
    """What is known of a split, or of one chunk of it."""

    rows: int = 0
    lines: int = 0
    events: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    words: Counter[str] = field(default_factory=Counter)
    forms: Counter[str] = field(default_factory=Counter)  # cased words, as written
    habits: Counter[tuple[str, str]] = field(default_factory=Counter)  # of the summaries' punctuation
    longest: tuple[int, int] = (0, 0)
    first_unbracketed: tuple[str, str] | None = None  # a reference before and after it lost bracketed text
    hashes: bytearray = field(default_factory=bytearray)  # 8 bytes for each line's source, then 8 for its pair

    def add(self, other: "SplitCounts") -> None:
        self.rows += other.rows
        self.lines += other.lines
        self.events.update(other.events)
        self.dropped.update(other.dropped)
        self.words.update(other.words)
        self.forms.update(other.forms)
        self.habits.update(other.habits)
        self.longest = max(self.longest[0], other.longest[0]), max(self.longest[1], other.longest[1])
        self.hashes += other.hashes
        self.first_unbracketed = self.first_unbracketed or other.first_unbracketed


class _Target(NamedTuple):
    given: str
    words: list[str]


@dataclass(frozen=True)
class Tokenizing:
    pipeline: Pipeline
    split: str
    origin: str  # the file, for messages
    keep_all: bool = False
    min_source_len: int = 1
    gigaword_filter: bool = False
    observes: bool = False  # count how train is written, for finishing
    keep_brackets: bool = False
    keeps_raw: bool = False  # train as it was written too, for models that cut text in their own way
    counts_words: bool = False  # for learning BPE

    def __call__(self, job: tuple[int, list[Pair]]) -> tuple[dict[str, bytes], SplitCounts]:
        """The chunk's lines for each file suffix. The job is the chunk's number and its pairs."""
        chunk, pairs = job
        counts = SplitCounts(rows=len(pairs))
        columns: dict[str, list[str]] = defaultdict(list)
        seen: list[str] = []
        raw_pairs: list[dict[str, Any]] = []
        for pair in pairs:
            source, tags = self._source(pair)
            targets = [_Target(text, self._target(text)) for text in pair.references]
            targets = self._usable(source, [target for target in targets if target.words], counts)
            if not targets:
                continue
            if self.split == "valid":
                raw_pairs.append(self._validation_record(pair, targets))
            if self.split == "train":
                targets = [self._for_training(target, pair, counts) for target in targets]
                if self.keeps_raw:
                    raw_pairs.append({"source": pair.source, "references": [each.given for each in targets]})
                if self.counts_words:
                    seen += chain(source, *(target.words for target in targets))
                if self.observes and chunk < _CASING_CHUNKS:
                    self._count_case_and_thousands(pair, counts)
                if self.observes and chunk < _HABIT_CHUNKS:
                    self._count_habits(pair, counts)
            line = " ".join(source)
            rows = [[target] for target in targets] if self.split == "train" else [targets]
            for references in rows:
                columns["src"].append(line)
                for kind, values in tags.items():
                    columns[f"src.{kind}"].append(" ".join(values))
                for number, reference in enumerate(references):
                    column = columns[f"tgt.{number}" if number else "tgt"]
                    column += [""] * (counts.lines - len(column))
                    column.append(" ".join(reference.words))
                _note(counts, source, references[0].words, line, columns["tgt"][-1])
        counts.words.update(seen)
        padded = {suffix: lines + [""] * (counts.lines - len(lines) + 1) for suffix, lines in columns.items()}
        if raw_pairs:  # one line a pair, however many references it has
            padded["raw.jsonl"] = [*map(json.dumps, raw_pairs), ""]
        return {suffix: "\n".join(lines).encode() for suffix, lines in padded.items()}, counts

    def _validation_record(self, pair: Pair, targets: list[_Target]) -> dict[str, Any]:
        """The pair as it was given and, if train would not have its first reference so, the words for the loss.

        A model that rightly never writes a ticker would otherwise seem to get worse as it grows surer of that.
        """
        record = {"source": pair.source, "references": [each.given for each in targets], "tags": pair.tags}
        mended = self._unbracketed(targets[0], pair)
        return record if mended == targets[0] else record | {"unbracketed": mended.words}

    def _unbracketed(self, target: _Target, pair: Pair) -> _Target:
        if self.keep_brackets:
            return target
        source = pair.source if isinstance(pair.source, str) else " ".join(pair.source)
        mended = without_unfounded_brackets(target.given, source)
        return target if mended == target.given else _Target(mended, self._target(mended))

    def _for_training(self, target: _Target, pair: Pair, counts: SplitCounts) -> _Target:
        mended = self._unbracketed(target, pair)
        if mended != target:
            counts.events["unbracketed"] += 1
            counts.first_unbracketed = counts.first_unbracketed or (target.given, mended.given)
        return mended

    def _count_case_and_thousands(self, pair: Pair, counts: SplitCounts) -> None:
        source = clean(pair.source if isinstance(pair.source, str) else " ".join(pair.source))
        if self.pipeline.lowercase:
            counts.forms.update(count_forms(source))
            for reference in pair.references:
                counts.forms.update(count_lowercase_forms(clean(reference)))
        for numeral in SPACED_NUMERAL.findall(source):
            if found := _THOUSANDS.match(numeral):
                counts.events["spaced thousands" if found[1] == " " else "other thousands"] += 1

    def _count_habits(self, pair: Pair, counts: SplitCounts) -> None:
        if self.pipeline.tokenizer == "char":  # its models write their own spaces and quotes
            return
        for reference in pair.references:
            for line in reference.split("\n"):
                counts.habits.update(habits.observe(input_words(self._untagged.encode(line), self.pipeline)))

    @cached_property
    def _untagged(self) -> Pipeline:
        return dataclasses.replace(self.pipeline, tags=None, split_sentences=False)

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

    def _usable(self, source: list[str], targets: list[_Target], counts: SplitCounts) -> list[_Target]:
        """The references to keep: none if the pair is dropped."""
        if self.keep_all:
            if not (source and targets):
                counts.events["empty"] += 1
            return targets or [_Target("", [])]
        if not (source and targets):
            counts.dropped["with an empty side"] += 1
        elif self.min_source_len > 1 and _length(source) < self.min_source_len:
            counts.dropped["by --min-source-len"] += 1
        elif not self.gigaword_filter:
            return targets
        elif kept := [target for target in targets if passes_gigaword_filter(source, target.words)]:
            return kept
        else:
            counts.dropped["by --gigaword-filter"] += 1
        return []


def _length(words: list[str]) -> int:
    return len(words) - 2 * words.count(SENTENCE_START) if words and words[0] == SENTENCE_START else len(words)


def _note(counts: SplitCounts, source: list[str], target: list[str], source_line: str, target_line: str) -> None:
    lengths = _length(source), _length(target)
    counts.lines += 1
    counts.events["source words"] += lengths[0]
    counts.events["target words"] += lengths[1]
    if len(target) - lengths[1] > 2:  # more than one sentence's marks
        counts.events["multi-sentence"] += 1
    counts.longest = max(counts.longest[0], lengths[0]), max(counts.longest[1], lengths[1])
    if source:
        digest = blake2b(source_line.encode(), digest_size=8)
        counts.hashes += digest.digest()
        digest.update(b"\n" + target_line.encode())
        counts.hashes += digest.digest()
