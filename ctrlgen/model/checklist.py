"""Tells the decoder, at each step, which selected words are still unsaid and how much room is left.

The mask alone is easily ignored, since the source already predicts most of the text. The list is
a function of the selection and the text so far, so the model is still p(text | source, selection).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.model.inputs import Plan
from ctrlgen.model.t5 import T5Shape

ENTRY_POINTS = 3  # the decoder's first layer, its middle one and its output
_MOST_PENDING = 4
_MOST_ROOM = (64, 14)  # more characters or words than this count as no limit


@dataclass(frozen=True)
class Progress:
    """After each piece of each hypothesis. Rows are hypotheses, grouped by source."""

    pending: Tensor  # [N, T, W]
    room: Tensor  # [N, T, 2]

    @classmethod
    def start(cls, plan: Plan) -> "Progress":
        # The first piece brings a space that the text does not show.
        return cls(plan.selected[:, None], plan.room[:, None] + plan.room.new_tensor([1, 0]))


class Checklist(nn.Module):
    piece_sizes: Tensor

    def __init__(self, shape: T5Shape, hidden: int, piece_sizes: Tensor) -> None:
        super().__init__()
        self.register_buffer("piece_sizes", piece_sizes, persistent=False)  # characters, words
        self.word = nn.Linear(shape.d_model, hidden)
        self.count = nn.Linear(_MOST_PENDING, hidden)
        self.characters = nn.Linear(_MOST_ROOM[0], hidden, bias=False)
        self.words = nn.Linear(_MOST_ROOM[1], hidden, bias=False)
        self.hints = nn.Linear(hidden, ENTRY_POINTS * shape.d_model, bias=False)
        self.attention = nn.Parameter(torch.zeros(shape.num_decoder_layers, shape.num_heads, 1, 1))
        nn.init.zeros_(self.hints.weight)

    def advance(self, before: Progress, ids: Tensor, cues: Tensor) -> Progress:
        hypotheses, length = ids.shape
        written = ids.reshape(len(cues), -1, 1, 1) == cues[:, None]
        said = written.any(3).view(hypotheses, length, -1).cumsum(1) > 0
        room = before.room[:, -1:] - self.piece_sizes[ids].cumsum(1)
        return Progress(before.pending[:, -1:] * ~said, room)

    def forward(self, progress: Progress, words: Tensor) -> tuple[Tensor, ...]:
        """One [N, T, D] hint for each entry point. `words` comes from `self.word`."""
        pending = progress.pending
        count = pending.sum(2, keepdim=True)
        pooled = (pending.reshape(len(words), -1, words.shape[1]) @ words).view(
            *pending.shape[:2], -1
        )
        characters_left, words_left = progress.room.split(1, 2)
        hidden = (
            pooled / count.clamp(min=1).sqrt()
            + self.count(_thermometer(count, _MOST_PENDING))
            + self.characters(1 - _thermometer(characters_left, _MOST_ROOM[0]))
            + self.words(1 - _thermometer(words_left, _MOST_ROOM[1]))
        )
        return (self.hints(F.gelu(hidden)) / 8).chunk(ENTRY_POINTS, 2)

    def attention_bonus(self, layer: int) -> Tensor:
        """[H, 1, 1]: what each head adds to an unsaid word's score. Scaled to learn quickly."""
        return 16 * self.attention[layer]


def _thermometer(values: Tensor, size: int) -> Tensor:
    return (values - torch.arange(size, device=values.device)).clamp(0, 1).float()
