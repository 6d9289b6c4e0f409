"""The loop: update, log, validate, save, stop."""

import dataclasses
import logging
import time
from functools import cached_property
from typing import Any

import torch

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.progress import progress
from sumtk.data.batch import Batch
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.header import HEADER
from sumtk.training.batches import SplitBatches
from sumtk.training.folder import RunFolder
from sumtk.training.journal import Journal
from sumtk.training.limits import Limit, limits_reached, share_done
from sumtk.training.messages import announce, divergence_error, is_below_lead, warn_if_below_lead
from sumtk.training.schedule import TrainState, learning_rate
from sumtk.training.settings.resolving import Settings, resolve
from sumtk.training.signals import StopRequest
from sumtk.training.updater import Updater
from sumtk.training.validation import Lead, Validation, measure_lead, validate

log = logging.getLogger("sumtk")
_SECONDS_BETWEEN_SAVES = 15 * 60
_MOST_SKIPPED_IN_A_ROW = 15  # enough for fp16's loss scale to come all the way down


@dataclasses.dataclass
class Loop:
    settings: Settings
    checkpoint: Checkpoint
    updater: Updater
    train: SplitBatches
    valid: SplitBatches
    folder: RunFolder
    journal: Journal
    state: TrainState
    corpus_hash: str

    def __post_init__(self) -> None:
        self.world = self.train.world
        self._stop = StopRequest()
        self._out_of_time = self._interrupted = False  # as all processes agreed
        self._launched = self._saved_at = self._logged_at = time.monotonic()
        self._cpu_at_save = time.process_time()
        self._saved_update: int | None = None
        self._tokens_since_log = 0.0
        self._rate = 0.0

    def _limits_reached(self) -> list[Limit]:
        return limits_reached(self.settings, self.state, self._out_of_time)

    def restore(self, stored: dict[str, Any]) -> None:
        self.state = TrainState(**stored["standing"])
        self._saved_update = self.state.update
        before = resolve({}, stored["settings"]).train
        now = self.settings.train
        if before.lr != now.lr:
            self.state.cuts = 0  # they were cuts of the old rate
        if before.batch_size != now.batch_size or before.max_tokens != now.max_tokens:
            self._find_place_in_new_batches()
        try:
            self.updater.restore(stored)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise SumtkError(f"{self.folder.state} does not fit this run ({error}). {self.folder.cure}") from error
        self.journal.rewind(stored["log_size"])

    def _find_place_in_new_batches(self) -> None:
        """Go on from the same share of the epoch or, if an older run did not store that, from its start."""
        state = self.state
        if state.position == 0:
            return
        batches = len(self.train.plan(state.epoch))
        state.position = state.position * batches // state.batches if state.batches else 0
        state.batches = batches
        log.info(
            "Epoch %d now has %d batches, and goes on after number %d. It may repeat some pairs and miss others.",
            *(state.epoch, batches, state.position),
        )

    def _write_end(self, reason: str) -> None:
        spent = {name: getattr(self.state, name) for name in ("update", "seconds", "cpu_seconds")}
        below = is_below_lead(self.journal.best_validation())
        self.journal.write("end", spent | {"reason": reason} | ({} if below is None else {"below_lead": below}))

    def run(self) -> None:
        state = self.state
        if state.validated == state.update and (limits := self._limits_reached()):
            log.info(
                "Nothing to do: the run ended at update %d because %s. To go on, %s.",
                *(state.update, limits[0].reason, " and ".join(limit.cure for limit in limits)),
            )
            self._write_end(limits[0].reason)  # resuming took the log back to the checkpoint
            return
        announce(self.settings, self.checkpoint, self.journal, self.world, state.update)
        first_update = state.update + 1 if state.update else 0
        with self._stop.listening(), self.journal.drawing_curves(first_update):
            self._train_and_save()
        if self._interrupted:
            log.info("Stopped at update %d and saved. Go on with --resume.", state.update)
            raise SystemExit(self._stop.exit_status)
        reason = self._limits_reached()[0].reason
        self._write_end(reason)
        if (self.folder.best / HEADER).exists():
            log.info("The run ended because %s. Its best model is %s.", reason, self.folder.best)
        else:
            log.warning("The run ended because %s, with no best model. Its last is %s.", reason, self.folder.last)
        warn_if_below_lead(self.journal.best_validation(), self.checkpoint)

    def _train_and_save(self) -> None:
        if self.state.validation_due:
            self._validate()
        while not (self._interrupted or self._limits_reached()):
            self._run_epoch()
        self._log()
        if self._keeps_failing():
            raise self._diverged()
        if self._interrupted or self.state.validated == self.state.update:
            self._save()
        else:
            self._validate()
        self.world.gather(None)  # a launcher may kill the writer once any other process has exited

    def _run_epoch(self) -> None:
        run = self.settings.run
        state = self.state
        plan = self.train.plan(state.epoch)
        state.batches = len(plan)
        with progress(f"epoch {state.epoch}", len(plan), "batches", state.position) as advance:
            for batches, count in self.train.updates(plan[state.position :], run.update_freq):
                self._update(batches)
                advance(count)
                state.position += count
                ended = state.position == len(plan)
                with torch.no_grad():
                    self.checkpoint.model.constrain(ended)
                if _every(run.log_interval, state.update) or ended:
                    self._log()
                by_epoch = ended and _every(run.validate_interval, state.epoch)
                state.validation_due = by_epoch or _every(run.validate_interval_updates, state.update)
                if ended:
                    state.epoch += 1
                    state.position = 0
                if state.validation_due:
                    self._validate()
                elif self._save_is_due():
                    self._save()
                if self._interrupted or self._limits_reached():
                    return

    def _save_is_due(self) -> bool:
        overdue = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        return overdue or _every(self.settings.run.save_interval_updates, self.state.update)

    def _update(self, batches: dict[int, Batch]) -> None:
        options = self.settings.train
        limit = self.settings.run.max_minutes
        minutes = (time.monotonic() - self._launched) / 60
        totals = self.world.sum(
            tokens=sum(len(batch.real) for batch in batches.values()),
            pairs=sum(map(len, batches.values())),
            done=share_done(self.settings, self.state, minutes) if self.world.rank == 0 else 0.0,  # by one clock
            late_processes=1 if limit is not None and minutes >= limit else 0,
            stopping_processes=1 if self._stop.is_made() else 0,
        )
        self._out_of_time = totals["late_processes"] > 0
        self._interrupted = totals["stopping_processes"] > 0
        rates = [
            group.lr_scale * learning_rate(options, self.state, totals["done"], group.warmup_updates)
            for group in self.updater.groups
        ]
        self.state.update += 1
        self.updater.update(batches, totals["pairs" if options.sentence_avg else "tokens"], self.state.update, rates)
        self._tokens_since_log += totals["tokens"]
        self._rate = rates[0]
        if self.world.device.type == "cpu":  # a GPU is asked only when something is logged or saved
            self._check_health()

    def _check_health(self) -> None:
        updater = self.updater
        if skipped := int(updater.skipped):
            log.warning(
                "Skipped %d update(s) up to number %d: the gradient was not finite.", skipped, self.state.update
            )
            updater.skipped.zero_()
        self.state.skipped += skipped
        self.state.out_of_memory += updater.out_of_memory
        updater.out_of_memory = 0
        if int(updater.skipped_in_a_row) >= _MOST_SKIPPED_IN_A_ROW:
            raise self._diverged()

    def _keeps_failing(self) -> bool:
        return int(self.updater.skipped_in_a_row) > 1

    def _diverged(self) -> SumtkError:
        return divergence_error(self.updater, self.state.update, self._saved_update)

    def _log(self) -> None:
        if not self._tokens_since_log:
            return
        state = self.state
        figures = self.updater.tally.take(self.world)
        self._check_health()
        speed = self._tokens_since_log / (time.monotonic() - self._logged_at)
        figures |= {"lr": self._rate, "tokens_per_second": speed}
        counts = {"skipped": state.skipped, "out_of_memory": state.out_of_memory}
        self.journal.figures("train", state.update, state.epoch, figures, **counts)
        self._tokens_since_log = 0.0
        self._logged_at = time.monotonic()

    def _count_time(self) -> None:
        now = time.monotonic()
        self.state.seconds += now - self._saved_at
        self._saved_at = now
        cpu = time.process_time()
        self.state.cpu_seconds += cpu - self._cpu_at_save
        self._cpu_at_save = cpu

    def _save(self) -> None:
        self._check_health()
        self._count_time()
        if self._keeps_failing():  # such weights are not worth keeping
            return
        if self.world.rank == 0:
            stored = {
                "standing": dataclasses.asdict(self.state),
                "settings": self.settings.values(),
                "corpus_hash": self.corpus_hash,
                "log_size": self.journal.size,
            }
            self.folder.save_last(self.checkpoint, stored | self.updater.state())
        self._saved_update = self.state.update

    def _measure(self) -> Validation | None:
        try:
            return validate(self.checkpoint, self.updater, self.valid, self.state.update, self._stop.is_made)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise SumtkError(
                f"Out of memory in the validation after update {self.state.update}. "
                "Go on with --resume and a lower --max-tokens, --batch-size or --valid-beam."
            ) from error

    @cached_property
    def _lead(self) -> Lead | None:
        return measure_lead(self.checkpoint.pipeline, self.valid) if self.world.rank == 0 else None

    def _validate(self) -> None:
        """Saves first, so that a failure here costs no training."""
        state = self.state
        started = time.monotonic()
        self._save()
        result = self._measure()
        if result is None:
            self._interrupted = True
            return
        figure = result.figure(self.settings.train.best_checkpoint_metric)
        is_best = figure < state.best
        if is_best:
            state.best = figure
        if state.validation_due:
            state.record(figure, self.settings.train)
        state.validation_due = False
        state.validated = state.update
        epoch = state.epoch if state.position else max(1, state.epoch - 1)  # that of the latest update
        self.journal.validation(state.update, epoch, result, self._lead, is_best)
        if self.world.rank == 0:
            if is_best:
                self.checkpoint.update(self.folder.best)
            if self.settings.run.keep_last:
                self.folder.keep(self.checkpoint, state.update, self.settings.run.keep_last)
        self._save()
        self._logged_at += time.monotonic() - started


def _every(interval: int, count: int) -> bool:
    return interval > 0 and count % interval == 0
