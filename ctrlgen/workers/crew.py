"""Shares a stream of items among the cores, and gives their answers in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.workers import pools
from ctrlgen.workers.backlog import Backlog

Item = TypeVar("Item")
Answer = TypeVar("Answer")
WINDOW = {"cpu": 256, "gpu": 4096}  # rows that are sorted by length together
_FEWEST_SHARED = 48
_MOST_THREADS = 3  # more would only wait for the interpreter


@dataclass(frozen=True)
class Crew:
    window: int
    asked: int | None  # how many workers; by default one for each core
    on_gpu: bool = False

    @classmethod
    def on(cls, device: str, workers: int | None) -> "Crew":
        if workers is not None and workers < 1:
            raise InputError("usage", "workers must be 1 or more.")
        if device == "cpu":
            return cls(WINDOW["cpu"], workers)
        return cls(WINDOW["gpu"], workers or 1, on_gpu=True)

    @cached_property
    def size(self) -> int:
        import joblib  # it knows a container's quota

        return self.asked or joblib.cpu_count(only_physical_cores=False)

    def share(
        self, work: Callable[[list[Item]], list[Answer]], items: Sequence[Item]
    ) -> Generator[list[Answer], None, None]:
        """For a list in someone else's program, which a spawned process would run again."""
        if len(items) < _FEWEST_SHARED or self.size == 1:
            for start in range(0, len(items), self.window):
                yield work(list(items[start : start + self.window]))
        else:
            count = min(self.size, len(items) // (_FEWEST_SHARED // 2))
            yield from replace(self, asked=count).stream(work, items, lambda _: 1, may_spawn=False)

    def stream(
        self,
        work: Callable[[list[Item]], list[Answer]],
        items: Iterable[Item],
        weight: Callable[[Item], int],
        may_spawn: bool = True,
    ) -> Generator[list[Answer], None, None]:
        """In bounded memory, and without waiting on a slow producer."""
        items = iter(items)
        if not (first := list(islice(items, 1))):
            return
        yield work(first)  # loads what the workers will share
        with self._pool(work, may_spawn) as submit:
            backlog = Backlog(items, weight, self.window, self.size)
            try:
                yield from _in_order(backlog, submit, 1 if self.size == 1 else self.size + 1)
            except BrokenExecutor as error:
                message = "A worker was killed, perhaps for want of memory. Try fewer workers."
                raise CtrlgenError("worker_died", message) from error
            finally:
                with backlog.changed:
                    backlog.close()

    def _pool(self, work: pools.Work, may_spawn: bool) -> AbstractContextManager[pools.Submit]:
        if self.size == 1:
            return pools.here(work)
        if pools.can_fork(self.on_gpu):
            return pools.processes(work, self.size, "fork")
        if may_spawn:
            return pools.processes(work, self.size, "spawn")
        return pools.threads(work, min(self.size, _MOST_THREADS))


def _in_order(
    backlog: Backlog[Any], submit: pools.Submit, most_running: int
) -> Generator[list[Any], None, None]:
    started: deque[Future[list[Any]]] = deque()

    def wake(_: object) -> None:
        with backlog.changed:
            backlog.changed.notify_all()

    def can_give() -> bool:
        return started[0].done() if started else backlog.has_ended and not backlog.waiting

    def can_start() -> bool:
        running = sum(not future.done() for future in started)
        return bool(backlog.waiting) and running < most_running and len(started) < 2 * most_running

    while True:
        with backlog.changed:
            backlog.changed.wait_for(lambda: can_give() or can_start())
            window = [] if can_give() else backlog.take()
        if window:
            started.append(submit(window))
            started[-1].add_done_callback(wake)
        elif started:
            yield started.popleft().result()
        elif backlog.failure:
            raise backlog.failure
        else:
            return
