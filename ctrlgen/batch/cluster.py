"""The same rows and answers, on a Ray Data actor pool. The driver writes them."""

import logging
import os
import pickle
from collections.abc import Generator as Stream
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ctrlgen.batch.job import rows_of
from ctrlgen.batch.parts import Part
from ctrlgen.batch.rows import Answer, Row, RowFormat, answer_rows
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.workers.crew import WINDOW

# Windows travel pickled: Arrow would change the types of a user's values.
Parcel = dict[str, bytes]


class Answerer:
    def __init__(self, form: RowFormat, loading: tuple[Any, ...]) -> None:
        self._form, self._loading = form, loading
        self._generator: Any = None

    def __call__(self, parcel: Parcel) -> Parcel:
        from ctrlgen.generator import load
        from ctrlgen.workers.pools import work_alone

        if isinstance(window := pickle.loads(parcel["window"]), CtrlgenError):
            return parcel
        try:
            if self._generator is None:
                self._generator = load(*self._loading)
                work_alone()
            return _wrapped(answer_rows(self._generator, self._form, window))
        except CtrlgenError as error:
            return _wrapped(error)


def answer_on_cluster(
    parts: Sequence[Part],
    model: str | None,
    device: str | None,
    precision: str,
    workers: int | None,
    window: int | None,
) -> Stream[list[Answer], None, None]:
    """On the cluster that RAY_ADDRESS names, or else on one that is started here."""
    if not all(part.is_file() for part in parts):
        raise InputError("usage", "--ray reads a file or a folder, not a pipe.")
    if "RAY_ADDRESS" not in os.environ:
        # A cluster of our own stays on the loopback address, and reports nothing.
        os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    try:
        import ray.data
    except ImportError as error:
        raise InputError("usage", "--ray needs Ray. Install ctrlgen with its ray extra.") from error
    ray.init(
        os.environ.get("RAY_ADDRESS", "local"),
        include_dashboard=False,
        logging_level=logging.ERROR,
        log_to_driver=False,
    )
    try:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.target_max_block_size = 1 << 16  # a block is a window, so one file fills the pool
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resources = ray.cluster_resources()
        on_gpus = device != "cpu" and bool(resources.get("GPU"))
        model = str(Path(model).resolve()) if model and Path(model).is_dir() else model
        size = window or WINDOW["gpu" if on_gpus else "cpu"]
        places = [(index, part.elsewhere()) for index, part in enumerate(parts)]
        answered = (
            ray.data.from_items([_wrapped(place) for place in places])
            .flat_map(_windows, fn_args=(size,), num_cpus=0.01)
            .map(
                Answerer,
                fn_constructor_args=(parts[0].form, (model, device, precision)),
                compute=ray.data.ActorPoolStrategy(
                    size=workers or int(resources["GPU" if on_gpus else "CPU"])
                ),
                num_cpus=0.9,  # the rest of each core is for reading
                num_gpus=int(on_gpus),
            )
        )
        for batch in answered.iter_batches(batch_size=None, batch_format="pyarrow"):
            for parcel in batch.to_pylist():
                if isinstance(answers := pickle.loads(parcel["window"]), CtrlgenError):
                    raise answers
                yield answers
    finally:
        ray.shutdown()


def _windows(parcel: Parcel, size: int) -> Iterator[Parcel]:
    index, part = pickle.loads(parcel["window"])
    window: list[Row] = []
    room, failure = size, []
    try:
        for row in rows_of(part, index):
            window.append(row)
            if (room := room - row.weight()) <= 0:
                yield _wrapped(window)
                window, room = [], size
    except CtrlgenError as error:
        failure.append(error)
    yield from map(_wrapped, [window, *failure])


def _wrapped(value: Any) -> Parcel:
    return {"window": pickle.dumps(value)}
