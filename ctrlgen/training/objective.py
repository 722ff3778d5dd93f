"""The losses of Algorithm 1: Eq. 3 under distant supervision, then Eq. 5 by REINFORCE."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from ctrlgen.ids import PAD
from ctrlgen.model.inputs import NO_LIMIT, Plan, take_rows
from ctrlgen.model.selector import NEVER
from ctrlgen.model.vrs import VRS, Encoding
from ctrlgen.training.batches import Batch
from ctrlgen.training.reveal import reveal


@dataclass(frozen=True)
class Beliefs:
    encoding: Encoding
    prior: Tensor  # [B, W] logits, for function words too
    links: Tensor  # [B, W, V] logits
    posterior: Tensor  # [B, W] logits; only content words can be selected


def believe(model: VRS, batch: Batch) -> Beliefs:
    encoding = model.encode(batch.source)
    source = model.word_states(encoding)
    with torch.no_grad():
        text = model.word_states(model.encode(batch.text))
    # The posterior reads the encoder but does not train it: REINFORCE is too noisy for that.
    links = model.posterior(replace(source, context=source.context.detach()), text, batch.kinship)
    links = links.masked_fill(~(batch.content[:, :, None] & batch.text_content[:, None]), NEVER)
    return Beliefs(encoding, model.prior(source), links, links.amax(2))


def log_likelihood(
    model: VRS, encoding: Encoding, plan: Plan, text: Tensor, candidates: Tensor
) -> Tensor:
    """log p(text | source, selection) for each row."""
    states, _ = model.decode(model.condition(encoding, plan), F.pad(text[:, :-1], (1, 0)))
    logits = (states @ model.t5.output[candidates].to(states.dtype).T).float()
    labels = torch.searchsorted(candidates, text)
    losses = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return -(losses.view_as(text) * (text != PAD)).sum(1)


def bernoulli_kl(posterior: Tensor, prior: Tensor) -> Tensor:
    """KL(q || p) for each word, from logits."""
    probability = posterior.sigmoid()
    return _cross_entropy(prior, probability) - _cross_entropy(posterior, probability)


def reinforce(posterior: Tensor, mask: Tensor, reward: Tensor, baseline: Tensor) -> Tensor:
    """For each row, a value whose gradient estimates that of the expected reward under q."""
    return -_cross_entropy(posterior, mask.float()).sum(1) * (reward - baseline).detach()


def soft_select(plan: Plan, posterior: Tensor) -> Plan:
    probability = posterior.detach().sigmoid()
    return replace(plan, selected=probability, unselected=1 - probability)


def training_loss(
    model: VRS, batch: Batch, pretraining: bool, epsilon: float, kl_weight: float
) -> tuple[Tensor, dict[str, float]]:
    beliefs = believe(model, batch)
    posterior, is_word = beliefs.posterior, batch.source.is_word
    mask = posterior.sigmoid().bernoulli().bool()
    plan, full = reveal(batch, mask, beliefs.prior.detach().sigmoid())
    likelihood = log_likelihood(model, beliefs.encoding, plan, batch.text.ids, batch.candidates)
    loss = -likelihood.sum()

    # Rows that REINFORCE does not use fit the prior to a fixed posterior, as in Eq. 3.
    rows = (full & batch.typical & (not pretraining)).nonzero().squeeze(1)
    fitted = batch.typical.index_fill(0, rows, False)
    kl = (bernoulli_kl(posterior.detach(), beliefs.prior) * batch.content).sum(1)
    loss += (kl * fitted).sum()
    # Function words are never selected, yet `select` shows how likely each is to be said.
    said = (batch.kinship.amax(2) == 1).float()
    function_words = is_word & ~batch.content & batch.typical[:, None]
    loss += 0.2 * (_cross_entropy(beliefs.prior, said) * function_words).sum()

    if pretraining:
        loss += _cross_entropy(beliefs.links, batch.links).sum()
    elif len(rows):
        with torch.no_grad():
            soft = take_rows((beliefs.encoding, soft_select(plan, posterior), batch.text.ids), rows)
            baseline = log_likelihood(model, *soft, batch.candidates)
        loss -= reinforce(posterior[rows], mask[rows], likelihood[rows], baseline).sum()
        row_kl = (bernoulli_kl(posterior, beliefs.prior) * batch.content)[rows].sum()
        loss += kl_weight * (row_kl - epsilon * is_word[rows].sum()).abs()

    pieces = (batch.text.ids != PAD).sum()
    typical_words = is_word[batch.typical].sum().clamp(min=1)
    figures = {
        "loss": -likelihood.sum() / pieces,
        "kl": kl[batch.typical].sum() / typical_words,
        "selected": mask[batch.typical].sum() / typical_words,
    }
    # A fixed divisor weighs all pieces alike, though batches are sorted by length.
    return loss / (16 * len(mask)), {name: value.item() for name, value in figures.items()}


@torch.no_grad()
def dev_totals(model: VRS, batch: Batch) -> Tensor:
    """Eq. 3's bound from one mask a row, the all-open log-likelihood, and the count of pieces."""
    beliefs = believe(model, batch)
    mask = beliefs.posterior.sigmoid().bernoulli()
    no_limit = torch.full_like(batch.size, NO_LIMIT)
    decided, undecided = (
        log_likelihood(model, beliefs.encoding, plan, batch.text.ids, batch.candidates).sum()
        for plan in [
            Plan(mask, 1 - mask, batch.cues, no_limit),
            Plan(0 * mask, 0 * mask, batch.cues, no_limit),
        ]
    )
    kl = (bernoulli_kl(beliefs.posterior, beliefs.prior) * batch.content).sum()
    return torch.stack([decided - kl, undecided, (batch.text.ids != PAD).sum()])


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return (1 - target) * logits - F.logsigmoid(logits)
