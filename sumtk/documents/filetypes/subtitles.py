"""WebVTT and SubRip: cues, joined into speakers' turns."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.document import Place
from sumtk.documents.file import File
from sumtk.documents.filetypes.plain import SPEAKER
from sumtk.documents.paragraphs import Paragraph
from sumtk.text.cleaning import clean
from sumtk.text.sentences import has_final_stop

_TIME = r"((?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,6})?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_MARKUP = re.compile(r"</?(?i:[biuscv]|font|lang|ruby|rt)(?:[.\s][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}")
_NEW_VOICE = re.compile(r">>+\s*|[-–]\s*(?=[^\d\s-])")
_NAME = re.compile(r"([^\s:：][^:：]{0,79}?) ?(?:: |：)(?=\S)")  # people call themselves anything in a meeting
_BRACKETED = r"\[[^\[\]]{0,80}\]"
_MANNER = re.compile(rf"(?:{_BRACKETED}|\([^()]{{0,80}}\)) ?")  # before a name, as in `(SIGHS) JOHN:`
_NO_SPEECH = re.compile(rf"(?:{_BRACKETED}|[♪♫ ])+")
# Within speech, brackets may also hold a speaker's name or an editor's words.
_SOUND = re.compile(
    r"[\[(](?i:(?:\w+ )?(?:music(?: playing)?|applause|laughter|laughs|laughing|chuckles|sighs|coughs|gasps|cheering"
    r"|musik|musique|música|音乐|音楽))[\])]"
    rf"|(?<=[.!?] ){_BRACKETED}$|(?:^|(?<=[.!?] ))(?=\[[a-z]){_BRACKETED}(?= [A-Z])"
)
_PAUSE = 2  # seconds
_LONG_TURN = 1000  # characters, after which a paragraph ends with its sentence
_LONG_UNPUNCTUATED = 200


class _Cue(NamedTuple):
    place: Place
    lines: list[str]  # each may start with a voice's tag


class _Line(NamedTuple):
    text: str
    place: Place
    speaker: str | None
    starts_turn: bool


@READERS.register(".vtt")
@READERS.register(".srt")
def read_subtitles(file: File) -> Iterator[Paragraph]:
    written = file.read_lines()
    cues = list(_cues(written))
    if not cues and "".join(written).strip() and not written[0].startswith("WEBVTT"):
        raise SumtkError(f"{file.path} has no timed cues. If it is plain text, name it .txt.")
    lines = list(_spoken(_without_repeats(cues)))
    # Automatic captions may have no stops at all. Short paragraphs then stand in for sentences.
    is_punctuated = 30 * sum(has_final_stop(line.text) for line in lines) >= len(lines)
    turn: list[_Line] = []
    size = 0
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        turn.append(line)
        size += len(line.text)
        if following and following.speaker == line.speaker and not following.starts_turn:
            pauses = (following.place.time or 0) - (line.place.end_time or 0) >= _PAUSE
            is_long = size > (_LONG_TURN if is_punctuated else _LONG_UNPUNCTUATED)
            if not (pauses or is_long) or (is_punctuated and not has_final_stop(line.text)):
                continue
        yield Paragraph("\n".join(each.text for each in turn), "turn", [each.place for each in turn], line.speaker)
        turn = []
        size = 0


def _cues(lines: Sequence[str]) -> Iterator[_Cue]:
    is_vtt = bool(lines) and lines[0].startswith("WEBVTT")
    timings = [(at, found) for at, line in enumerate(lines) if (found := _TIMING.match(line))]
    ends = [at for at, _ in timings[1:]] + [len(lines)]
    for (at, timing), end in zip(timings, ends, strict=False):
        payload = list(lines[at + 1 : end])
        if end < len(lines) and payload and payload[-1].strip().isdigit():  # the next cue's number
            payload.pop()
        if is_vtt:  # a blank line ends the cue. Comments and the next cue's name follow
            payload = list(takewhile(bool, payload))
        split = _VOICE.sub(lambda found: "\n" + found[0], "\n".join(payload)).split("\n")
        place = Place(time=_seconds(timing[1]), end_time=_seconds(timing[2]))
        yield _Cue(place, [line for line in split if _words(line)])


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**power for power, part in enumerate(parts)), 3)


def _words(line: str) -> list[str]:
    return html.unescape(_MARKUP.sub("", line)).split()


def _without_repeats(cues: Sequence[_Cue]) -> Sequence[_Cue]:
    """A rolling caption starts with the last lines of the one before. In other files, a repeat was said twice."""
    cues = [cue for cue in cues if cue.lines]
    repeats = [_repeated_words(before, cue) for before, cue in pairwise(cues)]
    if 3 * sum(map(bool, repeats)) < len(repeats) or sum(repeats) < 3:
        return cues
    kept = cues[:1]
    for cue, count in zip(cues[1:], repeats, strict=True):
        lines = []
        for line in cue.lines:
            words = _words(line)
            if count < len(words):
                lines.append(html.escape(" ".join(words[count:])) if count > 0 else line)
            count -= len(words)
        kept.append(_Cue(cue.place, lines))
    return kept


def _repeated_words(before: _Cue, cue: _Cue) -> int:
    words = _words(" ".join(cue.lines))
    voices = [set(_VOICE.findall(" ".join(each.lines))) for each in (before, cue)]
    if all(voices) and not voices[0] & voices[1]:
        return 0
    shown = before.lines[-5:]
    tails = (_words(" ".join(shown[start:])) for start in range(len(shown)))
    return next((len(tail) for tail in tails if words[: len(tail)] == tail), 0)


def _spoken(cues: Sequence[_Cue]) -> Iterator[_Line]:
    """A speaker goes on until another is named, by a tag or as in `Ada: Hello`, or is marked by a dash or `>>`."""
    has_voices = any(_VOICE.match(line) for cue in cues for line in cue.lines)
    names = _Names(cues)
    speaker = None
    said = ""
    for cue in cues:
        for at, line in enumerate(cue.lines):
            text = " ".join(_words(line))
            if new_voice := _NEW_VOICE.match(text):
                text = text[new_voice.end() :]
                speaker = None
            if voice := _VOICE.match(line):
                speaker = clean(html.unescape(voice[1])) or None
            elif not has_voices and (name := names.match(text, at == 0 or bool(new_voice), said)):
                text = text[name.end() :]
                speaker = name[1]
            text = " ".join(_SOUND.sub(" ", text).split())
            if text and not _NO_SPEECH.fullmatch(text):
                said = text
                yield _Line(text, cue.place, speaker, bool(new_voice))


def _name_in(text: str) -> re.Match[str] | None:
    manner = _MANNER.match(text)
    return (manner and _NAME.match(text, manner.end())) or _NAME.match(text)


class _Names:
    """Whether the words before a colon name a speaker. The more cues start so, the less they need look like a name."""

    def __init__(self, cues: Sequence[_Cue]) -> None:
        starts = [" ".join(_words(cue.lines[0])) for cue in cues if cue.lines]
        self._counts = Counter(found[1] for start in starts if (found := _name_in(start)))
        named = self._counts.total()
        self._is_every_cue = named >= 0.8 * len(starts)
        self._is_conversation = self._is_every_cue or (4 * named >= len(starts) and 1 < len(self._counts) < named)

    def match(self, text: str, starts_cue: bool, said: str) -> re.Match[str] | None:
        found = _name_in(text)
        if not found:
            return None
        name = found[1]
        is_usual = bool(SPEAKER.match(text, found.start()))
        if not self._is_conversation:
            return found if is_usual and name.isupper() else None
        if self._is_every_cue:
            return found if starts_cue or name in self._counts or name.istitle() or name.isupper() else None
        is_no_sentence = name[0].islower() and has_final_stop(said) and len(name.split()) <= 4
        return found if is_usual or is_no_sentence or self._counts[name] > 1 else None
