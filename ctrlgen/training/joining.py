"""Sources of two sentences, made of two pairs.

The corpora hold single sentences, but a word kept from deep in an article brings its own sentence.
These pairs teach the model to write from whichever sentence holds the selection, or from both.
"""

import random
from collections.abc import Iterator, Sequence

from ctrlgen.sources.casing import Casing
from ctrlgen.sources.words import read_words
from ctrlgen.training.pairs import Pair

_LONGEST_SOURCE, _LONGEST_TEXT = 32, 10  # words in each half


def joined_pairs(pairs: Sequence[Pair], share: float, casing: Casing) -> Iterator[Pair]:
    chance = random.Random(0)
    short = [
        pair
        for pair in pairs
        if pair.typical
        and len(pair.source) <= _LONGEST_SOURCE
        and len(pair.text) <= _LONGEST_TEXT
        and pair.source[-1].key == "."
    ]
    for index in range(int(share * len(pairs)) if len(short) > 1 else 0):
        first, second = chance.sample(short, 2)
        source = first.source + second.source
        if index % 3 == 0:
            yield Pair(source, first.text)
        elif index % 3 == 1:
            yield Pair(source, second.text, typical=False)
        else:
            opening, *rest = second.text
            if not casing.is_name(second.text, 0):
                opening = opening._replace(spelling=opening.spelling.lower())
            yield Pair(source, [*first.text, read_words("a;")[1], opening, *rest], typical=False)
