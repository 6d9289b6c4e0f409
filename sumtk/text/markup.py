"""Markup left in a text, which would be counted as words."""

import re

TAG = re.compile(
    r"""<(?!/?t>|unk>)(?:                                        # sumtk's own tags are understood
        /[A-Za-z][\w:]{0,20}                                     # </p>, </S>
      | [A-Za-z][\w:]{0,20}\s?/                                  # <br/>
      | [a-z]|br|hr|li|td|tr|div|sep|bos|eos|pad|BR|SEP|BOS|EOS|PAD  # often unclosed; another name may be a ticker
      | [A-Za-z][\w:]{0,20}\s{1,9}[\w:-]{1,40}=[^<>]{0,500}      # <a href="x">, but not `a <b and c> d`
    )>""",
    re.VERBOSE,
)
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|[lr][sd]quo|[mn]dash|#\d{1,6}|#x[0-9A-Fa-f]{1,5});")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
