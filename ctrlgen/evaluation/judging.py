"""Whether a text obeys its controls, judged apart from the rules that the search follows."""

import random
import re
from functools import lru_cache

import lemminflect

from ctrlgen.sources.language import sentence_splitter

_NUMERALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()
_ORDINALS = "- first second third fourth fifth sixth seventh eighth ninth tenth".split()


@lru_cache(maxsize=1 << 16)
def lemmas(word: str) -> frozenset[str]:
    word = word.lower()
    known = lemminflect.getAllLemmas(word).values()
    return frozenset([word]).union(*known or [[word.removesuffix("s")]])


def tokens(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def says(text: str, word: str) -> bool:
    return any(lemmas(word) & lemmas(token) for token in tokens(text))


def content_words(text: str, language: str = "en") -> list[str]:
    """Whole words only: spaCy also cuts `euro` out of `euro7.1`."""
    whole, split = set(tokens(text)), sentence_splitter(language).tokenizer(text)
    found = [token.text for token in split if token.is_alpha and not token.is_stop]
    return list(dict.fromkeys(word for word in found if word in whole and len(word) > 1))


def numbers(text: str) -> set[str]:
    spelt = [word.lower() for word in tokens(text)]
    found = {str(names.index(w)) for names in (_NUMERALS, _ORDINALS) for w in spelt if w in names}
    digits = re.findall(r"\d+(?:[.,]\d+)*", text)
    return found | {re.sub(r"^0+(?=\d)|,", "", number) for number in digits}


def random_controls(
    source: str, plain: str, chance: random.Random, language: str = "en"
) -> dict[str, list[str]] | None:
    """Keep two content words that the plain text left out, and drop one that it used."""
    words = content_words(source, language)
    used = [word for word in words if says(plain, word)]
    unused = [word for word in words if word not in used]
    if not used or len(unused) < 2:
        return None
    return {"keep": chance.sample(unused, 2), "drop": [chance.choice(used)]}
