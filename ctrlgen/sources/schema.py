"""What a checkpoint learnt of its tables: their fields, and how texts put their values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import PlainSerializer

from ctrlgen.sources.english import kinship, lemma
from ctrlgen.sources.table import Field, label_of, name_words
from ctrlgen.sources.words import Word, read_words

Keys = Annotated[frozenset[str], PlainSerializer(sorted)]  # sorted, so that a saved file repeats
UNKNOWN_USEFULNESS = 0.2
_STEM_LETTERS = 6  # football and footballer, but not Austria and Australia
_CLOSE_KIN = 0.75  # Cuba and Cuban, but not John and Johnson


class Wording(NamedTuple):
    text: str
    negated: bool  # whether it follows a `not`


@dataclass(frozen=True)
class ValueUsage:
    wordings: list[Wording]  # each says this value; the commonest first
    reworded: bool  # whether texts normally use those in place of the value's own words
    contrary: list[Wording]  # each says another value of the field


@dataclass(frozen=True)
class FieldUsage:
    label: str
    usefulness: float = UNKNOWN_USEFULNESS  # how often a text says it
    capitalised: bool = False  # whether its values are names
    values: dict[str, ValueUsage] = field(default_factory=dict)  # if it has only a few


@dataclass(frozen=True)
class Subject:
    """What the tables are about, told by the words in their fields' names."""

    name: str
    signs: list[str]
    signs_against: list[str]


@dataclass(frozen=True)
class Schema:
    fields: dict[str, FieldUsage] = field(default_factory=dict)  # by `Field.key`
    naming: list[str] = field(default_factory=list)  # keys of the fields that name the subject
    free: Keys = frozenset()  # stems that state no fact: born, located
    # A table's word or `key:` -> the stems that it bears out, as Ohio does American.
    grounds: dict[str, list[str]] = field(default_factory=dict)
    subject: Subject | None = None

    def usage(self, of: Field) -> FieldUsage:
        return self.fields.get(of.key) or FieldUsage(label_of(of.name))

    def names_subject(self, word: Word) -> bool:
        return Field(word.field or "", "").key in self.naming

    def in_order(self, fields: Iterable[Field]) -> list[Field]:
        """The subject's name first and then the most useful, whatever order the user chose."""

        def rank(of: Field) -> tuple[int, float, tuple[str, ...]]:
            naming = self.naming.index(of.key) if of.key in self.naming else len(self.naming)
            return naming, -self.usage(of).usefulness, name_words(of.name)

        return sorted(fields, key=rank)

    def is_foreign(self, fields: Sequence[Field]) -> bool:
        """Whether the table is plainly of another kind than those that were trained on."""
        others = [of for of in fields if of.key not in self.naming]
        known = sum(of.key in self.fields for of in others)
        if self.subject is None:
            return bool(others) and not known
        signs, against = (
            sum(not {of.key, *name_words(of.name)}.isdisjoint(words) for of in others)
            for words in (self.subject.signs, self.subject.signs_against)
        )
        return against > signs or (not signs and known < len(others) / 2)


class Support:
    """Which words a table gives ground for."""

    def __init__(self, schema: Schema, words: Sequence[Word]) -> None:
        self.free = schema.free
        self._keys = {word.key for word in words}.union(*(word.label.split() for word in words))
        self.origins: dict[str, int] = {}  # a stem -> the table's word that bears it out
        for at, word in reversed(list(enumerate(words))):
            # That other Reeds were politicians says nothing of this one.
            for ground in (
                () if word.is_punctuation or schema.names_subject(word) else grounds_in(word)
            ):
                self.origins |= dict.fromkeys(schema.grounds.get(ground, ()), at)
        self._stems = set(map(stem, self._keys))

    def holds(self, key: str) -> bool:
        return stem(key) in self._stems or any(
            kinship(key, own) >= _CLOSE_KIN for own in self._keys
        )

    def implies(self, key: str) -> bool:
        return stem(key) in self.origins or self.holds(key)

    def allows(self, key: str) -> bool:
        return stem(key) in self.free or self.implies(key)


def grounds_in(word: Word) -> list[str]:
    return [word.key, word.label.replace(" ", "") + ":"] if word.label else [word.key]


@lru_cache(maxsize=1 << 14)
def stem(key: str) -> str:
    return lemma(key)[:_STEM_LETTERS]


def value_key(of: Field) -> str:
    if of.truth is not None:
        return "yes" if of.truth else "no"
    return " ".join(word.key for word in read_words(of.value[:200]))
