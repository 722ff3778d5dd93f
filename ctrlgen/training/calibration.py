"""Platt scaling, so that a word shown at 70% is said about 70% of the time."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ctrlgen.model.inputs import pad, to_device
from ctrlgen.model.vrs import VRS
from ctrlgen.tensors import content_of, pieces_of
from ctrlgen.training.batches import Example, batches_by_length

Line = tuple[float, float]
_MOST_PAIRS = 2000


def calibrate(model: VRS, dev: Sequence[Example]) -> tuple[Line, Line]:
    """Slope and intercept for function words, then for content words."""
    logits, said, content = [], [], []
    for examples in batches_by_length(dev[:: len(dev) // _MOST_PAIRS + 1], 64):
        sources = [example.source for example in examples]
        with torch.no_grad():
            encoding = model.encode(to_device(pieces_of(sources), model.device))
            prior = model.prior(model.word_states(encoding)).cpu()
        shown = pad([[not word.is_punctuation for word in s.words] for s in sources]).bool()
        logits.append(prior[shown])
        said.append(pad([(e.kinship.max(1) == 1).tolist() for e in examples]).float()[shown])
        content.append(content_of(sources)[shown])
    scores, outcomes, kinds = torch.cat(logits), torch.cat(said), torch.cat(content)
    return _fit(scores[~kinds], outcomes[~kinds]), _fit(scores[kinds], outcomes[kinds])


def _fit(logits: Tensor, outcomes: Tensor) -> Line:
    identity = torch.tensor([1.0, 0.0])
    line = identity.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([line], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scaled = line[0] * logits + line[1]
        misfit = F.binary_cross_entropy_with_logits(scaled, outcomes, reduction="sum")
        value = misfit + (line - identity).square().sum()  # keeps a tiny dev set from running off
        value.backward()
        return value

    optimiser.step(loss)
    slope, intercept = line.tolist()
    return round(slope, 4), round(intercept, 4)
