"""Options with names of sumtk's own, which sumtk 0.2 allowed and stored as PART.NAME."""

from dataclasses import dataclass

from sumtk.plugin import ARCHITECTURES, CRITERIA, Criterion, Term

Base = ARCHITECTURES["s2s"]


@ARCHITECTURES.register("clashing")
class Clashing(Base):
    @dataclass(frozen=True)
    class Options(Base.Options):
        max_source_len: int = 9
        patience: str = "some"
        search_defaults: str = "none"
        seed: int = 5


@CRITERIA.register("scaled")
class Scaled(Criterion):
    @dataclass(frozen=True)
    class Options:
        log_interval: int = 1

    def forward(self, step):
        return Term(-step.scores.target.sum() / self.options.log_interval, {})
