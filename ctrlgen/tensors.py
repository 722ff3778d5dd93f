"""Passages as the padded tensors that the model takes, for training and writing alike."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ctrlgen.model.inputs import Pieces, pad
from ctrlgen.sources.english import kinship, roots
from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.words import Word


def pieces_of(passages: Sequence[Passage], multiple: int = 1) -> Pieces:
    return Pieces.of(
        [passage.ids for passage in passages],
        [passage.word_of_piece for passage in passages],
        max(len(passage.words) for passage in passages),
        multiple,
    )


def content_of(passages: Sequence[Passage]) -> Tensor:
    """[B, W]: the words that a selection may hold."""
    return pad([passage.content for passage in passages]).bool()


def kinship_of(source: Sequence[Word], text: Sequence[Word]) -> NDArray[np.float32]:
    by_root = defaultdict(list)
    for column, said in enumerate(text):
        for root in roots(said.key):
            by_root[root].append(column)
    matrix = np.zeros((len(source), len(text)), dtype=np.float32)
    for row, word in enumerate(source):
        for root in roots(word.key) & by_root.keys():
            for column in by_root[root]:
                matrix[row, column] = kinship(word.key, text[column].key)
    return matrix


def shared_context(kinship: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far each pair's neighbours match too. This tells which occurrence of a word is meant."""
    around = np.pad(kinship, 2)
    return around[1:-3, 1:-3] + around[3:-1, 3:-1] + (around[:-4, :-4] + around[4:, 4:]) / 2


def stack_matrices(matrices: Sequence[NDArray[np.float32]]) -> Tensor:
    height, width = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    stacked = np.zeros((len(matrices), height, width), dtype=np.float32)
    for slot, matrix in zip(stacked, matrices, strict=True):
        slot[: matrix.shape[0], : matrix.shape[1]] = matrix
    return torch.from_numpy(stacked)
