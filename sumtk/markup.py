"""Markup left in a text, which would be counted as words."""

import re

TAG = re.compile(
    r"""<(?!/?t>|unk>)(?:                                        # sumtk's own tags are understood
        /[A-Za-z][\w:]{0,20}                                     # </p>, </S>
      | (?:[a-z][\w:]{0,20}|BR|SEP|BOS|EOS|PAD)\s?/?             # <br/>; other capitals are a ticker, as in <IBM>
      | [A-Za-z][\w:]{0,20}\s{1,9}[\w:-]{1,40}=[^<>]{0,500}      # <a href="x">, but not `a <b and c> d`
    )>""",
    re.VERBOSE,
)
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
