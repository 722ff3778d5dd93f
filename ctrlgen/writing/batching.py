"""Which rows go through the model together, and what to do if they do not fit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import TypeVar

import torch

from ctrlgen.errors import CtrlgenError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Capacity:
    encoder_pieces: int  # on a CPU, about as many as stay in its cache
    # For one search. Each step has a fixed cost, so more is faster, and memory sets the limit.
    pieces: int
    hypotheses: int

    @classmethod
    def of(cls, device: torch.device) -> "Capacity":
        return cls(512, 13_000, 512) if device.type == "cpu" else cls(32_768, 131_072, 8192)

    def groups(self, lengths: Sequence[int]) -> Iterator[slice]:
        """Runs of rows for the encoder. Sorted rows leave little padding."""
        first = width = 0
        for row, length in enumerate(lengths):
            if width and (row + 1 - first) * max(width, length) > self.encoder_pieces:
                yield slice(first, row)
                first, width = row, 0
            width = max(width, length)
        if lengths:
            yield slice(first, len(lengths))

    def in_batches(
        self,
        work: Callable[[list[Job]], Sequence[Outcome]],
        jobs: Sequence[Job],
        sizes: Sequence[tuple[int, int]],
    ) -> list[Outcome]:
        """`sizes` gives each job's hypotheses and source pieces."""
        outcomes: dict[int, Outcome] = {}
        for rows in self._batches(sizes):
            outcomes.update(zip(rows, _halving(work, [jobs[row] for row in rows]), strict=True))
        return [outcomes[row] for row in range(len(jobs))]

    def _batches(self, sizes: Sequence[tuple[int, int]]) -> Iterator[list[int]]:
        """Of even size, since a small last batch takes as many steps as a full one."""
        order = sorted(range(len(sizes)), key=lambda row: sizes[row][1])
        loads = [max(wide / self.hypotheses, long / self.pieces) for wide, long in sizes]
        share = sum(loads) / max(math.ceil(sum(loads) - 1e-9), 1)
        before = accumulate((loads[row] for row in order), initial=1e-9)
        for _, rows in groupby(zip(order, before, strict=False), lambda one: one[1] // share):
            yield [row for row, _ in rows]


def _halving(work: Callable[[list[Job]], Sequence[Outcome]], jobs: list[Job]) -> Sequence[Outcome]:
    try:
        return work(jobs)
    except torch.OutOfMemoryError as error:
        if len(jobs) == 1:
            message = "The GPU has no memory for even one row. Free some, or use --device cpu."
            raise CtrlgenError("out_of_memory", message) from error
    # Outside the handler, whose traceback holds the failed batch's tensors.
    return [*_halving(work, jobs[: len(jobs) // 2]), *_halving(work, jobs[len(jobs) // 2 :])]
