"""Kept and dropped items: where they are in a source, and what counts as saying them."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

from ctrlgen.errors import InputError
from ctrlgen.sources.casing import Casing
from ctrlgen.sources.english import inflections
from ctrlgen.sources.language import NEGATORS
from ctrlgen.sources.words import Word, read_words

JOINERS = frozenset("-–/")  # `anti-war` and `anti war` are one phrase
_TRIMMED = frozenset([*"\"'.,;:!?()[]", "'s"])
_NEGATION_REACH = 6
_NEGATION_ENDS = frozenset([*",.;:!?()", "and", "but", "with", "though", "although", "however"])


class Slot(NamedTuple):
    """What may stand at one place of a phrase."""

    keys: frozenset[str]
    spelling: str | None = None  # a name must have exactly this one
    excepted: frozenset[str] = frozenset()  # spellings that are other words: Bush, for `bushes`

    def admits(self, word: Word) -> bool:
        if word.key not in self.keys or word.spelling in self.excepted:
            return False
        return self.spelling is None or word.spelling == self.spelling


@dataclass(frozen=True)
class Phrase:
    item: str  # as the user wrote it
    slots: tuple[Slot, ...]
    words: tuple[Word, ...] = ()  # a spelling that the search may propose
    negated: bool | None = None  # whether it must, or must not, follow a `not`

    def ends_at(self, words: Sequence[Word], last: int) -> int | None:
        """Where the phrase starts, if it ends on that word."""
        at = last
        for slot in reversed(self.slots):
            if at < last and at >= 0 and words[at].key in JOINERS and not slot.admits(words[at]):
                at -= 1
            if at < 0 or not slot.admits(words[at]):
                return None
            at -= 1
        has_polarity = self.negated is None or self.negated == is_negated(words, at + 1)
        return at + 1 if has_polarity else None

    def find(self, words: Sequence[Word]) -> list[range]:
        final = self.slots[-1].keys
        ends = [last for last, word in enumerate(words) if word.key in final]
        return [range(at, end + 1) for end in ends if (at := self.ends_at(words, end)) is not None]


@dataclass(frozen=True)
class Requirement:
    """Something that a text must say, in any of several ways."""

    item: str
    place: range  # its words in the source
    ways: tuple[Phrase, ...]

    def is_met(self, words: Sequence[Word]) -> bool:
        return any(way.find(words) for way in self.ways)


def is_negated(words: Sequence[Word], at: int) -> bool:
    for word in reversed(words[max(at - _NEGATION_REACH, 0) : at]):
        if word.key in _NEGATION_ENDS:
            return False
        if word.key in NEGATORS or word.key.endswith("n't"):
            return True
    return False


@lru_cache(maxsize=1 << 14)
def item_words(item: str) -> tuple[Word, ...]:
    words = read_words(item)
    while len(words) > 1 and words[-1].key in _TRIMMED:
        words.pop()
    while len(words) > 1 and words[0].key in _TRIMMED:
        words.pop(0)
    if not words:
        raise InputError("bad_control", f"{item!r} holds no word.")
    return tuple([word for word in words if word.key not in JOINERS] or words)


def locate(item: str, sentence: Sequence[Word], casing: Casing) -> tuple[int, range] | None:
    """The item's best place: 0 if spelt as typed, 1 in another case, 2 in another inflection."""
    words = item_words(item)
    found = []
    for place in Phrase(item, tuple(Slot(inflections(word.key)) for word in words)).find(sentence):
        held = [at for at in place if sentence[at].key not in JOINERS] or place
        pairs = list(zip(words, held, strict=False))
        inflected = [at for word, at in pairs if word.key != sentence[at].key]
        if not any(casing.is_name(sentence, at) for at in inflected):
            recased = any(word.spelling != sentence[at].spelling for word, at in pairs)
            found.append((2 if inflected else int(recased), place))
    return min(found, key=lambda match: match[0], default=None)


def kept_word(item: str, words: Sequence[Word], place: range, casing: Casing) -> Requirement:
    """A common word in any inflection; a name, acronym or number as the source spells it."""
    acronyms = frozenset(w.spelling for w in words if len(w.key) > 1 and w.spelling.isupper())
    slots = [
        Slot(frozenset([words[at].key]), words[at].spelling)
        if casing.is_name(words, at)
        else Slot(inflections(words[at].key, degrees=False), excepted=acronyms)
        for at in place
    ]
    way = Phrase(item, tuple(slots), tuple(words[at] for at in place))
    return Requirement(item, place, (way,))


def dropped_phrase(item: str, words: Sequence[Word], casing: Casing) -> Phrase:
    """Every case and inflection, except where the source shows one to be another word."""
    slots = []
    for typed in item_words(item):
        keys = inflections(typed.key)
        held = {w.spelling: (w.key, casing.is_name(words, at)) for at, w in enumerate(words)
                if w.key in keys}  # fmt: skip
        typed_a_name = any(is_name for key, is_name in held.values() if key == typed.key)
        excepted = frozenset(
            spelling
            for spelling, (key, is_name) in held.items()
            if (key != typed.key and (is_name or typed_a_name) and not _is_plural(spelling, held))
            or (typed.spelling in held and _is_acronym(spelling) != _is_acronym(typed.spelling))
        )
        slots.append(Slot(keys, excepted=excepted))
    return Phrase(item, tuple(slots))


def nearest_words(item: str, words: Iterable[Word]) -> list[str]:
    def plain(text: str) -> str:
        return anyascii(text).lower()

    spellings = {plain(word.spelling): word.text for word in words if not word.is_punctuation}
    typed = [plain(word.spelling) for word in item_words(item)]
    for cutoff in (0.6, 0.0):
        count = 3 if len(typed) == 1 else 1
        near = [
            m for key in typed for m in difflib.get_close_matches(key, spellings, count, cutoff)
        ]
        if near:
            break
    return [spellings[match] for match in dict.fromkeys(near)]


def _is_acronym(spelling: str) -> bool:
    return len(spelling) > 1 and spelling.isupper()


def _is_plural(spelling: str, held: Iterable[str]) -> bool:
    """`Democrat` and `Democrats` are one word, though both are names."""
    return spelling + "s" in held or (spelling.endswith("s") and spelling[:-1] in held)
