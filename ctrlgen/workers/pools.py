"""Places to run a function over windows of items: this thread, other threads, or processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from ctrlgen.model.hardware import release_freed_memory, reuse_freed_memory

Work = Callable[[list[Any]], list[Any]]
Submit = Callable[[list[Any]], Future[list[Any]]]
_work: Work  # in a worker process


def can_fork(on_gpu: bool) -> bool:
    """A child shares the weights and starts at once, but inherits any lock that a thread holds,
    and cannot use a GPU.
    """
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return sys.platform == "linux" and is_alone and not on_gpu


@contextmanager
def here(work: Work) -> Iterator[Submit]:
    def submit(window: list[Any]) -> Future[list[Any]]:
        future: Future[list[Any]] = Future()
        future.set_result(work(window))
        return future

    yield submit


@contextmanager
def threads(work: Work, count: int) -> Iterator[Submit]:
    """The kernels run side by side, though the Python between them does not."""
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield lambda window: pool.submit(work, window)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


@contextmanager
def processes(work: Work, count: int, start: str) -> Iterator[Submit]:
    context = multiprocessing.get_context(start)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, context, _start_worker, (work,))
    try:
        pool.submit(int)  # forks them all now, before the caller starts a thread
        yield lambda window: pool.submit(_run_window, window)
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        # A worker may have died halfway through an answer, which the pool would wait for.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Work) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work_alone()


def work_alone() -> None:
    """Set up a process that has one core and nothing else to do."""
    torch.set_num_threads(1)
    reuse_freed_memory(4)  # a search's tables differ in size each time, and would fragment the heap
    gc.freeze()  # or the collector would copy every page that is shared with the parent
    gc.set_threshold(20_000)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_window(window: list[Any]) -> list[Any]:
    answers = _work(window)
    release_freed_memory()
    return answers
