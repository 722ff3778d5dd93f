"""The terms that the objectives are made of."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from ctrlgen.ids import PAD
from ctrlgen.model.inputs import NO_LIMIT, Plan
from ctrlgen.model.selector import NEVER
from ctrlgen.model.vrs import VRS, Encoding
from ctrlgen.training.batches import Batch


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
    return cross_entropy(prior, probability) - cross_entropy(posterior, probability)


def reinforce(posterior: Tensor, mask: Tensor, reward: Tensor, baseline: Tensor) -> Tensor:
    """For each row, a value whose gradient estimates that of the expected reward under q."""
    return -cross_entropy(posterior, mask.float()).sum(1) * (reward - baseline).detach()


def decided_plan(batch: Batch, selected: Tensor) -> Plan:
    """Fractions in `selected` give the soft selection."""
    return Plan(selected, 1 - selected, batch.cues, torch.full_like(batch.size, NO_LIMIT))


def open_plan(batch: Batch) -> Plan:
    nothing = torch.zeros_like(batch.content, dtype=torch.float)
    return replace(decided_plan(batch, nothing), unselected=nothing)


def soft_select(plan: Plan, posterior: Tensor) -> Plan:
    probability = posterior.detach().sigmoid()
    return replace(plan, selected=probability, unselected=1 - probability)


@torch.no_grad()
def dev_totals(model: VRS, batch: Batch) -> Tensor:
    """Eq. 3's bound from one mask a row, the all-open log-likelihood, and the count of pieces."""
    beliefs = believe(model, batch)
    mask = beliefs.posterior.sigmoid().bernoulli()
    decided, undecided = (
        log_likelihood(model, beliefs.encoding, plan, batch.text.ids, batch.candidates).sum()
        for plan in [decided_plan(batch, mask), open_plan(batch)]
    )
    kl = (bernoulli_kl(beliefs.posterior, beliefs.prior) * batch.content).sum()
    return torch.stack([decided - kl, undecided, (batch.text.ids != PAD).sum()])


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return (1 - target) * logits - F.logsigmoid(logits)
