import pytest
import torch
from torch.testing import assert_close
from toys import EXAMPLES, batch_of, example, target_scores, tiny_model, tiny_values

from sumtk.core.errors import SumtkError
from sumtk.data.batch import pad
from sumtk.data.vocabulary import EOS, PAD
from sumtk.engines.pytorch.searching import replay
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.layers.gaussian import kl_from_prior
from sumtk.text.pipeline import Pipeline
from sumtk.training.criteria import policy, self_critical
from sumtk.training.criteria.base import Step
from sumtk.training.objective import Objective
from sumtk.training.settings.resolving import resolve


def objective_of(arch, **given):
    settings = resolve({"arch": arch, **tiny_values(arch), **given})
    return Objective(tiny_model(arch, **vars(settings.model)), settings, Pipeline(tokenizer="none"))


def step_of(model, examples=EXAMPLES, update=1):
    batch = batch_of(model, examples)
    output, memory = model(batch)
    return Step(model, batch, memory, output, model.head.score(output, memory, batch.targets, batch.real), update)


@pytest.mark.parametrize(
    ("arch", "given", "weight"),
    [
        ("cross_s2s", {}, 1e-3),
        ("s2s", {"criterion": ["vib:0.5"]}, 0.5),
        ("cross_s2s", {"criterion": ["vib:0"]}, 0),
        ("drgd", {}, 1),
        ("drgd", {"criterion": ["kl:0.2"], "kl_warmup_updates": 12}, 0.05),
    ],
)
def test_the_loss_is_nll_plus_weighted_kl_over_real_tokens(arch, given, weight):
    objective = objective_of(arch, **given).eval()
    alone = [objective.model(batch_of(objective.model, [each]))[0].facts for each in EXAMPLES]
    divergence = sum(kl_from_prior(facts["mean"], facts["log_variance"]).sum() for facts in alone)
    loss = objective(batch_of(objective.model), 3)[0]
    assert_close(loss, weight * divergence - target_scores(objective.model).sum())


def test_coverage_on_three_steps_by_hand():
    objective = objective_of("pointer_generator", criterion=["coverage"])
    step = step_of(objective.model, [example("a b", "a b"), example("a b", "a")])
    attention = torch.tensor([[0.75, 0.25], [0.5, 0.5], [0.0, 1.0]]).expand(2, 3, 2)
    output = step.output._replace(attention=attention, facts={"coverage": attention.cumsum(1) - attention})
    # The steps cost 0, 0.5 + 0.25 and 0 + 0.75. The second pair's third step is padding.
    assert objective.criteria["coverage"](step._replace(output=output)).loss == 1.5 + 0.75


@pytest.mark.parametrize(("arch", "criterion"), [("transformer", "coverage"), ("seass", "kl"), ("abs", "vib")])
def test_a_criterion_without_its_facts_is_refused(arch, criterion):
    with pytest.raises(SumtkError, match=f"The criterion {criterion} needs"):
        settings = resolve({"arch": arch, "criterion": [criterion]})
        Objective(tiny_model(arch), settings, Pipeline(tokenizer="none"))


def test_scheduled_sampling_feeds_the_models_guesses_in_training_only():
    objective = objective_of("s2s", scheduled_sampling=1.0)
    batch, teacher_forced = batch_of(objective.model), -target_scores(objective.model).sum()
    assert_close(objective.eval()(batch, 1)[0], teacher_forced)
    assert not torch.isclose(objective.train()(batch, 1)[0], teacher_forced)


class TestSelfCritical:
    def after_a_step(self, monkeypatch, greedy, drawn):
        """How much likelier `drawn` is after one small step, when the reference is "x b"."""
        objective = objective_of("s2s", copy=True, criterion=["self_critical", "nll:0"])
        model, pair = objective.model, example("a x b y", "x b")
        ids = {each: batch_of(model, [example("a x b y", each)]).targets for each in (greedy, drawn)}
        monkeypatch.setattr(
            self_critical, "beam_search", lambda *_: [[Hypothesis(ids[greedy][0].tolist(), 0, 0, False)]]
        )
        monkeypatch.setattr(self_critical, "draw", lambda *_: ids[drawn][None])
        before = target_scores(model, [example("a x b y", drawn)]).sum().item()
        objective(batch_of(model, [pair]), 1)[0].backward()
        torch.optim.SGD(model.parameters(), 1e-3).step()
        return target_scores(model, [example("a x b y", drawn)]).sum().item() - before

    def test_a_sample_that_beats_greedy_by_a_copied_word_becomes_likelier(self, monkeypatch):
        assert self.after_a_step(monkeypatch, greedy="y b", drawn="x b") > 0

    def test_a_worse_sample_becomes_less_likely(self, monkeypatch):
        assert self.after_a_step(monkeypatch, greedy="x b", drawn="y b") < 0

    def test_equal_rewards_give_no_gradient(self, monkeypatch):
        assert self.after_a_step(monkeypatch, greedy="a b", drawn="y b") == 0


def test_the_policy_loss_stops_at_eos():
    model = tiny_model("s2s")
    step, drawn = step_of(model, EXAMPLES[:1]), pad([[5, EOS], [5, 6, 7, EOS]])
    ids = drawn[:1, :2]
    expected = model.head.score(replay(model, step.memory, ids), step.memory, ids, torch.arange(2)).target.sum()
    assert_close(policy.policy_loss(step, drawn, torch.tensor([[2.0], [0.0]])), -2 * expected)


def test_draws_are_scored_by_the_policy_that_made_them():
    model = tiny_model("cross_s2s", dropout=0.5).train()
    step, drawn = step_of(model, EXAMPLES[:1]), pad([[5, 6, EOS]])
    assert policy.policy_loss(step, drawn, torch.ones(1, 1)) == policy.policy_loss(step, drawn, torch.ones(1, 1))
    assert all(module.training for module in model.modules())


class TestAdversarial:
    @pytest.fixture
    def objective(self):
        return objective_of("pointer_generator", criterion=["adversarial"], discriminator_warmup_updates=5).train()

    def test_each_loss_reaches_only_its_own_network(self, objective):
        criterion = objective.criteria["adversarial"]
        term = criterion(step_of(objective.model, update=6))
        for loss, own, other in ((term.loss, objective.model, criterion), (term.own_loss, criterion, objective.model)):
            objective.zero_grad()
            loss.backward()
            assert all(each.grad is not None for each in own.parameters())
            assert all(each.grad is None for each in other.parameters())

    def test_the_warm_up_gives_no_rewards_and_weight_zero_is_likelihood_training(self, objective):
        assert objective.criteria["adversarial"](step_of(objective.model, update=5)).loss == 0
        assert resolve({"arch": "s2s", "criterion": ["adversarial:0"]}).weights == {"nll": 1}

    def test_completions_keep_their_prefix(self, objective):
        step = step_of(objective.model)
        drawn = policy.draw(step, 1)[:, 0]
        completed = objective.criteria["adversarial"].completions(step, drawn, drawn.size(1))
        for length in range(1, drawn.size(1) + 1):
            assert torch.equal(completed[:, length - 1, :length], drawn[:, :length])
        assert not torch.equal(completed[:, 0], drawn)

    def test_padding_gives_nothing_away(self, objective):
        judge = objective.criteria["adversarial"].discriminator.eval()
        assert_close(judge(torch.tensor([[5, 6, EOS]])), judge(torch.tensor([[5, 6, EOS, PAD, PAD]])))
