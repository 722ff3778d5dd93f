"""A user's JSONL, JSON or CSV file as sources with their texts."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctrlgen.columns import Columns, find_column
from ctrlgen.errors import InputError
from ctrlgen.files import read_text, source_from
from ctrlgen.request import Source, make_request

LONGEST_TEXT = 250  # words
_TEXT_COLUMNS = ("text", "texts", "description", "headline", "summary", "target")
Row = tuple[Source, str]


def read_rows(path: Path, columns: Columns) -> list[Row]:
    """One row for each text. A record whose text is empty gives one with an empty text."""
    if not path.exists():
        raise InputError("bad_data", f"{path} does not exist. Check data.train and data.folder.")
    rows: list[Row] = []
    for place, record in _records(path):
        try:
            if not isinstance(record, dict):
                raise InputError("bad_data", 'Write it as {"source": ..., "text": "..."}.')
            columns = columns if rows else _settled(columns, record)
            found = _rows_of(record, columns)
            if rows and isinstance(found[0][0], str) != isinstance(rows[0][0], str):
                raise InputError("bad_data", "Sources must be all texts or all tables.")
            rows += found
        except InputError as error:
            raise InputError("bad_data", f"{path}, {place}: {error}") from error
    if not any(text for _, text in rows):
        raise InputError("bad_data", f"{path} holds no row with a text.")
    return rows


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    text, number = read_text(path), 1
    try:
        if {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}:
            yield from _spreadsheet(text, path)
        elif text.lstrip().startswith("["):
            yield from ((f"item {at}", record) for at, record in enumerate(json.loads(text), 1))
        else:
            for number, line in enumerate(text.split("\n"), 1):
                if line.strip():
                    yield f"line {number}", json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            "bad_data",
            f"{path}, line {number + error.lineno - 1}: not JSON ({error.msg}). Write one JSON "
            "object a line, or name a spreadsheet's file .csv.",
        ) from error


def _spreadsheet(text: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, strict=delimiter != "\t"
    )
    filled = (cells for cells in reader if any(map(str.strip, cells)))
    try:
        header = [name.strip() for name in next(filled, [])]
        if len(named := [name for name in header if name]) != len(set(named)):
            raise csv.Error("two columns have one name")
        for cells in filled:
            if len(cells) < len(named) or any(map(str.strip, cells[len(header) :])):
                raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
            record = {name: cell for name, cell in zip(header, cells, strict=False) if name}
            yield f"line {reader.line_num}", record
    except csv.Error as error:
        raise InputError(
            "bad_data",
            f"{path}, line {reader.line_num}: {error}. The first line must name the columns, "
            f"and a cell that holds {delimiter!r} needs quotes.",
        ) from error


def _settled(columns: Columns, first: dict[str, Any]) -> Columns:
    """With no source column, the other columns are a table."""
    names = [columns.text_field] if columns.text_field else _TEXT_COLUMNS
    text_field = next(filter(None, (find_column(first, name) for name in names)), None)
    if text_field is None:
        raise InputError(
            "bad_data",
            f"No text among {', '.join(first)}. Name its column with data.text_field=NAME, or "
            "remove any title above a spreadsheet's column names.",
        )
    is_flat = columns.source_field == "source" and not find_column(first, "source")
    table_fields = columns.table_fields or (("all",) if is_flat else ())
    return columns.model_copy(update={"text_field": text_field, "table_fields": table_fields})


def _rows_of(record: dict[str, Any], columns: Columns) -> list[Row]:
    source = columns.source(record)
    source = make_request(source_from(source) if isinstance(source, str) else source, {}).source
    key = next((key for key in (columns.text_field, "text", "texts") if key in record), None)
    if key is None:
        raise InputError("bad_data", f"It has no {columns.text_field!r}. Add it or remove the row.")
    texts = record[key] if isinstance(record[key], list) else [record[key] or ""]
    if not all(isinstance(text, str) for text in texts):
        raise InputError("bad_data", f"{key!r} must be a string or a list of strings.")
    if any(len(text.split()) > LONGEST_TEXT for text in texts):
        raise InputError("bad_data", f"A text may have {LONGEST_TEXT} words. Shorten this one.")
    return [(source, text.strip()) for text in texts or [""]]
