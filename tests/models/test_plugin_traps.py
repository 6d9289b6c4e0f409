"""Mistakes that a plug-in can make, and things it may reasonably do. None may give wrong summaries silently."""

from dataclasses import dataclass

import pytest
import torch
from torch import nn
from toys import EXAMPLES, WORDS, batch_of, tiny_model

from sumtk.core.errors import SumtkError
from sumtk.models.columns import Columns
from sumtk.models.runtime.packing import freeze
from sumtk.plugin import Attention, Embedding, Memory, Model, Output, SearchOptions, Vocabulary, make_head, search


class Summing(Model):
    """Its state is a decaying sum of the words so far, kept in whatever `wrap` makes and `unwrap` opens."""

    def __init__(self, wrap=lambda total: total, unwrap=lambda state: state):
        super().__init__(None, Vocabulary(WORDS))
        torch.manual_seed(0)
        self.embedding, self.head = Embedding(len(self.vocabulary), 8), make_head(len(self.vocabulary), 8, False)
        self.wrap, self.unwrap = wrap, unwrap

    def encode(self, batch):
        return Memory(batch.source, batch.mask, None, self.wrap(self.embedding(batch.source[:, :1])))

    def decode(self, tokens, memory, state):
        total = 0.8 * self.unwrap(state) + self.embedding(tokens)
        return Output(3 * total), self.wrap(total)


class Remembering(Summing):
    """It keeps the sum on the module, where search cannot see it."""

    def start(self, memory):
        self.total = memory.initial

    def decode(self, tokens, memory, state):
        self.total = 0.8 * self.total.repeat_interleave(len(tokens) // len(self.total), 0) + self.embedding(tokens)
        return Output(3 * self.total), None


@dataclass(frozen=True, slots=True)
class Record:
    total: torch.Tensor


class Box:
    def __init__(self, total):
        self.totals = [total]


def summaries(model, examples=EXAMPLES, beam=4):
    found = search([model], [model.encode(batch_of(model, examples))], SearchOptions(beam=beam, nbest=beam, max_len=6))
    return [[(each.ids, round(each.log_prob, 4)) for each in own] for own in found]


def test_a_dataclass_state_is_reordered():
    assert summaries(Summing(Record, lambda state: state.total)) == summaries(Summing())


@pytest.mark.parametrize("examples", [EXAMPLES, EXAMPLES[1:2]], ids=["batch", "one word"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Summing(Box, lambda state: state.totals[0]), "holds a Box, whose rows search cannot reorder"),
        (lambda: Summing(lambda total: total.detach().numpy(), torch.from_numpy), "holds a ndarray"),
        (lambda: Summing(lambda total: total.permute(2, 0, 1), lambda state: state.permute(1, 2, 0)), "first axis"),
        (lambda: Summing(lambda total: lambda: total, lambda state: state()), "must be in the state"),
        (Remembering, "gives other results once search reorders"),
    ],
    ids=["object", "array", "rows second", "closure", "on the module"],
)
def test_a_state_that_search_cannot_reorder_is_refused(make, message, examples):
    with pytest.raises(SumtkError, match=message):
        summaries(make(), examples)


def test_such_a_state_still_serves_where_nothing_moves():
    assert summaries(Remembering(), EXAMPLES[:1], beam=1) == summaries(Summing(), EXAMPLES[:1], beam=1)


class OneRowEach(Attention):
    def scores(self, query, keys):
        return torch.bmm(query, keys.mT)


class OneRowEachThroughout(OneRowEach):
    def forward(self, query, source, state=None, bias=None):
        weights = self.scores(query, source.keys).masked_fill(~source.mask[:, None], -torch.inf).softmax(-1)
        return super().forward(query, source)[0]._replace(context=torch.bmm(weights, source.values)), None


@pytest.mark.parametrize("mechanism", [OneRowEach, OneRowEachThroughout])
def test_an_attention_that_knows_nothing_of_the_beam_searches_rightly(mechanism):
    expected, model = (tiny_model("s2s", attention="dot") for _ in range(2))
    model.decoder.attention = mechanism(16, 16, 16)
    assert summaries(model) == summaries(expected)


def test_freezing_leaves_a_plug_ins_own_methods_alone():
    class Doubling(nn.Linear):
        def forward(self, inputs):
            return 2 * super().forward(inputs)

    class Stubborn(nn.Module):
        def freeze(self):
            raise AssertionError("this means something else here")

    model, inputs = nn.ModuleList([Doubling(3, 3), Stubborn()]), torch.randn(2, 3)
    before = model[0](inputs)
    freeze(model)
    assert torch.equal(model[0](inputs), before)


def test_a_frozen_head_keeps_only_a_few_shortlists_ready():
    model = tiny_model("s2s")
    freeze(model)
    memory = model.encode(batch_of(model))
    for size in range(5, 12):
        model.head.bind(memory, Columns.shortlist(len(model.vocabulary), memory.ids, torch.arange(size)))
    assert list(model.head._packed) == [8, 9, 10, 11]
