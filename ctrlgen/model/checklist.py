"""Tells the decoder, at each step, which selected words are still unsaid and how much room is left.

The mask alone is easily ignored, since the source already predicts most of the text. The list is
a function of the selection and the text so far, so the model is still p(text | source, selection).
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.model.inputs import Plan, weighted_sums
from ctrlgen.model.t5 import Linear, T5Shape

ENTRY_POINTS = 3  # the decoder's first layer, its middle one and its output
_MOST_PENDING = 4
_MOST_ROOM = (64, 14)  # more characters or words than this count as no limit


@dataclass(frozen=True)
class Progress:
    """Each hypothesis's K selected words, and where it stands after each of its last pieces."""

    words: Tensor  # [N, K, hidden]
    membership: Tensor  # [N, K, S + 1]: each word's slots in the memory
    cues: Tensor  # [N, K, C]
    pending: Tensor  # [N, T, K]
    room: Tensor  # [N, T, 2]


class Checklist(nn.Module):
    piece_sizes: Tensor

    def __init__(self, shape: T5Shape, hidden: int, piece_sizes: Tensor) -> None:
        super().__init__()
        self.register_buffer("piece_sizes", piece_sizes, persistent=False)  # characters, words
        self.word = nn.Linear(shape.d_model, hidden)
        self.count = nn.Linear(_MOST_PENDING, hidden)
        self.characters = nn.Linear(_MOST_ROOM[0], hidden, bias=False)
        self.words = nn.Linear(_MOST_ROOM[1], hidden, bias=False)
        self.hints = Linear(hidden, ENTRY_POINTS * shape.d_model)
        self.attention = nn.Parameter(torch.zeros(shape.num_decoder_layers, shape.num_heads, 1, 1))
        nn.init.zeros_(self.hints.weight)

    def start(self, plan: Plan, words: Tensor, membership: Tensor) -> Progress:
        """`words` holds the states of all the source's words, and `membership` their slots."""
        most = max(int((plan.selected > 0).sum(1).max()), 1)
        order = plan.selected.argsort(dim=1, descending=True, stable=True)[:, :most]
        chosen = torch.arange(len(order), device=order.device)[:, None], order
        # The first piece brings a space that the text does not show.
        room = plan.room + plan.room.new_tensor([1, 0])
        return Progress(
            self.word(words[chosen]),
            membership[chosen],
            plan.cues[chosen],
            plan.selected[chosen][:, None],
            room[:, None],
        )

    def advance(self, before: Progress, ids: Tensor) -> Progress:
        said = (ids[..., None, None] == before.cues[:, None]).any(3).cumsum(1) > 0
        room = before.room[:, -1:] - self.piece_sizes[ids].cumsum(1)
        return replace(before, pending=before.pending[:, -1:] * ~said, room=room)

    def forward(self, progress: Progress) -> tuple[Tensor, ...]:
        """One [N, T, D] hint for each entry point."""
        count = progress.pending.sum(2, keepdim=True)
        pooled = weighted_sums(progress.pending, progress.words)
        characters_left, words_left = progress.room.split(1, 2)
        hidden = (
            pooled / count.clamp(min=1).sqrt()
            + self.count(_thermometer(count, _MOST_PENDING))
            + self.characters(1 - _thermometer(characters_left, _MOST_ROOM[0]))
            + self.words(1 - _thermometer(words_left, _MOST_ROOM[1]))
        )
        return self.hints(F.gelu(hidden) / 8).chunk(ENTRY_POINTS, 2)

    def attention_bias(self, progress: Progress, visibility: Tensor) -> Tensor:
        """[layers, N, H, T, S + 1]: each head adds its own bonus to an unsaid word's score."""
        pending = (progress.pending @ progress.membership)[:, None]
        return visibility.addcmul(pending, 16 * self.attention[:, None])  # 16, to learn quickly


def _thermometer(values: Tensor, size: int) -> Tensor:
    return (values - torch.arange(size, device=values.device)).clamp(0, 1).float()
