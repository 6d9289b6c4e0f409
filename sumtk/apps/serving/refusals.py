"""Why a request gets no summaries, in terms that its client may read."""

import logging
import re
import traceback

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.options import flag

log = logging.getLogger("sumtk")
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*[a-z])")


class Refusal(Exception):
    """A request that gets no summaries: the HTTP status, and the reason as its client reads it."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def limit_of(size: int, setting: str) -> str:
    return f"the limit of {size:,} (the server's {flag(setting)})"


def refusal_for(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SumtkError):  # its flags are spelt as a request spells them: max_len for --max-len
        return Refusal(422, _FLAG.sub(lambda found: found[1].replace("-", "_"), str(error)))
    if is_out_of_memory(error):
        log.error("Out of memory. Use a lower --max-tokens, --batch-size or --max-beam.")
        return Refusal(413, "The server ran out of memory on this request. Send fewer texts, or ask for a lower beam.")
    # The error's own message is left out, since it may quote a text.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return Refusal(500, f"sumtk failed on this request ({type(error).__name__}). The server's log shows where.")
