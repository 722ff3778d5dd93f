"""Scores for texts and selectors, from rouge-score, sacrebleu and nltk."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations, zip_longest
from statistics import mean
from typing import Any

import numpy as np
from nltk.stem import PorterStemmer
from nltk.translate.nist_score import corpus_nist
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from ctrlgen.sources.words import join, read_words

References = Sequence[Sequence[str]]  # one or more for each text
ROUGE_KINDS = {"ROUGE-1": "rouge1", "ROUGE-2": "rouge2", "ROUGE-L": "rougeL", "ROUGE-4": "rouge4"}
_BLEU = BLEU(lowercase=True, force=True)
_SENTENCE_BLEU = BLEU(lowercase=True, effective_order=True)
_NIST_ORDER = 5
stem = lru_cache(maxsize=1 << 16)(PorterStemmer().stem)


class _AnyScript:
    """As rouge-score's own tokeniser, which would drop every letter outside a to z."""

    def tokenize(self, text: str) -> list[str]:
        words = re.findall(r"[^\W_]+", text.lower())
        return [stem(word) if len(word) > 3 else word for word in words]


_ROUGE = RougeScorer(list(ROUGE_KINDS.values()), tokenizer=_AnyScript())


def comparable(texts: Sequence[str], references: References) -> tuple[list[str], list[list[str]]]:
    """Brackets, quotes and dashes spelt alike, and digits as `#` if the references have that."""
    every = "".join(one for some in references for one in some)
    masks_digits = every.count("#") > sum(map(str.isdigit, every))

    def plain(text: str) -> str:
        natural = re.sub("--|[–—]", "-", join(read_words(text)).lower())
        return re.sub(r"\d", "#", natural) if masks_digits else natural

    return list(map(plain, texts)), [list(map(plain, some)) for some in references]


def rouge(text: str, references: Sequence[str]) -> dict[str, float]:
    """F1 with stemming against the best reference, in percent."""
    scores = _ROUGE.score_multi(references, text)
    return {name: 100 * scores[kind].fmeasure for name, kind in ROUGE_KINDS.items()}


def overlap(texts: Sequence[str], references: References) -> dict[str, float]:
    return oracle([[text] for text in texts], references)


def oracle(candidates: Sequence[Sequence[str]], references: References) -> dict[str, float]:
    """Each measure, from the candidate of each source that does best on it."""
    flat, references = comparable([text for some in candidates for text in some], references)
    texts = iter(flat)
    rows = [list(dict.fromkeys([next(texts) for _ in some])) for some in candidates]
    pairs = list(zip(rows, references, strict=True))
    scores = [[rouge(text, own) for text in row] for row, own in pairs]
    best = [_best_by_bleu(row, own) for row, own in pairs]
    found = {name: mean(max(one[name] for one in row) for row in scores) for name in ROUGE_KINDS}
    return found | {"BLEU-4": bleu_4(best, references), "NIST": nist(best, references)}


def bleu_4(texts: Sequence[str], references: References) -> float:
    # sacrebleu takes references by column, with None where a text has fewer.
    columns: list[Any] = list(zip_longest(*references))
    return _BLEU.corpus_score(texts, columns).score


def nist(texts: Sequence[str], references: References) -> float:
    def split(text: str) -> list[str]:
        return str(_BLEU.tokenizer(text.lower())).split()

    written = list(map(split, texts))
    order = min(_NIST_ORDER, max(map(len, written)))  # nltk divides by the count of n-grams
    wanted = [list(map(split, some)) for some in references]
    return float(corpus_nist(wanted, written, order)) if order else 0.0


def self_bleu_1(texts: Sequence[str]) -> float:
    """The paper's measure of how alike texts are: BLEU-1 averaged over every pair."""
    bleu = BLEU(lowercase=True, max_ngram_order=1, effective_order=True)
    return mean(bleu.sentence_score(one, [other]).score for one, other in permutations(texts, 2))


def calibration_error(probabilities: Sequence[float], outcomes: Sequence[bool]) -> float:
    """Expected calibration error over ten bins of equal width."""
    predicted = np.array(probabilities)
    bins = np.minimum(predicted * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, predicted - np.array(outcomes))).sum() / len(predicted))


def _best_by_bleu(texts: Sequence[str], references: Sequence[str]) -> str:
    if len(texts) == 1:
        return texts[0]
    return max(texts, key=lambda text: _SENTENCE_BLEU.sentence_score(text, references).score)
