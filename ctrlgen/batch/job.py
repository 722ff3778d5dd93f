"""A batch job: its files, and answers written to them in order as they come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from ctrlgen.batch.parts import Part
from ctrlgen.batch.rows import Answer, Row, RowFormat
from ctrlgen.checkpoints.hub import BUILT_IN, fingerprint
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.records import is_spreadsheet

_ROW_FILES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")


@dataclass
class Tally:
    rows: int  # with those of an earlier run
    errors: int


def job_settings(form: RowFormat, model: str | None, precision: str) -> dict[str, Any]:
    weights = [fingerprint(name) for name in ([model] if model else BUILT_IN)]
    controls = form.defaults.model_dump() | form.columns.model_dump()
    rest = {name: getattr(form, name) for name in ("task", "result_field", "row_controls")}
    program = {"version": version("ctrlgen"), "model": weights, "precision": precision}
    return controls | rest | program


def find_parts(
    source: Path, output: Path | None, form: RowFormat, has_cells: bool, settings: dict[str, Any]
) -> list[Part]:
    """A folder's files are answered into another folder, each as JSONL under its own name."""
    places = {source: output}
    if source.is_dir():
        if output is None or output.is_file() or output.resolve().is_relative_to(source.resolve()):
            raise InputError("usage", f"{source} is a folder, so -o must name one outside it.")
        names = {
            file: str(file.relative_to(source)).removesuffix(".gz")
            for file in sorted(source.rglob("*"))
            if not any(step.startswith((".", "_")) for step in file.relative_to(source).parts)
            if file.is_file() and file.name.lower().removesuffix(".gz").endswith(_ROW_FILES)
        }
        places = {f: output / f"{name.removesuffix('.jsonl')}.jsonl" for f, name in names.items()}
        if not places or len(set(places.values())) < len(places):
            fault = "a file beside its gzipped namesake" if places else "no JSONL or CSV file"
            raise InputError("usage", f"{source} holds {fault}.")
    return [
        Part(file, place, form, has_cells or is_spreadsheet(file), settings)
        for file, place in places.items()
    ]


def rows_of(part: Part, index: int) -> Iterator[Row]:
    return (Row(index, record, part.has_cells) for record in part.records())


def write_answers(
    parts: Sequence[Part],
    windows: Iterable[list[Answer]],
    max_errors: int | None,
    tally: Tally,
    report: Callable[[], None],
) -> None:
    # A file is opened only once its first answer is there, so a job that cannot start spoils none.
    runs = (list(run) for window in windows for _, run in groupby(window, lambda one: one.part))
    untouched = set(range(len(parts)))
    for index, own_runs in groupby(runs, lambda run: run[0].part):
        if len(untouched) == len(parts):
            for later in parts[index + 1 :]:
                later.clear()
        untouched.remove(index)
        with parts[index].opened() as file:
            for run in own_runs:
                allowed = _within(run, None if max_errors is None else max_errors - tally.errors)
                _write(file, parts[index].writer.encode(allowed))
                tally.rows += len(allowed)
                tally.errors += sum(answer.failed for answer in allowed)
                report()
                if max_errors is not None and allowed[-1].failed and tally.errors > max_errors:
                    error = allowed[-1].value
                    raise CtrlgenError(
                        "too_many_errors",
                        f"Stopped at line {error['line']}, past --max-errors {max_errors}: "
                        f"{error['message']}",
                    )
    for index in untouched:
        with parts[index].opened():
            pass


def _within(run: list[Answer], errors_left: int | None) -> list[Answer]:
    """Up to and with the error that is one too many."""
    failures = [at for at, answer in enumerate(run) if answer.failed]
    if errors_left is None or len(failures) <= max(errors_left, 0):
        return run
    return run[: failures[max(errors_left, 0)] + 1]


def _write(file: BinaryIO, data: bytes) -> None:
    try:
        while data:  # an unbuffered file may take only a part
            data = data[file.write(data) :]
        file.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"Cannot write the output: {error.strerror}. The rows before this are whole"
        raise CtrlgenError("unwritable", f"{message}, and --resume carries on.") from error
