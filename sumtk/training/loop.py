"""The loop: update, log, validate, save, stop."""

import dataclasses
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.progress import progress
from sumtk.data.batch import Batch
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.header import HEADER
from sumtk.training.batches import SplitBatches
from sumtk.training.clock import Clock
from sumtk.training.folder import RunFolder
from sumtk.training.journal import Journal
from sumtk.training.limits import Limit, follows_time, limits_reached, share_done
from sumtk.training.messages import announce, divergence_error
from sumtk.training.schedule import TrainState, learning_rate
from sumtk.training.settings.resolving import Settings, resolve
from sumtk.training.signals import StopRequest
from sumtk.training.updater import Updater
from sumtk.training.validation import Lead, Validation, estimate_seconds, measure_lead, validate
from sumtk.training.verdict import is_below_lead, tell_about_lead, tell_about_tuning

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
    clock: Clock

    def __post_init__(self) -> None:
        self.world = self.train.world
        self._is_pretrained = self.checkpoint.model.vocabulary.segmenter.own_vocabulary is not None
        self._stop = StopRequest()
        self._out_of_time = self._interrupted = False  # as all processes agreed
        self._saved_at = self._logged_at = time.monotonic()
        self._cpu_at_save = time.process_time()
        self._saved_update: int | None = None
        self._tokens_since_log = 0.0
        self._rate = 0.0

    def _limits_reached(self) -> list[Limit]:
        return limits_reached(self.settings, self.state, self._out_of_time)

    def restore(self, stored: dict[str, Any]) -> None:
        self.state = TrainState(**stored["standing"])
        self._saved_update = self.state.update
        if follows_time(self.settings):
            self.clock.go_on_from(self.state.seconds_used)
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
        below = is_below_lead(self.journal.last_validation("best"))
        self.journal.write("end", spent | {"reason": reason} | ({} if below is None else {"below_lead": below}))

    def run(self, init_from: Path | None) -> None:
        state = self.state
        if state.validated == state.update and (limits := self._limits_reached()):
            log.info(
                "Nothing to do: the run ended at update %d because %s. To go on, %s.",
                *(state.update, limits[0].reason, " and ".join(limit.cure for limit in limits)),
            )
            self._write_end(limits[0].reason)  # resuming took the log back to the checkpoint
            return
        origin = {"corpus_hash": self.corpus_hash, "init_from": str(init_from) if init_from else None}
        announce(self.settings, self.checkpoint, self.journal, self.world, state.update, origin)
        first_update = state.update + 1 if state.update else 0
        with self._stop.listening(), self.journal.drawing_curves(first_update):
            if (init_from or self._is_pretrained) and not state.update and not self._limits_reached():
                self._validate_untuned()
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
        best = self.journal.last_validation("best")
        tell_about_lead(best, self._is_pretrained)
        tell_about_tuning(best, self.journal.last_validation("untuned"))

    def _train_and_save(self) -> None:
        if self.state.validation_due:
            self._validate()
        if self.settings.run.max_minutes and not self.clock.seconds["validation"]:
            with self._explaining_lack_of_memory():
                self.clock.seconds["validation"] = estimate_seconds(self.checkpoint, self.updater, self.valid)
        self.clock.begin_training()
        self._logged_at = time.monotonic()
        while not (self._interrupted or self._limits_reached()):
            self._run_epoch()
        has_unsaved_work = self._tokens_since_log or self._saved_update != self.state.update
        self._log()
        if self._keeps_failing():
            raise self._diverged()
        if not self._interrupted and self.state.validated != self.state.update:
            self._validate()
        elif has_unsaved_work:
            self._save()
        self.world.gather(None)  # a launcher may kill the writer once any other process has exited

    def _has_short_sources(self) -> bool:
        return bool(self.settings.train.short_source_len) and not self.state.has_full_sources

    @cached_property
    def _short(self) -> SplitBatches:
        assert self.settings.train.short_source_len
        return self.train.shortened(self.settings.train.short_source_len)

    def _run_epoch(self) -> None:
        """Until the epoch ends, the run does, or the short sources do."""
        is_short = self._has_short_sources()
        data = self._short if is_short else self.train
        run = self.settings.run
        state = self.state
        plan = self.train.plan(state.epoch)
        state.batches = len(plan)
        last = len(plan)
        if run.max_update is not None:
            last = min(last, state.position + (run.max_update - state.update) * run.update_freq * self.world.size)
        with progress(f"epoch {state.epoch}", last, "batches", state.position, self.clock.seconds_left) as advance:
            for batches, count in data.updates(plan[state.position :], run.update_freq):
                with self.clock.timing("update"):
                    self._update(batches)
                advance(count)
                state.position += count
                ended = state.position == len(plan)
                with torch.no_grad():
                    self.checkpoint.model.constrain(ended)
                if _every(run.log_interval, state.update) or ended or self._out_of_time:
                    self._log()
                by_epoch = ended and _every(run.validate_interval, state.epoch)
                state.validation_due = by_epoch or _every(run.validate_interval_updates, state.update)
                if ended:
                    state.epoch += 1
                    state.position = 0
                if state.validation_due:
                    self._validate()
                    self._out_of_time |= any(self.world.gather(not self.clock.has_time_for(0.5)))
                elif run.max_minutes and not (self.clock.seconds["save"] or self._out_of_time):
                    self._time_a_save()
                elif self._save_is_due():
                    self._save()
                if self._interrupted or self._limits_reached() or is_short != self._has_short_sources():
                    return

    def _save_is_due(self) -> bool:
        overdue = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        return overdue or _every(self.settings.run.save_interval_updates, self.state.update)

    def _update(self, batches: dict[int, Batch]) -> None:
        options = self.settings.train
        done = share_done(self.settings, self.state, self.clock.share_done())
        totals = self.world.sum(
            tokens=sum(len(batch.real) for batch in batches.values()),
            pairs=sum(map(len, batches.values())),
            done=done if self.world.rank == 0 else 0.0,  # by one clock
            late_processes=0 if self.clock.has_time_for(1.5) else 1,  # then this update is the last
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
        if self._has_short_sources() and totals["done"] >= options.short_source_share:
            self.state.has_full_sources = True
            self.journal.write("full_sources", {"update": self.state.update})
            log.info("After update %d, sources are cut at --max-source-len alone.", self.state.update)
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
        is_over = self._out_of_time and self.state.validated == self.state.update
        self.state.seconds_used = self.clock.seconds_used() if follows_time(self.settings) and not is_over else 0.0

    def _save(self) -> None:
        self._check_health()
        self._count_time()
        if self._keeps_failing():  # such weights are not worth keeping
            return
        with self.clock.timing("save"):
            self._write_last()
        self._saved_update = self.state.update

    def _time_a_save(self) -> None:
        """A limit on time has to leave room for the last saves, and only a save tells how long one takes."""
        self._save()
        if self.clock.total_seconds() > 1.1 * self.clock.limit + 10:
            log.warning(
                "Starting, validating and saving take too long for --max-minutes %g, so the run will take about %.1f. "
                "A lower --valid-summaries shortens it.",
                *(self.settings.run.max_minutes, self.clock.total_seconds() / 60),
            )

    def _write_last(self) -> None:
        if self.world.rank == 0:
            stored = {
                "standing": dataclasses.asdict(self.state),
                "settings": self.settings.values(),
                "corpus_hash": self.corpus_hash,
                "log_size": self.journal.size,
            }
            self.folder.save_last(self.checkpoint, stored | self.updater.state())

    @contextmanager
    def _explaining_lack_of_memory(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            cure = "Start again with" if self._saved_update is None else "Go on with --resume and"
            raise SumtkError(
                f"Out of memory in the validation after update {self.state.update}. "
                f"{cure} a lower --max-tokens, --batch-size or --valid-beam."
            ) from error

    def _measure(self) -> Validation | None:
        with self._explaining_lack_of_memory(), self.clock.timing("validation"):
            return validate(self.checkpoint, self.updater, self.valid, self.state.update, self._stop.is_made)

    @cached_property
    def _lead(self) -> Lead | None:
        return measure_lead(self.checkpoint.pipeline, self.valid) if self.world.rank == 0 else None

    def _validate_untuned(self) -> None:
        """For comparison only: it plays no part in the schedule, and is never the best model."""
        log.info("Validating the model before tuning.")
        if result := self._measure():
            self.journal.validation(0, self.state.epoch, result, self._lead, best=False, untuned=True)
        else:
            self._interrupted = True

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
        self.journal.validation(state.update, epoch, result, self._lead, best=is_best)
        if self.world.rank == 0:
            if is_best:
                self.checkpoint.update(self.folder.best)
            if self.settings.run.keep_last:
                self.folder.keep(self.checkpoint, state.update, self.settings.run.keep_last)
        self._save()
        self._logged_at += time.monotonic() - started


def _every(interval: int, count: int) -> bool:
    return interval > 0 and count % interval == 0
