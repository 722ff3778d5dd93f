"""The prior, which guesses what a text will say, and the posterior, which reads what it did."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.model.inputs import map_tensors

NEVER = -20.0  # the logit of a link or a word that cannot be chosen


@dataclass(frozen=True)
class WordStates:
    context: Tensor  # [B, W, D]: from the encoder, below the selection's marks
    embedding: Tensor  # [B, W, D]
    is_word: Tensor  # [B, W]: false for padding

    def row(self, at: int, words: int) -> "WordStates":
        return map_tensors(self, lambda tensor: tensor[at : at + 1, :words])

    @classmethod
    def joined(cls, rows: Sequence["WordStates"]) -> "WordStates":
        """Several sentences as one long row."""
        return cls(
            *(
                torch.cat(parts, 1)
                for parts in zip(*(vars(row).values() for row in rows), strict=True)
            )
        )


class Prior(nn.Module):
    """The paper's two-layer selector. Gives each word's logit, [B, W]."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 1))

    def forward(self, source: WordStates) -> Tensor:
        return self.layers(source.context).squeeze(2)


class Posterior(nn.Module):
    """Scores each source word against each text word. A word's logit is its best link's."""

    FEATURES = 14

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.source = nn.Linear(2 * width, hidden // 4)
        self.text = nn.Linear(2 * width, hidden // 4)
        self.layers = nn.Sequential(nn.Linear(self.FEATURES, 32), nn.GELU(), nn.Linear(32, 1))

    def forward(self, source: WordStates, text: WordStates, kinship: Tensor) -> Tensor:
        """Link logits, [B, W, V]. `kinship` is 1 for one lemma and less for a shared stem."""
        real = source.is_word[:, :, None] & text.is_word[:, None]
        learnt = _cosines(
            self.source(torch.cat([source.context, source.embedding], 2)),
            self.text(torch.cat([text.context, text.embedding], 2)),
        )
        similarities = real[..., None] * torch.stack(
            [
                kinship,
                _cosines(source.embedding, text.embedding),
                _cosines(source.context, text.context),
                learnt,
            ],
            3,
        )
        # A link competes with the others of its text word and of its source word, and matching
        # neighbours tell which occurrence of a repeated word is meant.
        around = F.pad(kinship, (1, 1, 1, 1))
        neighbours = torch.stack([around[:, :-2, :-2], around[:, 2:, 2:]], 3)
        features = [
            similarities,
            similarities - similarities.amax(1, keepdim=True),
            similarities - similarities.amax(2, keepdim=True),
            neighbours,
        ]
        logits = self.layers(4 * torch.cat(features, 3)).squeeze(3) - 4
        return logits.masked_fill(~real, NEVER)


def _cosines(first: Tensor, second: Tensor) -> Tensor:
    return F.normalize(first, dim=2) @ F.normalize(second, dim=2).mT
