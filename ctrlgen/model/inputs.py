"""What the model takes, as padded tensors. W counts a row's words, V its text's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from ctrlgen.ids import FRAME, LABEL, PAD

NO_LIMIT = 10_000
Nested = TypeVar("Nested")


def pad(rows: Sequence[Sequence[float]], fill: float = 0, width: int = 1) -> Tensor:
    width = max(width, *map(len, rows))
    padded = torch.from_numpy(np.array([[*row, *[fill] * (width - len(row))] for row in rows]))
    return padded.float() if padded.is_floating_point() else padded


def weighted_sums(weights: Tensor, values: Tensor) -> Tensor:
    """`weights @ values`, with no last bit that depends on how far a batch is padded."""
    if values.requires_grad or not values.is_cpu:
        return weights @ values
    return (weights.double() @ values.double()).float()


@dataclass(frozen=True)
class Pieces:
    ids: Tensor  # [B, S]
    membership: Tensor  # [B, W, S]: 1 where the piece is part of the word
    is_label: Tensor  # [B, S]

    @classmethod
    def of(
        cls,
        ids: Sequence[Sequence[int]],
        word_of_piece: Sequence[Sequence[int]],
        words: int,
        multiple: int,
    ) -> "Pieces":
        width = -(-max(map(len, ids)) // multiple) * multiple
        owners = pad(word_of_piece, FRAME, width)
        membership = owners[:, None] == torch.arange(words)[:, None]
        return cls(pad(ids, PAD, width), membership.float(), owners == LABEL)

    @property
    def is_word(self) -> Tensor:
        return self.membership.any(2)

    def word_means(self, states: Tensor) -> Tensor:
        """[B, S, D] gives [B, W, D]."""
        weights = self.membership / self.membership.sum(2, keepdim=True).clamp(min=1)
        return weights @ states.float()

    def to_pieces(self, values: Tensor) -> Tensor:
        """[B, n, W] gives [B, n, S]: each piece takes its word's value."""
        return values @ self.membership


@dataclass(frozen=True)
class Plan:
    """What a text is to say, and in how much room.

    A word is selected, unselected or, with 0 in both, open. Fractions give the soft selection.
    """

    selected: Tensor  # [B, W]
    unselected: Tensor  # [B, W]
    cues: Tensor  # [B, W, C]: pieces whose appearance in the text shows that the word is said
    room: Tensor  # [B, 2]: most characters and most words, or NO_LIMIT


def pad_cues(cues: Sequence[Sequence[Sequence[int]]], words: int) -> Tensor:
    given = [(row, at, cue) for row, some in enumerate(cues) for at, cue in enumerate(some) if cue]
    longest = max((len(cue) for *_, cue in given), default=1)
    padded = np.full((len(cues), words, longest), -1)
    for row, at, cue in given:
        padded[row, at, : len(cue)] = cue
    return torch.from_numpy(padded)


def map_tensors(value: Nested, change: Callable[[Tensor], Tensor]) -> Nested:
    """Apply `change` to every tensor in a nest of dataclasses, lists and tuples."""
    nest: Any = value
    if isinstance(nest, Tensor):
        nest = change(nest)
    elif isinstance(nest, list | tuple):
        nest = type(nest)(map_tensors(item, change) for item in nest)
    elif is_dataclass(nest):
        fields = {name: map_tensors(item, change) for name, item in vars(nest).items()}
        nest = replace(cast(Any, nest), **fields)
    return nest


def take_rows(value: Nested, rows: Tensor) -> Nested:
    return map_tensors(value, lambda tensor: tensor.index_select(0, rows))


def to_device(value: Nested, device: torch.device) -> Nested:
    return map_tensors(value, lambda tensor: tensor.to(device))
