"""What a checkpoint learnt of its sources and texts, beside its weights."""

from dataclasses import dataclass, field
from typing import Literal

from ctrlgen.sources.casing import Casing
from ctrlgen.sources.schema import Keys, Schema

# An article has a title, a byline and captions to pass over; in a text every line counts.
Kind = Literal["article", "text", "table"]


@dataclass(frozen=True)
class Habits:
    """A rule binds a checkpoint only as far as its training texts obey it."""

    adds_numbers: bool = False
    adds_units: bool = False  # as in `$30` from `price: 30`
    adds_facts: bool = False  # names and values that a table gives no ground for
    coins_words: bool = False
    repeats: int = 0  # how many more times than its source a text may use a word
    longest: int = 44  # pieces in a text, beside its kept items


@dataclass(frozen=True)
class Domain:
    kind: Kind
    language: str
    source_words: int  # how much of a source is read
    casing: Casing
    habits: Habits = Habits()
    lexicon: Keys = frozenset()  # the texts' words that `casing` does not know
    schema: Schema = field(default_factory=Schema)

    def knows(self, key: str) -> bool:
        return key in self.lexicon or self.casing.knows(key.removesuffix("n't")) or key in _FUSED


_FUSED = ("won't", "can't")
