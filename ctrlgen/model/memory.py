"""Sources under their plans, as the decoder's hypotheses read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ctrlgen.model.checklist import Progress
from ctrlgen.model.inputs import take_rows
from ctrlgen.model.t5 import HIDDEN, Projection


@dataclass(frozen=True)
class Memory:
    """A source has a slot that sums up its selection, and then one for each piece."""

    # For each layer, the slots' keys and values: [N, S + 1, 2 * H * d], or with `places`, one row
    # for each slot of any source.
    tables: list[Tensor]
    visibility: Tensor  # [N, 1, 1, S + 1], added to attention scores
    progress: Progress
    places: Tensor | None = None  # [N, S + 1]: each hypothesis's rows in the tables

    @classmethod
    def joined(cls, parts: Iterable["Memory"], slots: int, table_rows: Projection) -> "Memory":
        """Parts of any widths, with `slots` in all, in tables that a search can branch from."""
        tables: list[Tensor] = []
        places, visibilities, progresses, used = [], [], [], 0
        for part in parts:
            rows, width, _ = part.tables[0].shape
            stored = list(map(table_rows, part.tables))
            tables = tables or [own.new_empty((slots, own.shape[1])) for own in stored]
            span = slice(used, used := used + rows * width)
            for table, own in zip(tables, stored, strict=True):
                table[span] = own
            places.append(torch.arange(span.start, used, device=table.device).view(rows, width))
            visibilities.append(part.visibility)
            progresses.append(vars(part.progress))
        progress = {
            name: _stacked([one[name] for one in progresses], -1 if name == "cues" else 0)
            for name in progresses[0]
        }
        return cls(
            tables, _stacked(visibilities, HIDDEN), Progress(**progress), _stacked(places, 0)
        )

    def branch(self, parents: Tensor) -> "Memory":
        """A joined memory, for the children of these hypotheses. The tables are not copied."""
        own = self.visibility, self.progress, self.places
        return Memory(self.tables, *take_rows(own, parents))


def _stacked(parts: Sequence[Tensor], fill: float) -> Tensor:
    sizes = [max(axis) for axis in zip(*(part.shape[1:] for part in parts), strict=True)]
    whole = parts[0].new_full((sum(map(len, parts)), *sizes), fill)
    for rows, part in zip(whole.split(list(map(len, parts))), parts, strict=True):
        rows[tuple(map(slice, part.shape))] = part
    return whole
