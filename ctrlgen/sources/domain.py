"""What a checkpoint learnt of its sources and texts, beside its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ctrlgen.sources.casing import Casing
from ctrlgen.sources.language import foreign_function_words, function_words
from ctrlgen.sources.schema import Keys, Schema
from ctrlgen.sources.words import Word

# An article has a title, a byline and captions to pass over; in a text every line counts.
Kind = Literal["article", "text", "table"]
_FEWEST_WORDS = 4
_USUAL_COMMON, _USUAL_KNOWN = 0.4, 0.5  # shares of words and of letters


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

    def is_foreign(self, words: Sequence[Word]) -> bool:
        """Whether a passage is in another language: its plain words are neither function words
        nor known ones. Names prove nothing either way, so they count only if there is little else.
        """
        worded = [word for word in words if word.key.isalpha()]
        plain = [word for word in worded if not word.text.istitle()]
        judged = plain if len(plain) >= _FEWEST_WORDS or not all(map(_is_latin, worded)) else []
        letters = sum(len(word.key) for word in judged)
        common = [word.key in function_words(self.language) for word in judged]
        borrowed = foreign_function_words([word.key for word in judged], self.language)
        known = sum(
            len(word.key)
            for word, flag in zip(judged, common, strict=True)
            if (flag or self.knows(word.key)) and word.key not in borrowed
        )
        return sum(common) < _USUAL_COMMON * len(common) and known < _USUAL_KNOWN * letters


_FUSED = ("won't", "can't")


def _is_latin(word: Word) -> bool:
    return word.key[0] < "\u0370"
