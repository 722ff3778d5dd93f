"""A user's JSONL, JSON, CSV or TSV file as a stream of records, for batch jobs and training."""

from collections.abc import Collection, Generator
from pathlib import Path

from ctrlgen.records.json_rows import json_records
from ctrlgen.records.lines import Record, read_lines
from ctrlgen.records.spreadsheet import spreadsheet_records

__all__ = ["Record", "is_spreadsheet", "read_records"]


def is_spreadsheet(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def read_records(
    path: Path, names: Collection[str], spreadsheet: bool = False
) -> Generator[Record, None, None]:
    """One for each non-blank row, as soon as it has arrived. `names` are columns to expect."""
    if spreadsheet or is_spreadsheet(path):
        yield from spreadsheet_records(read_lines(path), names, path)
    else:
        yield from json_records(read_lines(path))
