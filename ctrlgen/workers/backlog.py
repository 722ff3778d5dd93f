"""Items that have arrived and wait for a worker. A thread reads ahead, but only so far."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")
_PAUSE_SECONDS = 0.003  # a producer that is silent for so long is not waited for
_SMALLEST_SHARE = 48


class Backlog(Generic[Item]):
    """`weight` tells how many places in a window an item takes."""

    def __init__(
        self, items: Iterator[Item], weight: Callable[[Item], int], window: int, workers: int
    ) -> None:
        self.changed = threading.Condition()  # hold it to call anything here
        self.waiting: deque[Item] = deque()
        self.has_ended = False
        self.failure: BaseException | None = None
        self._weight, self._window, self._workers = weight, window, workers
        self._held = 0
        threading.Thread(target=self._read, args=(items,), daemon=True).start()

    def take(self) -> list[Item]:
        """A window's worth. The last rows are shared out, so that the workers end together."""
        count = 0
        while count < len(self.waiting) and not (self._is_full() or self.has_ended):
            count = len(self.waiting)
            self.changed.wait_for(lambda: self._is_full() or self.has_ended, _PAUSE_SECONDS)
        room = min(self._window, max(math.ceil(self._held / self._workers), _SMALLEST_SHARE))
        taken = []
        while self.waiting and room > 0:
            taken.append(self.waiting.popleft())
            room -= (weight := self._weight(taken[-1]))
            self._held -= weight
        self.changed.notify_all()
        return taken

    def close(self) -> None:
        self.has_ended = True
        self.changed.notify_all()

    def _is_full(self) -> bool:
        return self._held >= self._window * self._workers

    def _read(self, items: Iterator[Item]) -> None:
        try:
            for item in items:
                with self.changed:
                    self.waiting.append(item)
                    self._held += self._weight(item)
                    if len(self.waiting) == 1 or self._is_full():
                        self.changed.notify_all()
                    self.changed.wait_for(lambda: not self._is_full() or self.has_ended)
                    if self.has_ended:
                        return
        except BaseException as error:
            self.failure = error
        with self.changed:
            self.close()
