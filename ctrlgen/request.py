"""What a user asks for. The command line, batch rows and Python all make one of these."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, ValidationError

from ctrlgen.errors import InputError

MAX_SOURCE_CHARACTERS = 1_000_000
MAX_TABLE_VALUES = 5000
MAX_TABLE_DEPTH = 8
MAX_KEPT = 20
MAX_DROPPED = 20_000
MAX_ITEM_CHARACTERS = 1000
MAX_TEXTS = 50
MAX_BEAM = 32

# A comma separates items, except after a backslash or between a number's thousands.
_ITEM = re.compile(r"(?:\\,|(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)|[^,])++")
Task = Literal["generate", "select", "paraphrase", "explain"]
Source = str | Mapping[str, Any]  # a text or a table
Checked = TypeVar("Checked", bound=BaseModel)


def split_items(value: Any) -> Any:
    values = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if any(isinstance(part, bool) or not isinstance(part, str | int) for part in values):
        raise ValueError("give words as a string or a list of strings")
    items = [
        item.replace("\\,", ",").strip() for part in values for item in _ITEM.findall(str(part))
    ]
    if any(len(item) > MAX_ITEM_CHARACTERS for item in items):
        raise ValueError(f"an item may have {MAX_ITEM_CHARACTERS:,} characters")
    return tuple(dict.fromkeys(filter(None, items)))


Items = Annotated[tuple[str, ...], BeforeValidator(split_items)]


class Controls(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    keep: Items = Field(default=(), max_length=MAX_KEPT)
    keep_if_present: bool = False
    drop: Items = Field(default=(), max_length=MAX_DROPPED)
    only: bool = False
    soft: bool = False
    select: Literal["open", "best", "sample"] = "open"
    max_words: int | None = Field(default=None, ge=1)
    max_chars: int | None = Field(default=None, ge=1)
    n: int | None = Field(default=None, ge=1, le=MAX_TEXTS)
    beam: int = Field(default=4, ge=1, le=MAX_BEAM)
    seed: int = 0


class Request(Controls):
    source: SkipValidation[Source]
    text: str | None = None  # what `explain` explains


def make_controls(settings: Mapping[str, Any]) -> Controls:
    return _validate(Controls, settings)


def make_request(source: Any, settings: Mapping[str, Any]) -> Request:
    if not isinstance(source, str | Mapping):
        raise InputError("bad_source", "The source must be a text or a table (a JSON object).")
    for name, value in [("source", source), ("text", settings.get("text"))]:
        if sum(len(str(leaf)) for leaf in _leaves(value)) > MAX_SOURCE_CHARACTERS:
            message = f"The {name} is over the limit of {MAX_SOURCE_CHARACTERS:,} characters."
            raise InputError("too_large", message)
    return _validate(Request, {**settings, "source": source})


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


def _leaves(source: Any) -> list[Any]:
    leaves, level = [], [source]
    for _ in range(MAX_TABLE_DEPTH + 1):
        nests = [part for part in level if isinstance(part, Mapping | list | tuple)]
        leaves += [part for part in level if not isinstance(part, Mapping | list | tuple)]
        leaves += [key for nest in nests if isinstance(nest, Mapping) for key in nest]
        level = [
            v for nest in nests for v in (nest.values() if isinstance(nest, Mapping) else nest)
        ]
        if len(level) > MAX_TABLE_VALUES:
            break
        if not level:
            return leaves
    message = f"A table may have {MAX_TABLE_VALUES:,} values, nested {MAX_TABLE_DEPTH} deep."
    raise InputError("too_large", message)


def _validate(kind: type[Checked], settings: Mapping[str, Any]) -> Checked:
    try:
        return kind(**{name: value for name, value in settings.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise InputError("bad_control", f"{'; '.join(faults)}.") from error
