"""What English wording says about a sentence or a section. In other languages only counts and places decide."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from sumtk.scoring.checking.words import FUNCTION_WORDS

_FILLERS = """
    actually again ah alright always anybody anyone anything anyway aren back basically bit cause come comes coming
    couldn didn different doesn don done down else everybody everything first get gets getting give go goes going
    gonna good got gotta great guess haven hi hmm huh idea isn kay kind know let little ll look looking looks lot made
    make maybe mean mm need never nice nothing obviously oh ok okay one others people perhaps point pretty probably
    put quite rather re really right said say says see somebody someone something sorry sort stuff suppose sure take
    talk talking tell thank thanks thing things think thought three time try trying two uh um use used using ve wanna
    want wasn way well whatever won wouldn yeah yep yes
"""
EMPTY_WORDS = FUNCTION_WORDS | frozenset(_FILLERS.split())  # they say nothing of a text's subject

# How much a section counts, by its heading. The first pattern that is found decides.
_SECTIONS = (
    (r"appendix|annex|acknowledg|related work|literature|glossary|abbreviations|about the author|contacts?\b", 0.2),
    (r"comments invited|docket|how to (apply|comment|order)|copyright|legal notices?|trademarks|front cover", 0.2),
    (r"abstract|summary|highlights|key (points|findings|messages)|in brief|tl;?dr|what .* (found|recommends?)", 2.5),
    (r"conclu|recommendation|findings|decisions?\b|action items|next steps", 2.0),
    (r"introduction|overview|results|discussion|purpose", 1.25),
    (r"background|history|method|setup|preliminar|agency comments", 0.7),
)
SUMMING_UP = 1.5  # a section that counts for more than this sums the document up

_DOCUMENT = "paper|report|study|article|work|document|review|publication|book|guide|handbook|memo|policy|testimony"
_THIS_DOCUMENT = rf"(?:this|the present) (?:(?-i:[A-Z])\S* ){{0,2}}(?:{_DOCUMENT})"
_STATES_SUBJECT = re.compile(
    rf"(?<!of )\b{_THIS_DOCUMENT}(?: \w+ly)? (?!(?:was|has|is|as)\b)\w+s\b"
    rf"|\b(?:in|with) this (?:{_DOCUMENT}),? (?:we|i)\b|\b(?:purpose|aim|goal) of this (?:{_DOCUMENT})"
    r"|\bwe (?:here |therefore |first )?(?:propose|present|introduce|develop|investigate|study|examine|describe)\b"
    rf"|\bwe \w+(?: \w+){{0,3}} in this (?:{_DOCUMENT})\b"
    r"|\bwe were asked to\b|\byou asked us to\b|^here,? we\b",
    re.IGNORECASE,
)
_STATES_FINDING = re.compile(
    r"\b(?:we|results?|experiments?|analysis|study|review|data) (?:\w+ )?"
    r"(?:show|showed|find|found|demonstrate|conclude|indicate|suggest|recommend|reveal)s?\b"
    r"|^(?:\w+ ){0,2}(?:experiments?|results|evaluations?)\b.{0,80}\b(?:show|demonstrat|indicat|confirm)"
    r"|\b(?:outperform|in conclusion|in summary|overall,|recommends? that|concluded that|found that)",
    re.IGNORECASE,
)
_STATES_DECISION = re.compile(
    r"\b(?:decid|decision|agreed|conclu|settled|go (?:for|with)|action item|deadline|propos|recommend|approved"
    r"|we (?:should|must|need to|have to)\b)",
    re.IGNORECASE,
)
_STATES_TASK = re.compile(r"\b(?:will|going to|gonna|responsible for|by (?:\w+day|next))\b|['’]ll\b", re.IGNORECASE)
_RUNS_THE_MEETING = re.compile(
    r"\b(?:tell you|(?:next|this|last) slide|my presentation|move on|the minutes|can you hear|lunch|coffee)\b",
    re.IGNORECASE,
)
_ANNOUNCES_SUBJECT = re.compile(
    r"\b(?:purpose|aim|goal|topic|subject) of (?:this|the|today['’]s) (?:meeting|call|session|episode|talk)\b"
    r"|\b(?:meeting|call|session|episode|hearing) (?:today )?(?:is about|is to|on the|to discuss)\b"
    r"|\b(?:we['’]re|we are) (?:here|meeting) (?:today )?to\b|\btoday,? (?:we|I)\S* .{0,20}(?:talk|discuss|look)",
    re.IGNORECASE,
)
_TELLS_SUBJECT = re.compile(r"\b(?:discuss|talk\w* about|meeting is about|(?:are|is) (?:working on|designing))")
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:fig(?:ure|\.)|tab(?:le|\.)|section|sec\.|appendix|chapter|eq(?:uation|\.)) ?\(?[A-Z]?[\dIVX]"
    r"|https?:|www\.|\S@\S|©|\b(?:click here|below|above|as follows|the following|all rights reserved|et al)\b"
    r"|\bwe (?:\w+ )?(?:conduct|discuss|explore|test|interviewed|reviewed|analyzed|obtained|selected)\b|[=·∈∑≤≥]|:$",
    re.IGNORECASE,
)
_CONNECTIVE = (
    r"(?:however|but|and|yet|so|also|thus|hence|therefore|moreover|furthermore|further|additionally|in addition"
    r"|meanwhile|instead|nevertheless|nonetheless|consequently|similarly|likewise|finally|lastly|then|first(?:ly)?"
    r"|second(?:ly)?|third(?:ly)?|specifically|in particular|for (?:example|instance)|as a result|as such|in contrast"
    r"|by contrast|well|okay|yeah|on the other hand|in other words|that is|to this end|accordingly|still|next)"
)
_BARE_CONNECTIVE = r"but(?! for\b)|and|or|(?:so|thus)(?! (?:far|many|much|long)\b)|yet(?! (?:another|to)\b)|yeah|okay"
_OPENING_CONNECTIVE = re.compile(rf"(?:(?:{_CONNECTIVE},|{_BARE_CONNECTIVE}) +)+(?=\w)", re.IGNORECASE)
_PRONOUN = "(?:he|she|(?!(?-i:IT))it|they|his|her|its|their|him|them)"
_HERE_AND_NOW = (
    rf"{_DOCUMENT}|meeting|conversation|transcript|call|podcast|episode|e-?mail|letter|agreement|contract|manual|text"
    "|year|week|weekend|month|quarter|morning|afternoon|evening|season"
)
_THIS = rf"(?:these|those(?! who)|such(?! as)|this(?! (?:(?!(?:is|was|an?|the) )\S+ ){{0,2}}(?:{_HERE_AND_NOW})\b))"
_LEANS = re.compile(
    rf"\W*(?:{_PRONOUN}|that|{_THIS})\b"
    r"|\W*(?:both|the (?:latter|former|other|rest)|another|others|one of them|inside (?:is|are|was|were))\b"
    r"|.*\bsuch an? (?!.*\b(?:as|that)\b)"
    rf"|\W*(?:\w+,? ){{1,3}}{_THIS}\b"
    rf"|\W*(?:on|in|at|by|during|after|before|for|as|when)\b[^,]{{0,16}}(?:, \d{{4}})?, {_PRONOUN}\b"
    r"|.*\b(?:s?he|they) (?:said|says|added|adds|told|wrote|writes)\b[^,]{0,30}$",
    re.IGNORECASE,
)
_QUALIFIES = re.compile(
    r"\b(?:not|no|never|if|unless|whether|may|might|could|would|claim\w*|alleg\w*|den(?:y|ie[sd])|argue[sd]?|believe[sd]?"
    r"|assum\w+|suppos\w+|hypothes\w+|expect\w*|estimate[sd]?|according|excluding|only)\b|n['’]t\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(rf"\b(?:{_THIS}|he|she|his|her|him|the same|also)\b", re.IGNORECASE)
_DEFINITE_SUBJECT = re.compile(r"The ([a-z]+)(?:['’]s)?\b(?! (?:of|for|that|to|between|\w+ of)\b)")
_AS_A_SPEAKER = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Mm]y|[Oo]ur|[Yy]our|us|me|[Ll]et's|gonna)\b|\?|[Tt]he speaker\b")
_RULES_OUT = re.compile(r"prohibit|forbid|avoid|exclu|except|reject|myth|don.?ts", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_LONGEST_GAP = 3  # words


def section_weight(heading: str) -> float:
    return next((weight for pattern, weight in _SECTIONS if re.search(pattern, heading.lower())), 1.0)


def label_weight(label: str, otherwise: float) -> float:
    """Of a paragraph that starts with a label. One in capitals that names no section is a form's field, as "TO:"."""
    if (weight := section_weight(label)) != 1:
        return weight
    return 0.3 if label.isupper() else otherwise


def states_subject(sentence: str) -> bool:
    """As "This report examines..." does."""
    return bool(_STATES_SUBJECT.search(sentence))


def announces_subject(said: str) -> bool:
    """As "The purpose of this meeting is..." does."""
    return bool(_ANNOUNCES_SUBJECT.search(said))


def tells_subject(sentence: str) -> bool:
    """As "They discuss..." does, of a talk."""
    return bool(_TELLS_SUBJECT.search(sentence))


def states_decision_or_task(sentence: str) -> bool:
    return bool(_STATES_DECISION.search(sentence) or _STATES_TASK.search(sentence))


def states_finding(sentence: str) -> bool:
    return bool(_STATES_FINDING.search(sentence))


def cue_weight(sentence: str, is_spoken: bool) -> float:
    if is_spoken:
        weight = 1.4 if _STATES_DECISION.search(sentence) else 1.0
        return weight * (0.4 if _RUNS_THE_MEETING.search(sentence) else 1.0)
    weight = 1.4 if states_finding(sentence) or states_subject(sentence) else 1.0
    return weight * (0.3 if _POINTS_ELSEWHERE.search(sentence) else 1.0)


def leans(sentence: str) -> bool:
    """Whether it needs the sentence before it, as one that starts with "He" or "However" does."""
    return bool(_LEANS.match(sentence) or _OPENING_CONNECTIVE.match(sentence))


def may_point_back(sentence: str) -> bool:
    """Whether a word within it may stand for something said before."""
    return bool(_POINTS_BACK.search(sentence))


def assumed_known(sentence: str) -> str:
    """The "panel" of one that starts with "The panel", or nothing."""
    found = _DEFINITE_SUBJECT.match(sentence)
    return found[1] if found else ""


def is_as_spoken(sentence: str) -> bool:
    """Whether, outside quotation marks, it has an "I" or a "you" that is no longer anyone's."""
    return bool(_AS_A_SPEAKER.search(re.sub(r'"[^"]*"|“[^”]*”', "", sentence)))


def qualifies(lead_in: str) -> bool:
    """Whether the items of a list would mislead without it, as after "Staff must never:"."""
    return bool(_QUALIFIES.search(lead_in) or _RULES_OUT.search(lead_in))


def is_miscut(sentence: str, source: str) -> bool:
    """Whether it is the sentence `source` with its middle cut out, or with an opening dropped that qualified it.

    Such a sentence has all the words of a true one, so the checker is at its weakest there.
    """
    own, whole = (re.findall(r"\w+(?:['’]\w+)?", _ASIDE.sub(" ", each).lower()) for each in (sentence, source))
    runs = [run for run in SequenceMatcher(None, own, whole, autojunk=False).get_matching_blocks() if run.size > 1]
    if not runs or sum(run.size for run in runs) < 0.75 * len(own):
        return False
    gaps = [whole[left.b + left.size : right.b] for left, right in pairwise(runs)]
    dropped = " ".join(word for words in (whole[: runs[0].b], *gaps) for word in words if word not in own)
    return any(len(gap) > _LONGEST_GAP for gap in gaps) or bool(_QUALIFIES.search(dropped))


def with_lost_stops(summary: str) -> str:
    """BART leaves out the full stop after a bracket, so that two sentences would be checked and cited as one."""
    return re.sub(r"\) (?=(?:The|This|These|We|It|In|Our|A|An) [a-z])", "). ", summary)


def without_connective(sentence: str) -> str:
    """A brief has other neighbours than those that a "However," spoke of."""
    found = _OPENING_CONNECTIVE.match(sentence)
    if not found:
        return sentence
    rest = sentence[found.end() :]
    return rest[0].upper() + rest[1:] if rest.split()[0].islower() and sentence[0].isupper() else rest
