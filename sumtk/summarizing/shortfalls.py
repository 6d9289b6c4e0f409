"""What a model could not read of its inputs, or could not finish, counted so that it can be told once at the end."""

import logging
from collections import Counter

from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summarized

log = logging.getLogger("sumtk")


class Shortfalls:
    def __init__(self) -> None:
        self._unfinished = 0
        self._with_new_names = 0
        self._unsupported = 0
        self._inputs = 0
        self._in_pieces = 0
        self._pieces = 0
        self._truncated = 0
        self._first_truncated = ""
        self._with_unspellable = 0
        self._unspellable: Counter[str] = Counter()

    def add(self, result: Summarized) -> None:
        self._inputs += 1
        if result.truncated:
            self._truncated += 1
            self._first_truncated = self._first_truncated or result.name or f"input {self._inputs}"
        if result.summaries[0].cut:
            self._unfinished += 1
        self._with_new_names += bool(result.summaries[0].new_names)
        self._unsupported += result.summaries[0].is_unsupported
        if result.pieces:
            self._in_pieces += 1
            self._pieces += len(result.pieces)
        if result.unspellable and not result.error:
            self._with_unspellable += 1
            self._unspellable.update(result.unspellable)

    def report(self, options: GenerateOptions, in_pieces: bool) -> None:
        """A model that writes `in_pieces` can be stopped in the middle of a word, so that is worth a warning too."""
        limited = options.max_words or options.max_chars
        if self._in_pieces and options.long == "chunks":
            log.info(
                f"{self._in_pieces} of {self._inputs} inputs were read in pieces, {self._pieces} in all."
                + ("" if limited else " Their pieces' summaries are joined; --max-words would condense them.")
            )
        if self._unfinished and (limited or options.shorten):
            log.warning(
                f"{self._unfinished} of {self._inputs} summaries found no proper end within the limits on length, "
                "so stop short. They are marked summary_truncated."
            )
        elif self._unfinished and in_pieces:
            log.warning(
                f"{self._unfinished} of {self._inputs} summaries were stopped unfinished. "
                f"--max-len is {options.max_len} tokens."
            )
        if self._with_new_names:
            log.warning(
                f"{self._with_new_names} of {self._inputs} summaries have a name that their input lacks, as had every "
                "candidate. --format jsonl gives them as new_names."
            )
        if self._unsupported:
            log.warning(
                f"{self._unsupported} of {self._inputs} summaries have an unsupported sentence, since no candidate "
                "passed. --format jsonl tells which."
            )
        if self._truncated:
            cure = "--long whole reads all of them, and --max-source-len moves the cut."
            if options.reads_whole:
                cure = "Either one word is longer than that, or the pieces' summaries would not get shorter."
            log.warning(
                f"{self._truncated} of {self._inputs} inputs were truncated to {options.max_source_len} tokens, "
                f"first {self._first_truncated}. {cure}"
            )
        if self._unspellable:
            commonest = " ".join(character for character, _ in self._unspellable.most_common(10))
            log.warning(
                f"The model's tokenizer cannot spell {self._unspellable.total():,} characters in "
                f"{self._with_unspellable} of {self._inputs} inputs, and reads them as unknown: {commonest}"
            )
