"""What spaCy's blank pipeline knows of a language: its function words and its sentences."""

from collections.abc import Sequence
from functools import cache, lru_cache

import spacy
from spacy.language import Language

from ctrlgen.sources.quantities import NUMBER_WORDS
from ctrlgen.sources.words import is_punctuation

_MOST_REMEMBERED = 50_000  # words; a pipeline keeps each one that it meets
# Not French, which takes spaCy seconds to load.
_NEIGHBOURS = ("de", "nl", "sv", "da", "es", "it", "pt")
_ENOUGH_FUNCTION_WORDS = 0.25  # as a share of the words
NEGATORS = frozenset(
    "not n't no non never without cannot nicht kein keine keinen pas sans sin não niet geen".split()
)
# spaCy's English stop list holds hedges, directions and plain verbs that change a headline.
_MEANINGFUL = """
    not n't no never nobody none nothing neither nor cannot without may might could
    up down out off back above below under against before more less least most again
    call get give go keep made make move name part put say see show take used using become became
    becomes top bottom front side full empty serious former last next mine amount us
"""


@cache
def function_words(language: str) -> frozenset[str]:
    stop_words = frozenset(spacy.util.get_lang_class(language).Defaults.stop_words)
    return stop_words - {*_MEANINGFUL.split(), *NUMBER_WORDS, *NEGATORS}


FUNCTION_WORDS = function_words("en")


def foreign_function_words(keys: Sequence[str], language: str) -> frozenset[str]:
    """Those of another language, if they fit far better. German's `die` and `hat` are English
    words too, so a dictionary does not tell.
    """
    own = sum(key in function_words(language) for key in keys)
    if own >= _ENOUGH_FUNCTION_WORDS * len(keys):  # which spares loading the others
        return frozenset()
    short = {key for key in keys if len(key) <= 3}  # Spanish has `mayor`, and Italian `fine`
    best = max((function_words(other) & short for other in _NEIGHBOURS), key=len)
    return best if len(best) >= own + 3 else frozenset()


@lru_cache(maxsize=1 << 14)
def is_content(spelling: str, language: str = "en") -> bool:
    key = spelling.casefold()
    is_acronym = len(spelling) > 1 and spelling.isupper()
    return not is_punctuation(key) and (is_acronym or key not in function_words(language))


def sentence_splitter(language: str) -> Language:
    if len(_blank_pipeline(language).vocab) > _MOST_REMEMBERED:
        _blank_pipeline.cache_clear()
    return _blank_pipeline(language)


@cache
def _blank_pipeline(language: str) -> Language:
    pipeline = spacy.blank(language)
    pipeline.add_pipe("sentencizer")
    return pipeline
