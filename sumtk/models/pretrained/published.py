"""All that is known of a published T5 or BART model, but for its weights. A model that sumtk trains keeps a copy."""

import dataclasses
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sumtk.core.errors import SumtkError
from sumtk.core.hub import (
    CONFIG,
    FOLDER,
    GENERATION,
    TOKENIZER,
    TOKENIZER_CONFIG,
    Location,
    checked,
    locate,
    read_json,
)
from sumtk.core.hub_cache import ADAPTER_CONFIG
from sumtk.models.pretrained.by_transformers import load_tokenizer

T = TypeVar("T")
FAMILIES = ("t5", "bart")
_ORIGIN = "origin.json"
SCRIPTS_KEY = "sumtk_scripts"  # in the config: the scripts that it was fine-tuned on. Early stored models do not say


@dataclass(frozen=True)
class Origin:
    name: str = ""
    revision: str | None = None
    own_output_layer: bool = False  # if not, the output layer is the embedding table
    closes_up_punctuation: bool = False  # its tokenizer writes "end ." as "end."
    writes_start_of_text: bool = False  # BART's <s> may be written. Early stored models have it as BOS, which may not


@dataclass(frozen=True)
class Published:
    origin: Origin
    config: dict[str, Any]
    generation: dict[str, Any]  # the settings of search
    tokenizer: dict[str, Any]
    weight_files: list[Path]  # none in a stored model, which has its own weights

    @property
    def family(self) -> str:
        return str(self.config.get("model_type"))

    @classmethod
    def fetch(cls, name: str, revision: str | None, family: str | None = None) -> "Published":
        """With a `family`, a model of the other one is refused."""
        from sumtk.models.pretrained.weights import (  # with torch, which an export lacks
            has_own_output_layer,
            read_weights,
        )

        location = locate(name, revision, [CONFIG, GENERATION, TOKENIZER, TOKENIZER_CONFIG])
        if location.has(ADAPTER_CONFIG):
            raise SumtkError(f"'{name}' is an adapter. To train or export it, merge it with PEFT's merge_and_unload.")
        config = location.json(CONFIG)
        config.setdefault(SCRIPTS_KEY, [])
        _check_family(location, config.get("model_type"), family)
        # Older models keep the settings of search in their config.
        generation = location.json(GENERATION) if (location.folder / GENERATION).is_file() else config
        if generation.get("force_bos_token_to_be_generated") and generation.get("forced_bos_token_id") is None:
            generation = generation | {"forced_bos_token_id": config.get("bos_token_id", 0)}  # its older name
        tokenizer = _read_tokenizer(location)
        files = location.weight_files()
        closes_up = location.json(TOKENIZER_CONFIG, optional=True).get("clean_up_tokenization_spaces") is True
        own_output_layer = has_own_output_layer(read_weights(files))
        origin = Origin(name, location.revision, own_output_layer, closes_up, writes_start_of_text=True)
        return cls(origin, config, generation, tokenizer, files)

    def save(self, model_folder: Path) -> None:
        parts = {
            _ORIGIN: dataclasses.asdict(self.origin),
            CONFIG: self.config,
            GENERATION: self.generation,
            TOKENIZER: self.tokenizer,
        }
        (model_folder / FOLDER).mkdir(exist_ok=True)
        for name, content in parts.items():
            (model_folder / FOLDER / name).write_text(json.dumps(content), encoding="utf-8")

    @classmethod
    def load(cls, model_folder: Path) -> "Published":
        folder = model_folder / FOLDER
        origin = checked(Origin, read_json(folder / _ORIGIN), str(folder / _ORIGIN))
        config, generation, tokenizer = (read_json(folder / name) for name in (CONFIG, GENERATION, TOKENIZER))
        return cls(origin, config, generation, tokenizer, weight_files=[])

    def read_config(self, kind: type[T]) -> T:
        return checked(kind, self.config, f"The {CONFIG} of '{self.origin.name}'")

    def read_generation(self, kind: type[T]) -> T:
        return checked(kind, self.generation, f"The generation settings of '{self.origin.name}'")


def _read_tokenizer(location: Location) -> dict[str, Any]:
    if location.has(TOKENIZER):
        return location.json(TOKENIZER)
    if location.has("spiece.model") or location.has("merges.txt"):
        return json.loads(load_tokenizer(location).backend_tokenizer.to_str())  # from the older files
    if location.snapshot:
        raise location.lacks("tokenizer", f"Download it to a folder, and add the {TOKENIZER} of its base model.")
    raise location.lacks("tokenizer", take_tokenizer_from_base(location.name))


def take_tokenizer_from_base(folder: str) -> str:
    return (
        "Take that of the model that it was fine-tuned from, with that model's name for BASE: "
        f"hf download BASE {TOKENIZER} --local-dir {shlex.quote(folder)}"
    )


def _check_family(location: Location, found: object, wanted: str | None) -> None:
    if found not in FAMILIES:
        cure = "Name one such as google/flan-t5-base or facebook/bart-large-cnn"
        if found == "bert":
            cure += ", or train --arch bert_abs on this encoder"
        raise SumtkError(
            f"'{location.name}' is a model of the family {found}, and sumtk trains and exports T5 and BART. {cure}."
        )
    if wanted and found != wanted:
        raise SumtkError(f"'{location.name}' is a model of the family {found}, not {wanted}. Use --arch {found}.")
