"""The keys and values of the pieces that a search has written."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

# A table has room for so many steps of one hypothesis a row, and doubles when it is full.
_FIRST_STEPS = 64


class Past:
    """Each piece is stored once. A hypothesis lists its pieces' rows, so branching copies none."""

    def __init__(self, table_rows: Callable[[Tensor], Tensor]) -> None:
        self._table_rows = table_rows
        self._tables: dict[Hashable, Tensor] = {}
        self._places: Tensor | None = None  # [N, T]
        self._newest = slice(0, 0)

    def lengthen(self, ids: Tensor) -> int:
        """Give rows to these pieces, [N, T]. Returns how many pieces came before them."""
        self._newest = slice(self._newest.stop, self._newest.stop + ids.numel())
        fresh = torch.arange(self._newest.start, self._newest.stop, device=ids.device).view_as(ids)
        self._places = fresh if self._places is None else torch.cat([self._places, fresh], 1)
        return self._places.shape[1] - ids.shape[1]

    def add(self, layer: Hashable, keys_values: Tensor) -> tuple[Tensor, Tensor | None]:
        """Store the newest pieces. Returns the layer's table, and each hypothesis's rows in it."""
        newest, table = self._table_rows(keys_values), self._tables.get(layer)
        if table is None or len(table) < self._newest.stop:
            rows = max(2 * self._newest.stop, _FIRST_STEPS * len(newest))
            self._tables[layer] = newest.new_empty((rows, newest.shape[1]))
            if table is not None:
                self._tables[layer][: self._newest.start] = table[: self._newest.start]
        self._tables[layer][self._newest] = newest
        return self._tables[layer], self._places

    def branch(self, parents: Tensor) -> None:
        if self._places is not None:
            self._places = self._places.index_select(0, parents)
