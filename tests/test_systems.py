"""Each of the paper's systems against its equation, and `ctrlgen evaluate`."""

import json
from copy import deepcopy

import pytest
import torch
from test_training import batch_of
from torch.distributions import Bernoulli, kl_divergence

from ctrlgen.evaluation import measures
from ctrlgen.training.objective import believe, decided_plan, log_likelihood, open_plan
from ctrlgen.training.recipe import Train, load_recipe
from ctrlgen.training.run import train
from ctrlgen.training.systems import PIECES_PER_ROW, training_loss

ALPHA, EPSILON, LAMBDA, WORDS = 0.3, 0.2, 2.0, 6


class Example:
    def __init__(self, toy):
        self.model = deepcopy(toy.engine_for("").model).requires_grad_()
        self.batch = batch_of(toy, "The police closed schools in Oslo", "Police close schools")
        self.beliefs = believe(self.model, self.batch)
        self.gamma = self.beliefs.prior.sigmoid() * self.batch.content
        self.q = self.beliefs.posterior.sigmoid()

    def log_p(self, selected=None):
        plan = open_plan(self.batch) if selected is None else decided_plan(self.batch, selected)
        text = self.batch.text.ids, self.batch.candidates
        return log_likelihood(self.model, self.beliefs.encoding, plan, *text).sum()

    def draw(self, chances):
        torch.manual_seed(0)
        return chances.detach().bernoulli()

    def score_function(self, chances, mask):
        """Its gradient is REINFORCE's estimate, with the soft selection as the baseline."""
        log_chance = Bernoulli(chances).log_prob(mask)[self.batch.content].sum()
        return log_chance * (self.log_p(mask) - self.log_p(chances)).detach()

    def supervision(self):
        return -Bernoulli(self.gamma).log_prob(self.batch.links.amax(2))[self.batch.content].sum()

    def ratio(self):
        return LAMBDA * WORDS * (self.gamma.mean() - ALPHA).abs()

    def check(self, objective, expected, pretraining=False):
        settings = Train(objective=objective, alpha=ALPHA, epsilon=EPSILON, kl_weight=LAMBDA)
        torch.manual_seed(0)
        loss = training_loss(self.model, self.batch, pretraining, settings)[0] * PIECES_PER_ROW
        parameters = list(self.model.parameters())
        ours, theirs = (
            torch.autograd.grad(value, parameters, materialize_grads=True)
            for value in (loss, expected)
        )
        torch.testing.assert_close(loss, expected, atol=1e-3, rtol=1e-3)
        torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-2)


@pytest.fixture
def one(toy):
    return Example(toy)


def test_enc_dec(one):
    one.check("enc_dec", -one.log_p())


def test_bottom_up(one):
    one.check("bottom_up", -one.log_p() + one.supervision())


def test_soft_select(one):
    one.check("soft_select", -one.log_p(one.gamma) + one.ratio() + 1 - one.gamma.max())


def test_reinforce_select(one):
    mask = one.draw(one.gamma)
    one.check(
        "reinforce_select", -one.log_p(mask) - one.score_function(one.gamma, mask) + one.ratio()
    )


def test_reinforce_select_starts_from_distant_supervision(one):
    one.check("reinforce_select", -one.log_p(one.draw(one.gamma)) + one.supervision(), True)


def test_vrs(one):
    mask, content = one.draw(one.q), one.batch.content
    logits = one.beliefs.posterior[content], one.beliefs.prior[content]
    kl = kl_divergence(*(Bernoulli(logits=own) for own in logits)).sum()
    penalty = LAMBDA * (kl - EPSILON * WORDS).abs()
    one.check("vrs", -one.log_p(mask) - one.score_function(one.q, mask) + penalty)


@pytest.mark.parametrize(
    ("objective", "sections"),
    [("enc_dec", ["open"]), ("soft_select", ["prior", "diversity"])],
)
def test_a_system_is_scored_on_what_it_learnt(cli, toy_recipe, tmp_path, objective, sections):
    settings = [f"output={tmp_path}", f"train.objective={objective}", "train.steps=4"]
    train(load_recipe(toy_recipe, settings), "cpu")
    options = "--rows", 3, "--samples", 3, "--unenforced", "--json"
    status, out, _ = cli(
        "evaluate", toy_recipe.with_name("dev.jsonl"), "--model", tmp_path, *options
    )
    assert status == 0 and list(json.loads(out)) == sections


def test_evaluate_shows_that_the_selection_decides_the_text(cli, toy_recipe, toy_folder):
    given = toy_recipe.with_name("dev.jsonl"), "--model", toy_folder, "--rows", 20, "--samples", 20
    figures = json.loads(cli("evaluate", *given, "--sampled-rows", 8, "--json")[1])
    assert figures["posterior"]["ROUGE-1"] > figures["open"]["ROUGE-1"] + 3
    assert figures["diversity"]["oracle ROUGE-1"] > figures["prior"]["ROUGE-1"]
    assert figures["posterior"]["% selected"] < figures["open"]["% selected"] == 100
    assert figures["controls"]["% with the dropped word"] == 0 < figures["controls"]["rows"]
    assert "ROUGE-L" in cli("evaluate", *given, "--measures", "open")[1]


def test_scores_by_hand():
    scores = measures.overlap(
        ["Schools closing in 2027"], [["no", "school closed in #### -lrb- ap -rrb-"]]
    )
    assert [scores[f"ROUGE-{kind}"] for kind in "12L"] == pytest.approx([600 / 7, 80, 600 / 7])
    assert measures.overlap(["größer"], [["grüner"]])["ROUGE-1"] == 0
    assert measures.oracle([["a b", "c d e f"]], [["c d e f"]])["BLEU-4"] == pytest.approx(100)
    assert measures.self_bleu_1(["a b", "a c"]) == pytest.approx(50)
