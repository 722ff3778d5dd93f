"""Text as words with offsets.

One pattern splits sources, controls and generated text alike, so that they always agree on what
a word is. It keeps `3,000`, `1.2bn`, `AT&T` and `C++` whole, and splits `anti-war` and `Bush's`.
"""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

_LETTER = r"[\p{L}\p{N}\p{M}#\u00ad]"
_MARKUP = r"</?[A-Za-z]\w*/?>|\[/\w*\]|\x1b\[[0-9;?]*[A-Za-z]|[\p{Cc}\p{Cf}]"
_WORD = regex.compile(
    rf"""
      \s+ (*SKIP)(*FAIL) | (?:{_MARKUP}) (*SKIP)(*FAIL)
    | -[lr][rs]b-
    | \p{{L}}(?:\.\p{{L}})+(?!{_LETTER})\.?
    | ['’][sS](?!{_LETTER}) | (?<=\s)'(?:ll|re|ve|m|d)(?=\s)
    | {_LETTER}+
      (?: (?<=[\d#])[.,:](?=[\d#]){_LETTER}+
        | &{_LETTER}+
        | ['’](?![sS](?!{_LETTER}))\p{{L}}{_LETTER}*
      )*
      (?:\+\+\d*)?
    | `` | '' | -- | \.\.\. | \X
    """.replace("#", r"\#"),
    regex.VERBOSE,
)
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "`": "'", "“": '"', "”": '"', "„": '"', "‑": "-", "‐": "-", "\u00ad": ""}
)
_TOKENISED = {"''": '"', "-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]"}
_JOINS_LEFT = frozenset([*",.;:!?)]%", "'s", "n't", "'ll", "'re", "'ve", "'m", "'d"])
_JOINS_RIGHT = frozenset("([$£€")


class Word(NamedTuple):
    text: str  # exactly as in the source
    start: int
    end: int
    spelling: str  # with plain quotes, composed accents and natural case
    key: str  # equal for words that differ only in case, quote style or dots
    spaced: bool  # whether a space comes before it in natural writing
    field: str | None = None  # in a table, its field's name; offsets count in that field's value
    label: str = ""  # on a value's first word, the field's name as the model reads it

    @property
    def is_punctuation(self) -> bool:
        return is_punctuation(self.key)


@lru_cache(maxsize=1 << 14)
def spelling_of(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    return _TOKENISED.get(plain, plain)


@lru_cache(maxsize=1 << 14)
def key_of(text: str) -> str:
    key = spelling_of(text).casefold()
    return key.replace(".", "") if key[:1].isalpha() and key[1:2] == "." else key


@lru_cache(maxsize=1 << 14)
def is_punctuation(key: str) -> bool:
    return key == "'s" or not any(letter.isalnum() or letter == "#" for letter in key)


def has_words(text: str, start: int, end: int) -> bool:
    return any(not is_punctuation(key_of(match[0])) for match in _WORD.finditer(text, start, end))


def read_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """The words of `text[start:end]`. Tags and control codes are passed over."""
    words: list[Word] = []
    open_quotes: set[str] = set()
    joins_next = False
    for match in _WORD.finditer(text, start, end):
        raw, (begin, stop) = match[0], match.span()
        spelling = spelling_of(raw)
        if not spelling:
            continue
        gap = not words or begin > words[-1].end
        # Tokenised text has a space on both sides of every mark; natural text never needs it.
        stands_alone = text[stop : stop + 1].strip() == ""
        joins_left = spelling in _JOINS_LEFT and stands_alone
        joins_right = spelling in _JOINS_RIGHT
        if spelling in ('"', "'") and gap:
            possessive = raw == "'" and stands_alone and bool(words) and words[-1].key[-1] == "s"
            joins_left = stands_alone and (spelling in open_quotes or possessive)
            joins_right = not joins_left
            if joins_right:
                open_quotes.add(spelling)
        if spelling in open_quotes and not joins_right:
            open_quotes.remove(spelling)
        spaced = not words or (gap and not joins_left and not joins_next)
        words.append(Word(raw, begin, stop, spelling, key_of(raw), spaced))
        joins_next = joins_right and (spaced or spelling == "$")
    return words


def join(words: Iterable[Word]) -> str:
    return "".join(" " * word.spaced + word.spelling for word in words).strip()


def join_labelled(words: Iterable[Word]) -> str:
    """With a table's field names, as the model reads it."""
    return join(w._replace(spelling=f"{w.label}: {w.spelling}") if w.label else w for w in words)


def capitalise(text: str) -> str:
    """Raise the first letter, unless the word has a case of its own, as iPhone has."""
    first = text.split(" ", 1)[0].split("-", 1)[0]
    return text[:1].upper() + text[1:] if first.islower() and first[0] not in "αβγμπ" else text
