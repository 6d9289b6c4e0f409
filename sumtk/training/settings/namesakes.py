"""Who gets a value when a plug-in's option has the name of one of sumtk's.

The name is the plug-in's, so that it keeps working when sumtk gains that name. sumtk's own option keeps its default,
and is stored as PART.NAME, such as `model.revision`.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, fields, fields_of, flag

# The options of the first release. Plug-ins could declare one of these to read it along with sumtk, so each still
# sets both. Never add to it.
SHARED = frozenset(
    """
    adam_beta2 adam_eps attention batch_size best_checkpoint_metric bottleneck cell clip_norm clip_value context copy
    criterion decay_start device discriminator_dim discriminator_lr discriminator_warmup_updates distributed_timeout
    dropout embed_dim embed_std encoder encoder_lr_scale encoder_warmup_updates ffn_dim force_anneal heads hidden_dim
    hierarchical keep_last kernel_width kl_warmup_updates label_smoothing latent_dim layers log_interval lr
    lr_patience lr_scheduler lr_shrink max_embed_norm max_epoch max_minutes max_source_len max_target_len max_tokens
    max_update momentum optimizer patience precision pretrained query reward reward_samples rollouts
    save_interval_updates scheduled_sampling seed sentence_avg stop_min_lr tensorboard_logdir tie_embeddings
    total_num_update train_shortlist update_freq valid_beam valid_summaries validate_interval
    validate_interval_updates vocab_size warmup_updates weight_decay window word_vectors
    """.split()  # noqa: SIM905
)


@dataclasses.dataclass(frozen=True)
class Layer:
    """Values from one place, such as a preset or the command line."""

    values: Mapping[str, Any]
    from_sumtk: bool = False  # and so meant for sumtk's own options


def plug_in_fields(classes: Iterable[type]) -> dict[str, Field]:
    """The options that plug-ins have declared in these options classes."""
    return {name: field for options in classes for name, field in fields(options).items() if not field.built_in}


def takes(field: Field, layer: Layer, claimed: Mapping[str, Field]) -> bool:
    """Whether `field` takes the layer's value of its name. `claimed` has the options of the run's plug-ins."""
    if field.name not in layer.values:
        return False
    if field.name not in claimed or field.built_in == layer.from_sumtk:
        return True
    return field.name in SHARED and not field.wanted(layer.values[field.name])


def values_for(part: str, options: type, layers: Iterable[Layer], claimed: Mapping[str, Field]) -> dict[str, Any]:
    """The values that the layers give to one part of a run. Later layers win."""
    values = {}
    for layer in layers:
        for name, field in fields(options).items():
            if f"{part}.{name}" in layer.values:
                values[name] = layer.values[f"{part}.{name}"]
            elif takes(field, layer, claimed):
                values[name] = layer.values[name]
    return values


def flatten(parts: Mapping[str, Any]) -> dict[str, Any]:
    """The values of all parts by name. A name that several parts have is also given for each, as PART.NAME."""
    flat = {}
    for name, owners in _owners(parts).items():
        plugged_in = [part for part in owners if not fields_of(parts[part])[name].built_in]
        flat[name] = getattr(parts[(plugged_in or owners)[0]], name)
        if len(owners) > 1:
            flat |= {f"{part}.{name}": getattr(parts[part], name) for part in owners}
    return flat


def _owners(parts: Mapping[str, Any]) -> dict[str, list[str]]:
    owners: dict[str, list[str]] = {}
    for part, options in parts.items():
        for name in fields_of(options):
            owners.setdefault(name, []).append(part)
    return owners


def refuse_ambiguous(classes: Iterable[type], given: Iterable[str]) -> None:
    """One flag cannot set two plug-ins' options of different types."""
    declared = [plug_in_fields([options]) for options in classes]
    for name in given:
        if len({(own[name].kind, own[name].repeated) for own in declared if name in own and not own[name].choices}) > 1:
            raise SumtkError(f"Two plug-ins of this run have {flag(name)}, with different types. Rename one of them.")
