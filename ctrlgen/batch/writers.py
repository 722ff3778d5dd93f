"""Answers as lines of JSON or as a spreadsheet's rows, and the same read back for a resume."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import orjson

from ctrlgen.batch.rows import Answer, RowFormat
from ctrlgen.records import Record

_MOST_HELD = 1000
# A number is no formula, though it may begin with a sign.
_FORMULA = re.compile(r"(?![-+]\d*[.,]?\d+(?:[eE][-+]?\d+)?\Z)(?:[\t\r]|\s*[-=+@＝＋－＠])")


class Written(NamedTuple):
    """A whole row in an earlier output."""

    end: int  # its offset
    failed: bool
    answers: Callable[[str], bool]  # whether it belongs to this input row


class JsonWriter:
    def __init__(self, form: RowFormat) -> None:
        self.fields = form.result_field, form.error_field

    def previewing(self, records: Iterator[Record]) -> Iterator[Record]:
        return records

    def encode(self, answers: Sequence[Answer]) -> bytes:
        return b"".join(
            _opening(raw) + orjson.dumps({self.fields[failed]: value})[1:] + b"\n"
            for _, raw, failed, value in answers
        )

    def read_back(self, file: BinaryIO) -> Iterator[Written]:
        marks = [orjson.dumps(field) + b":" for field in self.fields]
        for line in iter(file.readline, b""):
            if line.endswith(b"\n"):
                failed = self.fields[1] in json.loads(line)
                yield Written(
                    file.tell(),
                    failed,
                    lambda raw, line=line, mark=marks[failed]: line.startswith(  # type: ignore[misc]
                        _opening(raw) + mark
                    ),
                )


def _opening(raw: str) -> bytes:
    opening = (raw or "{}")[:-1].rstrip()
    return (opening if opening == "{" else opening + ",").encode()


class SpreadsheetWriter:
    """The first readable row's keys are the columns. Others go into one more, as JSON."""

    def __init__(self, form: RowFormat, delimiter: str) -> None:
        result = form.result_field
        self.fields = result, f"{result}_warnings", form.error_field, f"{result}_other_fields"
        self._delimiter = delimiter
        self._first_keys: list[str] = []
        self._columns: list[str] | None = None  # as the output's header has them

    def previewing(self, records: Iterator[Record]) -> Iterator[Record]:
        """Unreadable rows at the start are held back, until one shows what the columns are."""
        held = []
        for record in islice(records, _MOST_HELD):
            held.append(record)
            if isinstance(record.fields, dict):
                self._first_keys = list(record.fields)
                break
        yield from chain(held, records)

    def encode(self, answers: Sequence[Answer]) -> bytes:
        rows, mark = [], b""
        if self._columns is None:
            self._columns = self._first_keys
            rows.append([*map(_as_text, self._columns), *self.fields])
            mark = codecs.BOM_UTF8  # without it, Excel does not read UTF-8
        for _, raw, failed, value in answers:
            *cells, others = self._passed_through(raw)
            rows.append([*cells, *map(_as_text, _outcome_cells(failed, value)), others])
        text = io.StringIO()
        # Always quoted, since a spreadsheet set to another delimiter would split a cell anew.
        csv.writer(text, delimiter=self._delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
        return mark + text.getvalue().encode()

    def read_back(self, file: BinaryIO) -> Iterator[Written]:
        csv.field_size_limit(1 << 30)
        columns = None
        for end, text in _whole_rows(file):
            (cells,) = csv.reader([text.removeprefix("\ufeff")], delimiter=self._delimiter)
            if columns is None:
                names = cells[: -len(self.fields)]
                columns = [n[1:] if _FORMULA.match(n, 1) and n[0] == "'" else n for n in names]
                continue
            self._columns = columns  # only now: a header alone is written again
            given = [*cells[: len(columns)], cells[-1]]
            yield Written(
                end,
                bool(cells[-2]),
                lambda raw, given=given: self._passed_through(raw) == given,  # type: ignore[misc]
            )

    def _passed_through(self, raw: str) -> list[str]:
        read = partial(json.loads, raw or "{}", parse_constant=lambda _: None)
        fields, typed = read(), read(parse_float=str)
        cells = []
        for name in self._columns or ():
            value = fields.pop(name, None)
            plain = typed[name] if isinstance(value, float | str) else _as_json(value)
            cells.append("" if value is None else _as_text(plain))
        return [*cells, _as_json(fields) if fields else ""]


def _whole_rows(file: BinaryIO) -> Iterator[tuple[int, str]]:
    lines, quotes = [], 0
    for line in iter(file.readline, b""):
        lines.append(line)
        quotes += line.count(b'"')
        if line.endswith(b"\n") and not quotes % 2:
            yield file.tell(), b"".join(lines).decode()
            lines = []


def _outcome_cells(failed: bool, value: dict[str, Any]) -> tuple[str, str, str]:
    if failed:
        return "", "", f"{value['code']}, line {value['line']}: {value['message']}"
    texts = "\n".join(output["text"] for output in value.get("outputs", ()))
    return texts or _as_json(value), "\n".join(value.get("warnings", ())), ""


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_text(cell: str) -> str:
    """An apostrophe tells a spreadsheet not to run what follows."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
