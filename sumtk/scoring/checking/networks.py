"""The judges' networks in torch, each as a module from token ids to log-odds."""

import re
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from sumtk.core.errors import SumtkError
from sumtk.scoring.judging_model import JudgingModel

if TYPE_CHECKING:
    from sumtk.scoring.checking.judges import Inputs, Published

FLAG = "--checker"


class Classifier(nn.Module):
    """Entailment against all other labels."""

    def __init__(self, source: JudgingModel) -> None:
        super().__init__()
        labels = source.config.id2label
        found = [int(at) for at, label in labels.items() if re.fullmatch("entail(ment|ed|s)?", label.lower())]
        if len(found) != 1 or len(labels) < 2:
            raise SumtkError(
                f"'{source.name}' is not an entailment classifier: its labels are "
                f"{', '.join(list(labels.values())[:5])}. Give a {FLAG} that has the label 'entailment', such as "
                "facebook/bart-large-mnli."
            )
        self._label = found[0]
        self._others = [at for at in range(len(labels)) if at != self._label]
        self.model = source.load("AutoModelForSequenceClassification")

    def forward(self, input_ids: Tensor, **more: Tensor) -> Tensor:
        logits = self.model(input_ids=input_ids, **more).logits
        return logits[:, self._label] - logits[:, self._others].logsumexp(dim=1)


class Answerer(nn.Module):
    """Yes against No, as the first word of an answer. The output layer keeps only those two rows."""

    def __init__(self, source: JudgingModel) -> None:
        super().__init__()
        self.model = source.load("AutoModelForSeq2SeqLM")
        answers = [source.tokenizer.encode(word, add_special_tokens=False)[-1] for word in ("Yes", "No")]
        head = nn.Linear(self.model.lm_head.in_features, len(answers), bias=False, device="meta")
        head.weight = nn.Parameter(self.model.lm_head.weight[answers])
        self.model.lm_head = head

    def forward(self, input_ids: Tensor) -> Tensor:
        start = input_ids.new_full((1, 1), self.model.config.decoder_start_token_id)
        logits = self.model(input_ids=input_ids, decoder_input_ids=start, use_cache=False).logits[:, 0]
        return logits[:, 0] - logits[:, 1]


def network_of(model: "Published", source: JudgingModel) -> Any:
    return (Answerer if model.is_asked else Classifier)(source).eval()


class TorchJudge:
    def __init__(self, model: "Published", device: str) -> None:
        source = JudgingModel(model.name, FLAG, device, model.revision)
        self._network = network_of(model, source)
        self._device = source.device
        self._inputs = {"input_ids", *source.tokenizer.model_input_names}
        self.tokenizer: str = source.tokenizer.backend_tokenizer.to_str()
        self.longest = source.longest
        self.revision = source.revision

    @torch.inference_mode()
    def odds(self, inputs: "Inputs") -> float:
        rows = {name: torch.tensor([ids], device=self._device) for name, ids in inputs.items() if name in self._inputs}
        return self._network(**rows).item()
