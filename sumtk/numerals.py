"""What a reader takes as one number, date or time. A summary may write one only whole, as its input has it."""

import re

NUMERAL = re.compile(r"\d+(?:[.,:/\-–'’٫٬]\d+)*")
