"""Users' files in, and our own files out, each in one way."""

import gzip
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, BinaryIO, cast

import charset_normalizer

from ctrlgen.errors import InputError


def open_input(path: Path) -> BinaryIO:
    """A file, a gzipped file, or standard input for `-`."""
    if str(path) == "-":
        return sys.stdin.buffer
    try:
        return cast(BinaryIO, gzip.open(path) if path.suffix == ".gz" else path.open("rb"))
    except OSError as error:
        raise InputError("unreadable", f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, name: str) -> str:
    # Left free to choose, the library reads short Windows-1252 text as cp775.
    best = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    ).best()
    if best is None or "\0" in str(best) or data.startswith(b"%PDF-"):
        raise InputError("not_text", f"{name} is not plain text. Save it as UTF-8 text.")
    return str(best)


def read_text(path: Path) -> str:
    with open_input(path) as file:
        return decode(file.read(), str(path))


def source_from(text: str) -> Any:
    """A table if the text is a JSON object, and else the text."""
    if not re.match(r"""\s*\[?\s*\{\s*["'“}]""", text):
        return text
    try:
        table = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        message = f"The source looks like a table, but is not valid JSON: {error}."
        raise InputError("bad_json", message) from error
    if isinstance(table, list) and len(table) > 1:
        raise InputError("bad_source", "The source is a list of tables. Use ctrlgen batch.")
    return table[0] if isinstance(table, list) else table


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
