import math
from dataclasses import dataclass
from typing import Literal

from sumtk.core.options import Needs, option


def _optimizer(*names: str) -> Needs:
    return f"--optimizer {' or '.join(names)}", lambda options: options.optimizer in names


def _scheduler(*names: str) -> Needs:
    return f"--lr-scheduler {' or '.join(names)}", lambda options: options.lr_scheduler in names


_CUTS: Needs = (
    "--lr-scheduler plateau, or fixed with --force-anneal",
    lambda options: options.lr_scheduler == "plateau" or (options.lr_scheduler == "fixed" and options.force_anneal),
)


@dataclass(frozen=True)
class TrainOptions:
    """What decides the weights. A resumed run keeps these, apart from the few that `resumed_settings` allows."""

    criterion: tuple[str, ...] = option(
        (), "NAME or NAME:WEIGHT: add a loss term or reweight one; weight 0 removes it."
    )
    vocab_size: int = option(
        50_000, "Most words in the model's vocabulary, with its 4 special ones.", min=5, from_scratch=True
    )
    max_source_len: int = option(400, "Cut sources at this many tokens.", min=1)
    short_source_len: int | None = option(
        None, "Cut sources at this many tokens early in the run, which makes those updates faster.", min=1
    )
    short_source_share: float = option(
        0.5,
        "The share of the run that has those short sources.",
        min=0.01,
        max=0.99,
        needs=("--short-source-len", lambda options: options.short_source_len),
    )
    max_target_len: int = option(100, "Cut targets at this many tokens.", min=1)
    batch_size: int = option(64, "Most pairs in a batch.", min=1)
    max_tokens: int = option(8192, "Most source and target tokens in a batch, padding included.", min=1)
    train_shortlist: int = option(
        0, "Train the softmax on about N words: the batch's own and the most frequent.", min=0
    )
    scheduled_sampling: float = option(0.0, "Share of decoder inputs that are the model's own guesses.", min=0, max=1)
    sentence_avg: bool = option(False, "Divide the loss by the update's pairs instead of its target tokens.")
    optimizer: Literal["adam", "sgd", "nag", "adagrad", "adadelta"] = option(
        "adam", "nag is SGD with Nesterov momentum."
    )
    lr: float = option(1e-3, "Learning rate, at its peak.", min=0)
    momentum: float = option(0.99, "Nesterov momentum.", min=1e-3, max=1, needs=_optimizer("nag"))
    adam_beta2: float = option(0.999, "Adam's second decay rate.", min=0, max=0.999999, needs=_optimizer("adam"))
    adam_eps: float = option(1e-8, "Adam's epsilon.", min=0, needs=_optimizer("adam"))
    weight_decay: float = option(0.0, "Weight decay; with Adam, decoupled as in AdamW.", min=0)
    clip_norm: float = option(5.0, "Largest norm of the gradient; 0 is no limit.", min=0)
    clip_value: float = option(0.0, "Largest size of each element of the gradient; 0 is no limit.", min=0, max=3e38)
    lr_scheduler: Literal["plateau", "linear", "inverse_sqrt", "fixed"] = option("plateau", "How the rate falls.")
    warmup_updates: int = option(0, "Raise the rate from 0 over this many updates.", min=0)
    lr_shrink: float = option(0.5, "What each cut multiplies the rate by.", min=0, max=1, needs=_CUTS)
    lr_patience: int = option(
        0, "Validations without a gain that pass before a cut.", min=0, needs=_scheduler("plateau")
    )
    force_anneal: int | None = option(
        None, "Cut the rate in every epoch from this one on.", min=1, needs=_scheduler("fixed")
    )
    decay_start: float = option(
        0.0, "Hold the rate for this share of the run before it falls.", min=0, max=0.99, needs=_scheduler("linear")
    )
    total_num_update: int | None = option(
        None, "Where linear decay ends; by default at the run's limit.", min=1, needs=_scheduler("linear")
    )
    best_checkpoint_metric: Literal["perplexity", "rouge1", "rouge2", "rougeL"] = option(
        "perplexity", "The validation figure behind the best model, the plateau schedule and patience."
    )
    valid_beam: int = option(
        1,
        "Beam width of validation's summaries.",
        min=1,
        max=10_000,
        needs=("--valid-summaries", lambda options: options.valid_summaries),
    )
    valid_summaries: int = option(2000, "Most validation sources to summarize for ROUGE; 0 skips that.", min=0)
    search_defaults: Literal["corpus", "paper"] = option(
        "corpus", "The search that the model stores for generate: suited to its corpus, or its paper's alone."
    )
    seed: int = option(1, "Seed of the weights, the batch order, dropout and noise.", min=0, max=2**32 - 1)


@dataclass(frozen=True)
class RunOptions:
    """How long and where a run goes on, and what it writes. A resumed run may change any of these."""

    max_update: int | None = option(None, "Stop after this update.", min=0, max=math.inf)
    max_epoch: int | None = option(None, "Stop after this epoch.", min=1, max=math.inf)
    max_minutes: float | None = option(None, "End after this long, validated and saved.", min=0)
    patience: int = option(
        5, "Stop after this many validations in a row without a gain; 0 never does.", min=0, max=math.inf
    )
    stop_min_lr: float = option(0.0, "Stop once cuts have taken the rate below this.", min=0)
    update_freq: int = option(1, "Batches that each process adds up for one update.", min=1)
    validate_interval: int = option(1, "Validate after every N epochs.", min=1)
    validate_interval_updates: int = option(0, "Also validate after every N updates.", min=0)
    save_interval_updates: int = option(0, "Save after every N updates, besides each validation and 15 minutes.", min=0)
    keep_last: int = option(0, "Keep the last N validated models as update-NUMBER, for sumtk average.", min=0)
    log_interval: int = option(100, "Log after every N updates.", min=1)
    tensorboard_logdir: str | None = option(None, "Also write learning curves here, for TensorBoard.")
    device: str = option("auto", "auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "float32", "bf16", "fp16"] = option(
        "auto", "auto is float32 on a CPU, and on a GPU bf16, or if it lacks that fp16 (float32 for t5)."
    )
    cuda_graphs: bool = option(False, "On a GPU, replay the forward and backward pass as a CUDA graph.")
    distributed_timeout: float = option(
        30.0, "Minutes that a process waits for the others before it exits.", min=0.01, max=10**6
    )
