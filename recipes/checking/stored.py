"""sumtk's checker, with its models' answers kept in a store."""

from functools import partial

from judged import Store

from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.judges import Judge


class StoredJudge(Judge):
    def __init__(self, judge: Judge, store: Store) -> None:
        super().__init__(judge.model, "cpu", is_int8=True)
        self._store = store

    def odds(self, premise: str, claim: str) -> float:
        return self._store.kept(partial(super().odds, premise, claim), self.model.name, premise, claim)


def stored_checker(store: Store) -> Checker:
    return Checker([StoredJudge(judge, store) for judge in Checker.open().judges])
