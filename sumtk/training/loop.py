"""The loop: update, log, validate, save, stop."""

import dataclasses
import logging
import time
from typing import Any

import torch

from sumtk.checkpoint import Checkpoint
from sumtk.data.batch import Batch
from sumtk.errors import SumtkError
from sumtk.progress import progress
from sumtk.training.batches import SplitBatches
from sumtk.training.folder import RunFolder
from sumtk.training.journal import Journal
from sumtk.training.limits import share_done, stop_reason
from sumtk.training.schedule import TrainState, learning_rate
from sumtk.training.settings import Settings
from sumtk.training.signals import StopRequest
from sumtk.training.updater import Updater
from sumtk.training.validation import validate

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
    standing: TrainState
    corpus_hash: str

    def __post_init__(self) -> None:
        self.world = self.train.world
        self._stop = StopRequest()
        self._out_of_time = self._interrupted = False  # as all processes agreed
        self._launched = self._saved_at = self._logged_at = time.monotonic()
        self._cpu_at_save = time.process_time()
        self._tokens, self._rate = 0.0, 0.0

    def stop_reason(self) -> str | None:
        return stop_reason(self.settings, self.standing, self._out_of_time)

    def restore(self, state: dict[str, Any]) -> None:
        self.standing = TrainState(**state["standing"])
        if state["settings"]["lr"] != self.settings.train.lr:
            self.standing.cuts = 0  # they were cuts of the old rate
        self.updater.restore(state)
        self.journal.rewind(state["log_size"])

    def _announce(self) -> None:
        model, settings, update = self.checkpoint.model, self.settings, self.standing.update
        parameters = sum(parameter.numel() for parameter in model.parameters())
        self.journal.write("start", {"update": update, "parameters": parameters, "options": settings.values()})
        loss = " + ".join(f"{weight:g} {name}" for name, weight in settings.weights.items())
        log.info(
            f"{settings.arch}: {parameters:,} parameters, {len(model.vocabulary):,} words, loss {loss}; "
            f"{self.world.size} process(es) on {self.world.device.type}, from update {update}"
        )

    def _write_end(self) -> None:
        spent = {name: getattr(self.standing, name) for name in ("update", "seconds", "cpu_seconds")}
        self.journal.write("end", spent | {"reason": self.stop_reason()})

    def run(self) -> None:
        standing = self.standing
        if standing.validated == standing.update and (reason := self.stop_reason()):
            log.info(
                "Nothing to do: the run ended at update %d because %s. Raise that to go on.", standing.update, reason
            )
            self._write_end()  # resuming took the log back to the checkpoint
            return
        self._announce()
        with self._stop.listening():
            if standing.validation_due:
                self._validate()
            while not (self._interrupted or self.stop_reason()):
                self._run_epoch()
            self._log()
            if int(self.updater.skipped_in_a_row) > 1:
                raise self._diverged()
            if self._interrupted or standing.validated == standing.update:
                self._save()
            else:
                self._validate()
            self.world.gather(None)  # a launcher may kill the writer once any other process has exited
        if self._interrupted:
            log.info("Stopped at update %d and saved. Go on with --resume.", standing.update)
            raise SystemExit(self._stop.exit_status)
        self._write_end()
        log.info("The run ended because %s. Its best model is %s.", self.stop_reason(), self.folder.best)

    def _run_epoch(self) -> None:
        run, standing = self.settings.run, self.standing
        plan = self.train.plan(standing.epoch)
        with progress(f"epoch {standing.epoch}", len(plan), "batches", standing.position) as advance:
            for batches, count in self.train.updates(plan[standing.position :], run.update_freq):
                self._update(batches, len(plan))
                advance(count)
                standing.position += count
                ended = standing.position == len(plan)
                with torch.no_grad():
                    self.checkpoint.model.constrain(ended)
                if standing.update % run.log_interval == 0 or ended:
                    self._log()
                by_epoch = ended and _every(run.validate_interval, standing.epoch)
                standing.validation_due = by_epoch or _every(run.validate_interval_updates, standing.update)
                if ended:
                    standing.epoch, standing.position = standing.epoch + 1, 0
                if standing.validation_due:
                    self._validate()
                elif (
                    _every(run.save_interval_updates, standing.update)
                    or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
                ):
                    self._save()
                if self._interrupted or self.stop_reason():
                    return

    def _update(self, batches: dict[int, Batch], batches_in_epoch: int) -> None:
        options, limit = self.settings.train, self.settings.run.max_minutes
        minutes = (time.monotonic() - self._launched) / 60
        late = limit is not None and minutes >= limit
        own = [sum(len(batch.real) for batch in batches.values()), sum(map(len, batches.values()))]
        elapsed = share_done(self.settings, self.standing, batches_in_epoch, minutes) if self.world.rank == 0 else 0.0
        tokens, pairs, elapsed, any_late, signals = self.world.sum([*own, elapsed, late, self._stop.signal])
        self._out_of_time, self._interrupted = bool(any_late), bool(signals)
        rates = [
            group.lr_scale * learning_rate(options, self.standing, elapsed, group.warmup_updates)
            for group in self.updater.groups
        ]
        self.standing.update += 1
        self.updater.update(batches, pairs if options.sentence_avg else tokens, self.standing.update, rates)
        self._tokens, self._rate = self._tokens + tokens, rates[0]
        if self.world.device.type == "cpu":  # a GPU is asked only when something is logged or saved
            self._check_health()

    def _check_health(self) -> None:
        updater, standing = self.updater, self.standing
        if skipped := int(updater.skipped):
            log.warning("Skipped %d update(s) up to number %d: the gradient was not finite.", skipped, standing.update)
            updater.skipped.zero_()
        standing.skipped += skipped
        standing.out_of_memory += updater.out_of_memory
        updater.out_of_memory = 0
        if int(updater.skipped_in_a_row) >= _MOST_SKIPPED_IN_A_ROW:
            raise self._diverged()

    def _diverged(self) -> SumtkError:
        return SumtkError(
            f"The last {int(self.updater.skipped_in_a_row)} updates had no finite gradient. The last good checkpoint "
            "stands. Try a lower --lr or --clip-norm, or --precision float32."
        )

    def _log(self) -> None:
        if not self._tokens:
            return
        standing, figures = self.standing, self.updater.tally.take(self.world)
        self._check_health()
        figures |= {"lr": self._rate, "tokens_per_second": self._tokens / (time.monotonic() - self._logged_at)}
        counts = {"skipped": standing.skipped, "out_of_memory": standing.out_of_memory}
        self.journal.figures("train", standing.update, standing.epoch, figures, **counts)
        self._tokens, self._logged_at = 0.0, time.monotonic()

    def _save(self) -> None:
        self._check_health()
        now, cpu = time.monotonic(), time.process_time()
        self.standing.seconds += now - self._saved_at
        self.standing.cpu_seconds += cpu - self._cpu_at_save
        self._saved_at, self._cpu_at_save = now, cpu
        if self.world.rank or int(self.updater.skipped_in_a_row) > 1:  # weights that keep failing are not worth keeping
            return
        state = {
            "standing": dataclasses.asdict(self.standing),
            "settings": self.settings.values(),
            "corpus_hash": self.corpus_hash,
            "log_size": self.journal.size,
        }
        self.folder.save_last(self.checkpoint, state | self.updater.state())

    def _validate(self) -> None:
        """Saves first, so that a failure here costs no training."""
        standing, started = self.standing, time.monotonic()
        self._save()
        result = validate(self.checkpoint, self.updater, self.valid, standing.update, lambda: self._stop.signal)
        if result is None:
            self._interrupted = True
            return
        figure = result.figure(self.settings.train.best_checkpoint_metric)
        if best := figure < standing.best:
            standing.best = figure
        if standing.validation_due:
            standing.record(figure, self.settings.train)
        standing.validation_due, standing.validated = False, standing.update
        self.journal.validation(standing.update, max(1, standing.epoch - (not standing.position)), result, best)
        if self.world.rank == 0:
            if best:
                self.folder.save_model(self.checkpoint, self.folder.best)
            if self.settings.run.keep_last:
                self.folder.keep(self.checkpoint, standing.update, self.settings.run.keep_last)
        self._save()
        self._logged_at += time.monotonic() - started


def _every(interval: int, count: int) -> bool:
    return interval > 0 and count % interval == 0
