"""A step's loss under each objective: ours, and the five systems that the paper compares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ctrlgen.checkpoints.config import Objective
from ctrlgen.ids import PAD
from ctrlgen.model.inputs import Plan, take_rows
from ctrlgen.model.selector import NEVER
from ctrlgen.model.vrs import VRS
from ctrlgen.training.batches import Batch
from ctrlgen.training.objective import (
    Beliefs,
    believe,
    bernoulli_kl,
    cross_entropy,
    decided_plan,
    log_likelihood,
    open_plan,
    reinforce,
    soft_select,
)
from ctrlgen.training.recipe import Train
from ctrlgen.training.reveal import reveal

PIECES_PER_ROW = 16  # a fixed divisor weighs all pieces alike, though batches are sorted by length


class Terms(NamedTuple):
    likelihood: Tensor  # [B]
    selector_loss: Tensor | float
    selected: Tensor  # [B, W]


@dataclass(frozen=True)
class Step:
    model: VRS
    batch: Batch
    beliefs: Beliefs
    pretraining: bool
    settings: Train

    @property
    def gamma(self) -> Tensor:
        """The prior's logits, for the words that can be selected."""
        return self.beliefs.prior.masked_fill(~self.batch.content, NEVER)

    def likelihood(self, plan: Plan) -> Tensor:
        text, candidates = self.batch.text.ids, self.batch.candidates
        return log_likelihood(self.model, self.beliefs.encoding, plan, text, candidates)

    def distant_supervision(self) -> Tensor:
        """Section 3.1: the prior learns the words that a heuristic links to the text."""
        linked = self.batch.links.amax(2)
        return (cross_entropy(self.beliefs.prior, linked) * self.batch.content).sum()

    def ratio_penalty(self) -> Tensor:
        """Eq. 4, times each row's length so that lambda weighs a word as it does in Eq. 5."""
        wanted = (self.settings.alpha or 0) * self.batch.source.is_word.sum(1)
        return self.settings.kl_weight * (self.gamma.sigmoid().sum(1) - wanted).abs().sum()


def _enc_dec(step: Step) -> Terms:
    return Terms(step.likelihood(open_plan(step.batch)), 0.0, step.batch.source.is_word)


def _bottom_up(step: Step) -> Terms:
    likelihood = step.likelihood(open_plan(step.batch))
    return Terms(likelihood, step.distant_supervision(), step.gamma.sigmoid())


def _soft_select(step: Step) -> Terms:
    """Section 3.2, with the term of Mei et al. 2016 that draws the largest gamma to 1."""
    gamma = step.gamma.sigmoid()
    penalty = step.ratio_penalty() + (1 - gamma.amax(1)).sum()
    return Terms(step.likelihood(decided_plan(step.batch, gamma)), penalty, gamma)


def _reinforce_select(step: Step) -> Terms:
    """Section 3.3."""
    gamma = step.gamma
    mask = gamma.detach().sigmoid().bernoulli()
    plan = decided_plan(step.batch, mask)
    likelihood = step.likelihood(plan)
    if step.pretraining:
        return Terms(likelihood, step.distant_supervision(), mask)
    with torch.no_grad():
        baseline = step.likelihood(soft_select(plan, gamma))
    reward = reinforce(gamma, mask, likelihood, baseline).sum()
    return Terms(likelihood, step.ratio_penalty() - reward, mask)


def _vrs(step: Step) -> Terms:
    mask = step.beliefs.posterior.sigmoid().bernoulli().bool()
    every_row = torch.ones_like(step.batch.typical)
    return _variational(step, mask, decided_plan(step.batch, mask.float()), every_row)


def _partial(step: Step) -> Terms:
    batch, prior = step.batch, step.beliefs.prior
    mask = step.beliefs.posterior.sigmoid().bernoulli().bool()
    terms = _variational(step, mask, *reveal(batch, mask, prior.detach().sigmoid()))
    # Function words are never selected, yet `select` shows how likely each is to be said.
    said = (batch.kinship.amax(2) == 1).float()
    function_words = batch.source.is_word & ~batch.content & batch.typical[:, None]
    shown = 0.2 * (cross_entropy(prior, said) * function_words).sum()
    return terms._replace(selector_loss=terms.selector_loss + shown)


def _variational(step: Step, mask: Tensor, plan: Plan, is_decided: Tensor) -> Terms:
    """Algorithm 1: Eq. 3 under distant supervision, then Eq. 5 by REINFORCE."""
    batch, beliefs, settings = step.batch, step.beliefs, step.settings
    posterior, likelihood = beliefs.posterior, step.likelihood(plan)
    # Rows that REINFORCE does not use fit the prior to a fixed posterior, as in Eq. 3.
    rows = (is_decided & batch.typical & (not step.pretraining)).nonzero().squeeze(1)
    fitted = batch.typical.index_fill(0, rows, False)
    loss = (_kl(posterior.detach(), step) * fitted).sum()
    if step.pretraining:
        loss += cross_entropy(beliefs.links, batch.links).sum()
    elif len(rows):
        with torch.no_grad():
            soft = take_rows((beliefs.encoding, soft_select(plan, posterior), batch.text.ids), rows)
            baseline = log_likelihood(step.model, *soft, batch.candidates)
        loss -= reinforce(posterior[rows], mask[rows], likelihood[rows], baseline).sum()
        target = (settings.epsilon or 0) * batch.source.is_word[rows].sum()
        loss += settings.kl_weight * (_kl(posterior, step)[rows].sum() - target).abs()
    return Terms(likelihood, loss, mask)


def _kl(posterior: Tensor, step: Step) -> Tensor:
    return (bernoulli_kl(posterior, step.beliefs.prior) * step.batch.content).sum(1)


_SYSTEMS: dict[Objective, Callable[[Step], Terms]] = {
    "partial": _partial,
    "vrs": _vrs,
    "enc_dec": _enc_dec,
    "bottom_up": _bottom_up,
    "soft_select": _soft_select,
    "reinforce_select": _reinforce_select,
}


def training_loss(
    model: VRS, batch: Batch, pretraining: bool, settings: Train
) -> tuple[Tensor, dict[str, float]]:
    step = Step(model, batch, believe(model, batch), pretraining, settings)
    likelihood, selector_loss, selected = _SYSTEMS[settings.objective](step)
    typical_words = batch.source.is_word[batch.typical].sum().clamp(min=1)
    figures = {
        "loss": -likelihood.sum() / (batch.text.ids != PAD).sum(),
        "kl": _kl(step.beliefs.posterior, step)[batch.typical].sum() / typical_words,
        "selected": selected[batch.typical].sum() / typical_words,
    }
    loss = (selector_loss - likelihood.sum()) / (PIECES_PER_ROW * len(selected))
    return loss, {name: value.item() for name, value in figures.items()}
