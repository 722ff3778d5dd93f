"""Records from JSON: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterator

import orjson

from ctrlgen.errors import InputError
from ctrlgen.records.lines import MAX_ROW_CHARACTERS, Line, Record, too_long

_OPENS_ARRAY = re.compile(r"\s*\[(?=\s*(?:\{|\]?\s*$))")
_BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")
# Python writes a missing number as NaN, which JSON lacks. A string is matched to be left alone.
_NAN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN')
_LINE_BREAK = re.compile(r"[\r\n]+[ \t]*")


def json_records(lines: Iterator[Line]) -> Iterator[Record]:
    is_first = True
    for number, line in lines:
        if is_first and _OPENS_ARRAY.match(line):
            yield from _items(number, line, lines)
        elif len(line) > MAX_ROW_CHARACTERS:
            yield Record(number, too_long())
        elif row := line.strip():
            yield _record(number, row)
        is_first = is_first and not line.strip()


def _record(line: int, row: str) -> Record:
    try:
        fields = orjson.loads(
            _NAN.sub(lambda found: found[1] or "null", row) if "NaN" in row else row
        )
    except orjson.JSONDecodeError as error:
        message = (
            f"Not JSON ({error.msg}). Write one JSON object a line, or name a spreadsheet's "
            "file .csv."
        )
        return Record(line, InputError("bad_json", message))
    if not isinstance(fields, dict):
        return Record(line, InputError("bad_row", "A row must be a JSON object on one line."))
    return Record(line, fields, row)


def _items(number: int, text: str, lines: Iterator[Line]) -> Iterator[Record]:
    """Nothing marks where a broken item ends, so it stops the reading."""
    decoder, position, fault = json.JSONDecoder(), 0, None
    while True:
        if len(text) > MAX_ROW_CHARACTERS:
            raise InputError(
                "too_large",
                f"Line {number}: an array's item or line is broken, or over the limit of "
                f"{MAX_ROW_CHARACTERS:,} characters. Write one JSON object a line.",
            )
        start = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        number += text.count("\n", position, start)
        try:
            position = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            text, position, fault = text[start:], 0, getattr(error, "msg", "too deep or too large")
            if not (more := _at_least(len(text), lines)):
                break
            text += more
        else:
            yield _record(number, _LINE_BREAK.sub(" ", text[start:position]))
            number += text.count("\n", start, position)
    if text:
        raise InputError("bad_json", f"Line {number}: the array's item is not JSON ({fault}).")


def _at_least(characters: int, lines: Iterator[Line]) -> str:
    """Doubling what is held keeps the time linear, however many lines an item takes."""
    taken = []
    for _, line in lines:
        taken.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return "".join(taken)
