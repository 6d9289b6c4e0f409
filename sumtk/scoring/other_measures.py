"""The measures other than ROUGE: their names and options. Each one's module is imported when it is asked for."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from sumtk.core.errors import SumtkError
from sumtk.core.options import build, flag, option
from sumtk.scoring.measured import Measured


@dataclass(frozen=True)
class MeasureOptions:
    bleu_tokenizer: Literal["13a", "zh", "char", "intl", "none"] | None = option(
        None, "sacreBLEU's tokenizer. By default 13a, or zh for Chinese, or char for another script without spaces."
    )
    bertscore_model: str | None = option(
        None, "An encoder on the Hugging Face hub, or a folder. By default roberta-large, or multilingual BERT."
    )
    bertscore_layer: int | None = option(
        None, "The layer whose vectors are compared. For the usual models, bert-score's choice is the default.", min=0
    )
    bertscore_prefix_space: bool = option(
        False, "Put a space before each text, as bert-score did for RoBERTa under transformers 4."
    )
    checker: str | None = option(
        None, "For faithfulness: an entailment (NLI) classifier on the hub, or a folder, in place of sumtk's checker."
    )
    device: str = option("auto", "For BERTScore and faithfulness: auto, cpu, cuda or cuda:N.")


class Entry(NamedTuple):
    title: str
    home: str  # of its class
    options: tuple[str, ...]


OTHER_MEASURES = {
    "bleu": Entry("BLEU", "sumtk.scoring.sacre:Bleu", ("bleu_tokenizer",)),
    "chrf": Entry("chrF", "sumtk.scoring.sacre:Chrf", ()),
    "bertscore": Entry(
        "BERTScore",
        "sumtk.scoring.bertscore:BertScore",
        ("bertscore_model", "bertscore_layer", "bertscore_prefix_space", "device"),
    ),
    "faithfulness": Entry("Faithfulness", "sumtk.scoring.faithfulness:Faithfulness", ("checker", "device")),
}


class Texts(NamedTuple):
    """What summaries are judged against, with an item for each example. A list that was not given is empty."""

    references: list[list[str]]
    sources: list[str]


class OtherMeasure(Protocol):
    """Made from `MeasureOptions` and `Texts`, once for all the systems that are compared."""

    def measure(self, summaries: Sequence[str]) -> Measured: ...

    def pitfalls(self, summaries: Sequence[str]) -> list[str]: ...


def choose_options(measures: Sequence[str], given: Mapping[str, Any]) -> MeasureOptions:
    for name in given:
        users = [measure for measure, entry in OTHER_MEASURES.items() if name in entry.options]
        if not set(users) & set(measures):
            raise SumtkError(f"{flag(name)} has no effect without --measure {' or '.join(users)}.")
    return build(MeasureOptions, given)


def load_measure(measure: str, options: MeasureOptions, texts: Texts) -> OtherMeasure:
    return pkgutil.resolve_name(OTHER_MEASURES[measure].home)(options, texts)
