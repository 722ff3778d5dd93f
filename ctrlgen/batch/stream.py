"""Rows in, rows out: in order, in bounded memory, and without waiting on a slow producer."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from typing import BinaryIO, cast

from ctrlgen.batch.rows import Row, RowFormat, answer_line, parse_row
from ctrlgen.errors import CtrlgenError
from ctrlgen.generator import Generator
from ctrlgen.request import Request

WINDOW_BYTES = 1 << 18
WINDOW_ROWS = 1024


@dataclass
class Tally:
    rows: int = 0
    errors: int = 0


def run_batch(generator: Generator, source: BinaryIO, sink: BinaryIO, form: RowFormat) -> Tally:
    tally = Tally()
    for window in _windows(source):
        rows: list[Row] = []
        try:
            for number, line in window:
                rows.append(parse_row(number, line, form))
        finally:  # a row that stops the job does not cost the rows before it their answers
            _answer(generator, rows, sink, form, tally)
    return tally


def _answer(
    generator: Generator, rows: list[Row], sink: BinaryIO, form: RowFormat, tally: Tally
) -> None:
    requests = [row.request for row in rows if isinstance(row.request, Request)]
    answers = iter(generator.run(form.task, requests))
    for row in rows:
        outcome = next(answers) if isinstance(row.request, Request) else row.request
        sink.write(answer_line(row, outcome, form))
        tally.rows += 1
        tally.errors += isinstance(outcome, CtrlgenError)
    sink.flush()


def _windows(source: BinaryIO) -> Iterator[list[tuple[int, bytes]]]:
    """The numbered non-blank lines that have arrived so far."""
    unfinished: list[bytes] = []
    number = 1
    while True:
        block = cast(BufferedIOBase, source).read1(WINDOW_BYTES)
        unfinished.append(block)
        if block and b"\n" not in block:
            continue
        *lines, rest = (b"".join(unfinished) + (b"" if block else b"\n")).split(b"\n")
        filled = [(at, line) for at, line in enumerate(lines, number) if line.strip()]
        for start in range(0, len(filled), WINDOW_ROWS):
            yield filled[start : start + WINDOW_ROWS]
        if not block:
            return
        unfinished, number = [rest], number + len(lines)
