"""Records as sources with their texts, for training and evaluation."""

from pathlib import Path
from typing import Any

from ctrlgen.columns import Columns, find_column
from ctrlgen.errors import InputError
from ctrlgen.records import read_records
from ctrlgen.request import Source, make_request, source_from

LONGEST_TEXT = 250  # words
_TEXT_COLUMNS = ("text", "texts", "description", "headline", "summary", "target")
Row = tuple[Source, str]


def read_rows(path: Path, columns: Columns) -> list[Row]:
    """One row for each text. A record whose text is empty gives one with an empty text."""
    if not path.exists():
        raise InputError("bad_data", f"{path} does not exist. Check data.train and data.folder.")
    return [(source, text) for source, texts in read_examples(path, columns) for text in texts]


def read_examples(path: Path, columns: Columns) -> list[tuple[Source, list[str]]]:
    examples: list[tuple[Source, list[str]]] = []
    for line, record, _ in read_records(path, [*columns.names(), *_TEXT_COLUMNS]):
        try:
            if isinstance(record, InputError):
                raise record
            columns = columns if examples else _settled(columns, record)
            examples.append(_example(record, columns))
            if isinstance(examples[0][0], str) != isinstance(examples[-1][0], str):
                raise InputError("bad_data", "Sources must be all texts or all tables.")
        except InputError as error:
            raise InputError("bad_data", f"{path}, line {line}: {error}") from error
    if not any(any(texts) for _, texts in examples):
        raise InputError("bad_data", f"{path} holds no row with a text.")
    return examples


def _settled(columns: Columns, first: dict[str, Any]) -> Columns:
    """With no source column, the other columns are a table."""
    names = [columns.text_field] if columns.text_field else _TEXT_COLUMNS
    text_field = next(filter(None, (find_column(first, name) for name in names)), None)
    if text_field is None:
        raise InputError(
            "bad_data",
            f"No text among {', '.join(first)}. Name its column with data.text_field=NAME or "
            "--text-field.",
        )
    is_flat = columns.source_field == "source" and not find_column(first, "source")
    table_fields = columns.table_fields or (("all",) if is_flat else ())
    return columns.model_copy(update={"text_field": text_field, "table_fields": table_fields})


def _example(record: dict[str, Any], columns: Columns) -> tuple[Source, list[str]]:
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
    return source, [text.strip() for text in texts or [""]]
