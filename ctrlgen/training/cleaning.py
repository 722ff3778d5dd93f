"""Turns a corpus's pairs into what users type and want to read, and rejects the rest."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from ctrlgen.sources.casing import Casing, is_title_case, opens_sentence
from ctrlgen.sources.english import kinship, lemma
from ctrlgen.sources.language import FUNCTION_WORDS, is_content
from ctrlgen.sources.quantities import find_quantities
from ctrlgen.sources.words import Word, capitalise, key_of, read_words

MAX_SOURCE_WORDS = 80
MAX_TEXT_WORDS = 26
_MASKS_LEFT = 0.1  # some pairs keep their `#`, so that the model can copy that too
_SPEECH = frozenset(["say", "says", "said", "finds", "shows", "warns", "reported", "reports"])
_LEFTOVERS = re.compile(r"<unk>|\bUNK\b|[()_;|]|-lrb-|\.\.\.|--")


def natural_source(source: str, casing: Casing) -> list[Word]:
    return casing.restore(read_words(source))


def natural_text(text: str, source: Sequence[Word], casing: Casing) -> list[Word]:
    """The text in sentence case and without a full stop. Empty if it holds a corpus's debris."""
    if _LEFTOVERS.search(text):
        return []
    words = read_words(text.replace(" s ", "'s "))
    while words and words[-1].key in (".", ",", ":", "-"):
        words.pop()
    if not words or words[-1].key in FUNCTION_WORDS:
        return []
    if text.islower() or is_title_case(words):
        given = {
            word.key: word.spelling
            for index, word in enumerate(source)
            if not opens_sentence(source, index) or casing.is_name(source, index)
        }
        words = casing.recase(words, given)
    if text.islower():
        return [] if _lost_its_comma(words, source) else _separate_names(words, source)
    return [words[0]._replace(spelling=capitalise(words[0].spelling)), *words[1:]]


def fill_digits(source: list[Word], text: list[Word]) -> tuple[list[Word], list[Word]]:
    """Put digits where a corpus has `#`, the same ones in source and text."""
    chance = random.Random(" ".join(word.key for word in source))
    if chance.random() < _MASKS_LEFT:
        return source, text
    filled = [_respell(word, _digits(word.spelling, chance)) for word in source]

    unused = dict(enumerate(source))

    def counterpart(index: int) -> Word:
        twins = [at for at, word in unused.items() if word.key == text[index].key]
        if "#" not in text[index].key or not twins:
            return text[index]
        best = max(twins, key=lambda at: len(_around(source, at) & _around(text, index)))
        del unused[best]
        return _respell(text[index], filled[best].spelling)

    return filled, [counterpart(index) for index in range(len(text))]


def is_supported(source: Sequence[Word], text: Sequence[Word], most_new: float) -> bool:
    """Whether the source holds the text's names and numbers, and enough of its other content."""
    if len(source) > MAX_SOURCE_WORDS or not 3 <= len(text) <= MAX_TEXT_WORDS:
        return False
    held = find_quantities([word.key for word in source])
    stated = find_quantities([word.key for word in text])
    if not all(any(known.supports(quantity) for known in held) for quantity in stated):
        return False
    content = [word for word in text if is_content(word.spelling)]
    new = [word for word in content if not any(kinship(word.key, s.key) for s in source)]
    for word in new:
        # Short capitals stand for words of the source: EU, PM, U.S.
        abbreviates = word.spelling.isupper() and len(word.key) <= 3
        is_name = not word.spelling.islower() and word is not text[0] and word.key.isalpha()
        if "#" in word.key or (is_name and not abbreviates and not _shares_start(word, source)):
            return False
    return bool(content) and len(new) <= most_new * len(content)


def repeats_itself(source: Sequence[Word], text: Sequence[Word]) -> bool:
    def count(words: Sequence[Word]) -> Counter[str]:
        return Counter(lemma(word.key) for word in words if is_content(word.spelling))

    held = count(source)
    return any(times > max(1, held[lemma]) for lemma, times in count(text).items())


def _lost_its_comma(text: Sequence[Word], source: Sequence[Word]) -> bool:
    """Gigaword's headlines have no commas or colons, so one that ends on its speaker runs on."""
    last_clause = " ".join(word.key for word in source).rpartition(" , ")[2].split()
    names_speaker = text[-1].key in last_clause and not _SPEECH.isdisjoint(last_clause)
    return text[-1].key in _SPEECH or (names_speaker and len(last_clause) <= 8)


def _separate_names(text: list[Word], source: Sequence[Word]) -> list[Word]:
    """Put the comma back into "China Japan to hold talks"."""
    if len(text) < 2 or not (text[0].spelling[0].isupper() and text[1].spelling[0].isupper()):
        return text
    first, second = (
        next((at for at, word in enumerate(source) if kinship(word.key, name.key)), -1)
        for name in text[:2]
    )
    between = {word.key for word in source[first + 1 : second]}
    if 0 <= first < second and between & {"and", "with"} and text[1].spaced:
        return [text[0], *read_words("a,")[1:], *text[1:]]
    return text


def _shares_start(name: Word, source: Sequence[Word]) -> bool:
    """Spain/Spanish, France/French and Britain/British share too little for `kinship`."""
    return any(word.spelling[:2] == name.spelling[:2] for word in source)


def _around(words: Sequence[Word], index: int) -> set[str]:
    near = words[max(index - 2, 0) : index + 3]
    return {lemma(word.key) for word in near if is_content(word.spelling)}


def _digits(spelling: str, chance: random.Random) -> str:
    if spelling == "####":
        return str(chance.randint(1980, 2030))
    spelling = re.sub(r"(?<![#.,])#", lambda _: str(chance.randint(1, 9)), spelling)
    spelling = spelling.replace(",###", ",000") if chance.random() < 0.7 else spelling
    return re.sub("#", lambda _: str(chance.randint(0, 9)), spelling)


def _respell(word: Word, spelling: str) -> Word:
    return word._replace(spelling=spelling, key=key_of(spelling))
