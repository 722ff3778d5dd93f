import os
import pickle
import time
from itertools import chain, count

import pytest
import torch

from ctrlgen.errors import CtrlgenError
from ctrlgen.workers import pools
from ctrlgen.workers.crew import Crew
from ctrlgen.writing.batching import Capacity


def slowly(window):
    time.sleep(0.02 * (window[0] % 3))
    return [(item, os.getpid()) for item in window]


def die(window):
    return os._exit(9) if 5 in window else window


@pytest.mark.parametrize("forks", [True, False])
def test_a_list_keeps_its_order_among_processes_or_threads(monkeypatch, forks):
    monkeypatch.setattr(pools, "can_fork", lambda _: forks)
    items, workers = zip(*chain.from_iterable(Crew(7, 2).share(slowly, range(100))), strict=True)
    assert items == tuple(range(100)) and len(set(workers)) == (3 if forks else 1)


def test_reading_stays_only_a_little_ahead():
    produced = count()
    windows = Crew(4, 1).stream(list, produced, lambda _: 1)
    given = sum(len(next(windows)) for _ in range(5))
    time.sleep(0.1)
    windows.close()
    assert next(produced) <= given + 9


def test_a_reader_that_fails_loses_no_earlier_item():
    def items():
        yield from range(10)
        raise CtrlgenError("torn", "torn")

    given = []
    with pytest.raises(CtrlgenError, match="torn"):
        for window in Crew(4, 1).stream(list, items(), lambda _: 1):
            given += window
    assert given == list(range(10))


def test_a_dead_worker_is_an_error(monkeypatch):
    monkeypatch.setattr(pools, "can_fork", lambda _: True)
    with pytest.raises(CtrlgenError, match="worker was killed"):
        list(Crew(4, 2).stream(die, range(20), lambda _: 1))


def test_a_generator_can_be_sent_to_another_process(toy):
    source = "The police closed 4 ports in Lima."
    assert pickle.loads(pickle.dumps(toy)).generate(source) == toy.generate(source)


def test_a_batch_that_runs_out_of_memory_is_halved():
    def work(jobs):
        if len(jobs) > room:
            raise torch.OutOfMemoryError
        return [2 * job for job in jobs]

    capacity, sizes = Capacity(100, 1000, 100), [(4, 9 - at) for at in range(9)]
    room = 2
    assert capacity.in_batches(work, range(9), sizes) == list(range(0, 18, 2))
    room = 0
    with pytest.raises(CtrlgenError, match="even one row"):
        capacity.in_batches(work, range(9), sizes)
