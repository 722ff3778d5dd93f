"""Partly decided selections: how much of a drawn mask, and of the length, the decoder is told."""

import torch
from torch import Tensor

from ctrlgen.model.inputs import NO_LIMIT, Plan
from ctrlgen.training.batches import Batch

FULL_SHARE = 0.25
OPEN_SHARE = 0.45  # of typical rows; the rest reveal a few words
LIMIT_SHARE = 0.1  # for each of the two limits
_SURPRISING = 0.25
_MOST_SLACK = ((8, 2), (40, 7))  # characters and words: a tight limit, a loose one


def reveal(batch: Batch, mask: Tensor, prior: Tensor) -> tuple[Plan, Tensor]:
    """The plan for each row, and which rows show the whole mask. `prior` holds probabilities."""
    draw = _uniform(mask, len(mask), 1)
    full = draw < FULL_SHARE
    partial = ~full & ((draw > FULL_SHARE + OPEN_SHARE) | ~batch.typical[:, None])

    # As with --keep and --drop, a revealed word is in the text itself, or in no form at all.
    closest = batch.kinship.amax(2)
    keepable = mask & (closest == 1)
    keeps = _draw_few(keepable, (1 - prior) ** 3, counts=(1, 4, 4, 1))
    drops = _draw_few(batch.content & (closest == 0), prior**3, counts=(4, 5, 1))
    # A text that runs on is explained by its last word, so the decoder learns to stop there.
    position = torch.arange(1, batch.links.shape[2] + 1, device=mask.device)
    place = (batch.links * position).amax(2) * keepable
    keeps |= keepable & (place == place.amax(1, keepdim=True)) & ~batch.typical[:, None]
    # Users keep whole fields, and a text that was made to add fields is explained by them all.
    same_field = (batch.fields[:, :, None] == batch.fields[:, None]) & (batch.fields[:, None] > 0)
    keeps |= keepable & (batch.fields > 0) & (prior < _SURPRISING) & ~batch.typical[:, None]
    keeps |= keepable & (same_field & keeps[:, None]).any(2)

    selected = (full & mask) | (partial & keeps)
    unselected = (full & ~mask) | (partial & drops)
    return Plan(selected.float(), unselected.float(), batch.cues, _room(batch)), full.squeeze(1)


def _draw_few(allowed: Tensor, weights: Tensor, counts: tuple[int, ...]) -> Tensor:
    """Draw without replacement, by weight; `counts` weighs taking none, one, two and so on."""
    odds = torch.tensor(counts, dtype=torch.float, device=allowed.device)
    wanted = odds.multinomial(len(allowed), replacement=True)
    race = allowed * (weights + 1e-6) / -_uniform(allowed, *allowed.shape).log()
    return allowed & (race.argsort(dim=1, descending=True).argsort(dim=1) < wanted[:, None])


def _room(batch: Batch) -> Tensor:
    size = batch.size
    tight, loose = size.new_tensor(_MOST_SLACK)
    most = torch.where(_uniform(size, len(size), 1) < 0.65, tight, loose)
    slack = (_uniform(size, *size.shape) * most).long()
    return torch.where(_uniform(size, *size.shape) < LIMIT_SHARE, size + slack, NO_LIMIT)


def _uniform(beside: Tensor, *shape: int) -> Tensor:
    return torch.rand(shape, device=beside.device)
