"""What ctrlgen knows of English words: their lemmas, inflections and kin."""

from functools import lru_cache
from itertools import takewhile

import lemminflect
from spacy.lang.en.stop_words import STOP_WORDS

from ctrlgen.sources.quantities import CARDINALS

_STEM_LETTERS = 4


_lemmas_by_class = lru_cache(maxsize=1 << 12)(lemminflect.getAllLemmas)
_forms_by_tag = lru_cache(maxsize=1 << 14)(lemminflect.getAllInflections)


@lru_cache(maxsize=1 << 14)
def in_dictionary(key: str) -> bool:
    return key in STOP_WORDS or bool(_lemmas_by_class(key))


@lru_cache(maxsize=1 << 14)
def lemmas(key: str) -> frozenset[str]:
    """Every lemma that the word may have: `striking` is an adjective or a form of `strike`."""
    found = {lemma for group in _lemmas_by_class(key).values() for lemma in group}
    if not found and key.isalpha() and len(key) > _STEM_LETTERS and key[-1] == "s" != key[-2]:
        found = {key[:-1]}
    return frozenset(found | {key})


@lru_cache(maxsize=1 << 14)
def lemma(key: str) -> str:
    """One lemma to count the word under."""
    return min(lemmas(key), key=lambda form: (len(form), form == key, form))


@lru_cache(maxsize=1 << 14)
def inflections(key: str, degrees: bool = True) -> frozenset[str]:
    """The word in every inflection. Without `degrees`, `largest` stays as it is."""
    forms = set() if in_dictionary(key) else set(lemmas(key))
    if not in_dictionary(key) and key.isalpha() and len(key) >= _STEM_LETTERS:
        forms.update(*lemminflect.getAllInflectionsOOV(min(forms, key=len), "NOUN").values())
    for part_of_speech, group in _lemmas_by_class(key).items():
        for lemma in group if degrees or part_of_speech in ("NOUN", "VERB") else ():
            wanted = None if degrees else part_of_speech
            forms.update([lemma], *_forms_by_tag(lemma, wanted).values())
    return frozenset(form for form in forms if form.isalpha()) | {key}


@lru_cache(maxsize=1 << 14)
def is_inflected_verb(key: str) -> bool:
    """Whether the word can be a past form or a participle, as `stole` and `building` can."""
    verbs = _lemmas_by_class(key).get("VERB", ())
    return any(verb != key for verb in verbs) and not key.endswith("s")


@lru_cache(maxsize=1 << 14)
def roots(key: str) -> frozenset[str]:
    """Two words have no kinship unless they share one of these."""
    return lemmas(key) | {key[:_STEM_LETTERS], _as_digits(key)}


@lru_cache(maxsize=1 << 14)
def kinship(first: str, second: str) -> float:
    """1 for forms of one word, less for a shared stem (closure/closes, Lankan/Lanka), else 0."""
    if lemmas(first) & lemmas(second):
        return 1.0
    if _as_digits(first) == _as_digits(second):
        return 0.9
    if first[:_STEM_LETTERS] != second[:_STEM_LETTERS] or not (first + second).isalpha():
        return 0.0
    shared = len(list(takewhile(bool, map(str.__eq__, first, second))))
    return 0.9 * shared / max(min(len(first), len(second)), (len(first) + len(second)) / 2)


def _as_digits(key: str) -> str:
    return str(CARDINALS.get(key, key)).replace(",", "")
