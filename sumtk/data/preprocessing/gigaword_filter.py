"""The test by which Rush et al. 2015 kept a first sentence and its headline as a pair."""

import re
from collections.abc import Sequence

from sumtk.text.tokens import SENTENCE_MARKS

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
