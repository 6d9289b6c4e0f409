"""From what a chat model wrote to a summary: no reasoning, no talk to the user, one line, and within the limits."""

import re
from dataclasses import replace

from sumtk.summarizing.limits import Limit
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.prompting.reading import LANGUAGE
from sumtk.summarizing.results import Summary
from sumtk.text.cleaning import clean
from sumtk.text.sentences import full_stop_for, has_final_stop

REPLY_TOKENS = 400  # the default of --max-len
REASONING_TOKENS = 4096  # allowed beside those, to a model that reasons
_LONGEST_REPLY = 4096  # unless --max-len asks for more
_TOKENS_OF_A_WORD = 3  # in a language that the tokenizer knows badly

_THOUGHT = r"think|thinking|thought|reasoning"
# A template may open the reasoning itself, so that the reply has only its end.
_REASONING_ENDS = re.compile(rf"</(?:{_THOUGHT})>|\[/THINK\]|<\|channel\|>final<\|message\|>|<channel\|>", re.I)
_REASONING_OPENS = re.compile(rf"\s*(?:<(?:{_THOUGHT})>|\[THINK\]|<\|channel\|>analysis|<\|channel>)", re.I)
_SUMMARY = r"(?:summary|summarized version|tl;?dr)"
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely)[!,.]\s+"
_PREFACE = re.compile(
    rf"""(?:{_ASSENT})?(?:here(?:['’]s|\ is)|below\ is|the\ following\ is)\ (?:an?|the|my|your)\ (?:[\w,-]+\ ){{0,5}}
        {_SUMMARY}(?:[^:.\n]{{0,120}}(?::(?=[\s*]|$)|\.?[ ]*\n)|(?:\ of\ (?:the|this|your)\ \w+)?\.\s)\**\s*
    | (?:{_ASSENT})?[#*\ ]*{_SUMMARY}(?:\ of\ the\ \w+)?\**(?::\**|[ ]*\n)\s*""",
    re.I | re.X,
)
_OFFER = re.compile(r"\n[\s-]*(?:let me know if|would you like|do you want me|i hope (?:this|that) helps)[^\n]*$", re.I)
_ITEM = re.compile(r"(?:[-*•]|#{1,6}|\d{1,2}[.)]) +")
_HEADING = re.compile(r"(?:#{1,6} +|(?=\*\*.*\*\*:?$))\**[^\W\d]+(?: [^\W\d]+){0,2}:?\**:?")  # as "**Next steps:**"
_BOLD = re.compile(r"(?<!\w)\*\*(\S[^*\n]*)\*\*")


def has_reasoning(reply: str) -> bool:
    return bool(_REASONING_OPENS.match(reply) or _REASONING_ENDS.search(reply))


def without_reasoning(reply: str) -> str:
    """Reasoning that never ended leaves nothing."""
    answer = _REASONING_ENDS.split(reply)[-1]
    return "" if _REASONING_OPENS.match(answer) else answer


def cleaned(reply: str, plain: bool) -> str:
    """`plain` also turns Markdown into sentences. A user's own prompt may have asked for its marks."""
    text = without_reasoning(reply).strip()
    for _ in range(2):  # a preface, and a heading under it
        if preface := _PREFACE.match(text):
            text = text[preface.end() :]
    lines = [line for line in map(clean, _OFFER.sub("", text).splitlines()) if line]
    if plain:
        lines = [line for line in lines[:-1] if not _HEADING.fullmatch(line)] + lines[-1:]
        lines = [_as_sentence(line, text, is_last=at == len(lines)) for at, line in enumerate(lines, 1)]
    return " ".join(lines)


def _as_sentence(line: str, reply: str, is_last: bool) -> str:
    item = _ITEM.match(line)
    if not item or (line[0].isdigit() and "\n" not in reply):  # as in the German "3. Mai"
        return _BOLD.sub(r"\1", line)
    line = _BOLD.sub(r"\1", line[item.end() :])
    return line if is_last or has_final_stop(line) or line[-1] in ":;," else line + full_stop_for(line, reply)


def within_limits(summary: Summary, options: GenerateOptions) -> Summary:
    """A model only roughly keeps to a length that it is told."""
    limit = Limit.of(options)
    if limit.fits(summary.text):
        return summary
    if sentences := limit.whole_sentences(summary.text, LANGUAGE):
        return replace(summary, text=sentences, cut=False)
    return replace(summary, text=limit.whole_words(summary.text), cut=True)


def usual_reply(window: int | None) -> int:
    return min(REPLY_TOKENS, window // 4) if window else REPLY_TOKENS


def reply_tokens(options: GenerateOptions, window: int | None) -> int:
    """The default `max_len` gives way to a limit in words or characters that needs more."""
    if options.max_len != usual_reply(window):
        return options.max_len
    needed = _TOKENS_OF_A_WORD * (options.max_words or 0) or options.max_chars or 0
    return max(options.max_len, min(needed, _LONGEST_REPLY, window // 2 if window else needed))
