from dataclasses import dataclass

from sumtk.options import option
from sumtk.search.options import SearchOptions


@dataclass(frozen=True)
class GenerateOptions(SearchOptions):
    replace_unk: bool = option(False, "Replace UNK by the most attended input word. Finished text always has this.")
    bare: bool = option(False, "Give the model's own tokens, with UNK and masked digits, instead of finished text.")
    max_source_len: int = option(400, "Cut inputs at this many tokens.", min=1)
    batch_size: int = option(
        32, "Most inputs in a batch. With 1, each line is answered before the next is read.", min=1
    )
    max_tokens: int = option(8192, "Most source tokens in a batch, padding included.", min=1)
