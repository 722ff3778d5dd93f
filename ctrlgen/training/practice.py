"""A checkpoint's own headlines under random controls, for a later one to learn from.

Natural headlines seldom hold the words that a user may keep. The search forces them in, and
training on its best results teaches the model to make room for them unasked.
"""

import random
from collections.abc import Sequence
from functools import partial

from ctrlgen.generator import load
from ctrlgen.request import Request, make_request
from ctrlgen.results import Generation
from ctrlgen.sources.language import is_content
from ctrlgen.sources.words import read_words

_MOST_WORDS = 14
LONGEST_GOOD = 12  # words; a text that fills its room has often been cut short
_LEAST_SCORE = -0.75  # below this, most texts are garbled
_DROP_SHARE = 0.7


class Student:
    def __init__(self, checkpoint: str) -> None:
        self._generator = load(checkpoint)

    def practise(self, sources: Sequence[str]) -> list[str]:
        """A text for each source, or an empty one where it found none that it is sure of."""
        work = partial(self._generator.run, "generate")
        windows = self._generator.crew.share(work, list(map(_random_request, sources)))
        return [_if_good(outcome) for window in windows for outcome in window]


def _if_good(outcome: object) -> str:
    if not isinstance(outcome, Generation) or outcome.warnings:
        return ""
    return outcome.text if outcome.outputs[0].score > _LEAST_SCORE else ""


def _random_request(source: str) -> Request:
    chance = random.Random(source)
    words = [w.text for w in read_words(source) if w.key.isalpha() and is_content(w.spelling)]
    keep = chance.sample(words, min(len(words), chance.choice([1, 2, 2])))
    # A plain headline mostly takes the opening words, so dropping one of those changes it.
    early = [word for word in words[: len(words) // 2] if word not in keep]
    drop = chance.sample(early, bool(early) and chance.random() < _DROP_SHARE)
    return make_request(source, {"keep": keep, "drop": drop, "max_words": _MOST_WORDS})
