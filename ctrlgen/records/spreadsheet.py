"""Records from CSV or TSV, as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import orjson

from ctrlgen.columns import find_column
from ctrlgen.errors import InputError
from ctrlgen.files import name_of
from ctrlgen.records.lines import MAX_ROW_CHARACTERS, Line, Record, too_long

_MOST_TITLE_LINES = 10


class _Shape(NamedTuple):
    """Of a line that is not blank."""

    place: int
    cells: int
    filled: int


def spreadsheet_records(
    lines: Iterator[Line], names: Collection[str], path: Path
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS + 1))
    delimiters = "\t,;" if ".tsv" in path.name.lower() else ",;\t"
    if not (opening := _from_header(lines, names, delimiters)):
        return
    delimiter = _delimiter(opening[0][1], delimiters)
    rows = _rows(chain(opening, lines), delimiter, is_spaced=delimiter + " " in opening[0][1])
    line, header = next(rows)
    header = [] if isinstance(header, InputError) else [name.strip() for name in header]
    named = list(filter(None, header))
    if not named or len(named) != len(set(named)):
        message = f"{name_of(path)}, line {line}: the header must give each column its own name."
        raise InputError("bad_row", message)
    needed = header.index(named[-1]) + 1
    for line, cells in rows:
        if isinstance(cells, InputError):
            yield Record(line, cells)
        elif len(cells) < needed or any(map(str.strip, cells[len(header) :])):
            message = (
                f"{len(cells)} cells under a header of {len(header)}. A cell that holds "
                f"{delimiter!r} or a line break needs quotes."
            )
            yield Record(line, InputError("bad_row", message))
        else:
            fields = {
                name or f"column {at}": cell
                for at, (name, cell) in enumerate(zip(header, cells, strict=False), 1)
                if name or cell
            }
            yield Record(line, fields, orjson.dumps(fields).decode())


def _from_header(lines: Iterator[Line], names: Collection[str], delimiters: str) -> list[Line]:
    """The lines read so far, from the header on. Above it there may be a title, which names no
    expected column and has few cells.
    """
    seen: list[Line] = []
    shapes: list[_Shape] = []
    quotes = count = 0
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=_delimiter(line, delimiters)), [])
        headings = [cell for cell in cells if not cell.rstrip().endswith(":")]  # `Source: Reuters`
        filled = sum(bool(cell.strip()) for cell in cells)
        # Below a line that is as wide and no title, such a name is only a value.
        is_value = filled > 2 and any(shape.filled >= filled for shape in shapes)
        if not is_value and any(find_column(headings, name) for name in names):
            return [(number, line)]
        if filled and not quotes % 2:  # or it is the rest of a cell
            shapes.append(_Shape(len(seen), len(cells), filled))
        seen.append((number, line))
        quotes, count = quotes + line.count('"'), count + bool(filled)
        if count > _MOST_TITLE_LINES:
            break
    return seen[_first_below_title(shapes) :] if shapes else []


def _first_below_title(shapes: Sequence[_Shape]) -> int:
    usual = median_low(shape.filled for shape in shapes)
    for at, shape in enumerate(shapes[:-1]):
        below, *rest = shapes[at + 1 :]
        # A header may leave a column unnamed, but then it has the separator for it.
        is_sparse = 2 * shape.filled <= usual or shape.cells < usual
        names_more = shape.cells < below.filled == below.cells
        is_above_header = names_more and any(row.filled == below.filled for row in rest)
        if not is_sparse and not is_above_header:
            return shape.place
    return shapes[-1].place


def _delimiter(line: str, delimiters: str) -> str:
    unquoted = "".join(line.split('"')[::2])
    return max(delimiters, key=unquoted.count)


def _rows(
    lines: Iterator[Line], delimiter: str, is_spaced: bool
) -> Iterator[tuple[int, list[str] | InputError]]:
    """A stray quote costs its own line alone: those that it swallowed are read again."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        size = 0
        while size <= MAX_ROW_CHARACTERS:
            if not (line := again.popleft() if again else next(lines, None)):
                return
            taken.append(line)
            size += len(line[1])
            yield line[1]

    while True:
        taken.clear()
        try:
            reader = csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=is_spaced
            )
            cells = next(reader, None)
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            message = f"A quote is out of place ({error}). Inside a quoted cell, write it twice."
            # Programs that write TSV seldom quote, so there a quote is only a character.
            cells = taken[0][1].rstrip("\r\n").split("\t") if delimiter == "\t" else None
            row = cells or InputError("bad_row", message)
        else:
            if cells is None:
                return
            row = cells
        if len(taken[0][1]) > MAX_ROW_CHARACTERS:
            yield taken[0][0], too_long()
        elif isinstance(row, InputError) or any(map(str.strip, row)):
            yield taken[0][0], row
