"""A JSON object as flat fields, and each field's value as words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from ctrlgen.sources.dates import read_numeric_date
from ctrlgen.sources.words import Word, read_words

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_NOTHING = frozenset(["null", "none", "n/a", "nan"])  # how exports write an empty cell
_LABEL_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\d+")


@dataclass(frozen=True)
class Field:
    name: str  # as the user wrote it; `a.b` if nested
    value: str  # offsets count in this
    first_item_end: int | None = None  # if it is a list

    @property
    def key(self) -> str:
        """Equal for `birth_date`, `Birth Date`, `birthDate` and a second `birth_date2`."""
        return label_of(self.name).replace(" ", "")

    @property
    def truth(self) -> bool | None:
        return _TRUTH.get(self.value.strip().casefold())

    def words(self, label: str) -> list[Word]:
        """A date is read as people write it, and yes or no as the label, to give words to say."""
        if self.truth is None:
            words = read_numeric_date(self.value) or read_words(self.value)
        else:
            said = read_words(label if self.truth else f"not {label}")
            words = [w._replace(text=self.value, start=0, end=len(self.value)) for w in said]
        return [word._replace(field=self.name) for word in words]


def flatten(table: Mapping[Any, Any]) -> list[Field]:
    """The fields that hold something, in the user's order."""
    items = defaultdict(list)
    for name, value in _leaves("", table):
        if any(map(str.isalnum, value)) and value.strip().casefold() not in _NOTHING:
            items[name].append(value)
    return [
        Field(name, ", ".join(values), len(values[0]) if len(values) > 1 else None)
        for name, values in items.items()
    ]


def field_names(table: Mapping[Any, Any]) -> list[str]:
    """Empty fields too."""
    return list(dict.fromkeys(name for name, _ in _leaves("", table)))


@lru_cache(maxsize=1 << 14)
def name_words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _LABEL_WORD.findall(name))


@lru_cache(maxsize=1 << 14)
def label_of(name: str) -> str:
    """A field's name in plain words, without the counter of `club2`."""
    return " ".join(name_words(regex.sub(r"(?<=\p{L})\d\d?$", "", name))) or "field"


def fields_as_words(values: Iterable[tuple[str, list[Word]]]) -> list[Word]:
    """Labelled values in one run. A `;` of no width ends each, so that no phrase spans two."""
    words = []
    for label, (first, *rest) in values:
        end = (rest or [first])[-1].end
        words += [first._replace(label=label, spaced=True), *rest]
        words.append(Word("", end, end, ";", ";", False, first.field))
    return words


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping) and value:
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else str(key), inner)
    elif isinstance(value, list | tuple) and value:
        for item in value:
            yield from _leaves(name, item)
    elif isinstance(value, bool):
        yield name, "yes" if value else "no"
    elif isinstance(value, float) and value.is_integer():
        yield name, f"{value:.0f}"
    else:
        yield name, str(value)
