"""What a run's validations show: whether its best model beats the lead baseline, and the model that it began with."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

log = logging.getLogger("sumtk")
_CHANCE = 0.05
_DRAWS = 2000
_FEW_PAIRS = 200


def comparison(name: str, own: Mapping[int, float], other: Mapping[int, float]) -> dict[str, float]:
    """The log's keys for the gain in ROUGE-1 over the system `name`, from each one's score by pair.

    The p-value is of a paired permutation test. Unlike the bootstrap, that holds for a handful of pairs.
    """
    gains = np.array([own[at] - other[at] for at in own if at in other])
    if not len(gains):
        return {}
    signs = np.random.default_rng(0).integers(0, 2, (_DRAWS, len(gains)), np.int8) * 2 - 1
    as_large = sum(abs(row @ gains) >= abs(gains.sum()) - 1e-9 for row in signs)
    return {f"{name}_gain": float(gains.mean()), f"{name}_p": float(as_large + 1) / (_DRAWS + 1)}


def _direction(validation: Mapping[str, Any], name: str) -> int:
    """1 if the model is clearly above the system `name`, -1 if it is clearly below, and otherwise 0."""
    return int(np.sign(validation[f"{name}_gain"])) if validation.get(f"{name}_p", 1) < _CHANCE else 0


def is_below_lead(validation: Mapping[str, Any]) -> bool | None:
    """None if this entry of the log has no comparison with the lead baseline."""
    return _direction(validation, "lead") < 0 if "lead_p" in validation else None


def _why_unclear(pairs: int) -> str:
    if pairs >= _FEW_PAIRS:
        return f"On {pairs:,} validation pairs, so small a difference may be chance."
    return f"{pairs} validation pair(s) are too few to tell. Score both on more with sumtk score."


def tell_about_lead(best: Mapping[str, Any], is_pretrained: bool) -> None:
    if "lead_p" not in best or _direction(best, "lead") > 0:
        return
    figures = (
        f"it has ROUGE-1 {best['rouge1']:.1f}, and just taking the start of each source ({best['lead']}) "
        f"gives {best['lead_rouge1']:.1f}"
    )
    if not is_below_lead(best):
        log.info(
            "It is unclear if the best model beats the lead baseline: %s. %s", figures, _why_unclear(best["pairs"])
        )
        return
    cure = "start from a larger pretrained model" if is_pretrained else "fine-tune a pretrained model with --arch t5"
    log.warning(
        "The best model is below the lead baseline: %s. Train on more pairs or for longer, or %s.", figures, cure
    )


def tell_about_tuning(best: Mapping[str, Any], untuned: Mapping[str, Any]) -> None:
    if not (best and untuned and best["perplexity"] and untuned["perplexity"]):
        return
    figures = f"perplexity went from {untuned['perplexity']:.4g} to {best['perplexity']:.4g}"
    if "untuned_p" not in best:
        log.info("In tuning, %s.", figures)
        return
    before = max(0.0, best["rouge1"] - best["untuned_gain"])
    figures += f", and ROUGE-1 from {before:.1f} to {best['rouge1']:.1f}"
    match _direction(best, "untuned"):
        case 1:
            log.info("Tuning helped: on %s validation pairs, %s.", f"{best['pairs']:,}", figures)
        case -1:
            cure = "Keep the untuned model, or try a lower --lr or more pairs."
            log.warning("Tuning did harm: on %s validation pairs, %s. %s", f"{best['pairs']:,}", figures, cure)
        case _:
            log.info("It is unclear if tuning helped: %s. %s", figures, _why_unclear(best["pairs"]))
