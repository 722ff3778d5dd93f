"""Measures which of the search's rules the training texts obey."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import numpy as np

from ctrlgen.sources.domain import Domain, Habits
from ctrlgen.sources.english import lemma
from ctrlgen.sources.language import is_content
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.sources.rules import Rules
from ctrlgen.training.pairs import Pair

_SAMPLE = 2000


def with_habits(domain: Domain, pairs: Sequence[Pair], vocabulary: Vocabulary) -> Domain:
    added = Counter(
        key
        for pair in pairs
        for key in {word.key for word in pair.text} - {word.key for word in pair.source}
        if not domain.knows(key)
    )
    sample = random.Random(0).sample(pairs, min(len(pairs), _SAMPLE))
    loose = replace(domain, habits=Habits(adds_units=True))
    new_numbers, new_values, new_facts, new_words, repeats, lengths = [], [], [], [], [], []
    for pair in sample:
        rules = Rules(pair.source, domain)
        keys = [word.key for word in pair.text if is_content(word.spelling, domain.language)]
        new_numbers.append(not rules.quantities_hold(pair.text, finished=True))
        new_values.append(not Rules(pair.source, loose).quantities_hold(pair.text, finished=True))
        new_facts.append(any(map(rules.lacks_ground, keys)))
        # A word that only this text has is one that a new text could not have used.
        new_words.append(any(added[key] == 1 and rules.is_made_up(key) for key in keys))
        counts = Counter(map(lemma, keys))
        repeats.append(max([0, *(count - rules.uses_of(root) for root, count in counts.items())]))
        lengths.append(len(vocabulary.read_text(pair.text, pair.source).ids))
    habits = Habits(
        adds_numbers=mean(new_values) > 0.12,
        adds_units=mean(new_numbers) - mean(new_values) > 0.02,
        adds_facts=mean(new_facts) > 0.5,
        coins_words=mean(new_words) > 0.3,
        repeats=int(np.quantile(repeats, 0.95, method="higher")),
        longest=int(np.quantile(lengths, 0.995)) + 12,
    )
    return replace(domain, habits=habits, lexicon=domain.lexicon.union(added))
