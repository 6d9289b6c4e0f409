"""Training targets in capitals, which a cased tokenizer cuts into scraps that the model has hardly seen."""

import re
from collections import Counter
from collections.abc import Iterable

from sumtk.text.finishing.casing import Recaser, count_forms, usual_forms

_TICKER = re.compile(r"<\S+>")


def is_in_capitals(target: str, source: str) -> bool:
    """A lone word, such as "NASA", may well be written so. So may anything, if the source is."""
    return target.isupper() and " " in target and not source.isupper()


class CaseFromSource:
    """Gives each word the case that it has in its source or, failing that, its usual one in `sources`."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._recase = Recaser(usual_forms(Counter(form for source in sources for form in count_forms(source))))

    def __call__(self, target: str, source: str) -> str:
        (recased,) = self._recase([target.lower()], source)
        return _TICKER.sub(lambda ticker: ticker[0] if ticker[0] in source else ticker[0].upper(), recased)
