"""Scores for texts and selectors. ROUGE and BLEU need the `scoring` extra."""

from collections.abc import Sequence
from itertools import permutations, zip_longest
from statistics import mean
from typing import Any

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

ROUGE_KINDS = ("rouge1", "rouge2", "rougeL")


def rouge(texts: Sequence[str], references: Sequence[str]) -> list[float]:
    """Mean F1 of ROUGE-1, 2 and L with stemming, in percent."""
    scorer = RougeScorer(ROUGE_KINDS, use_stemmer=True)
    scores = [scorer.score(*pair) for pair in zip(references, texts, strict=True)]
    return [100 * mean(score[kind].fmeasure for score in scores) for kind in ROUGE_KINDS]


def self_bleu_1(texts: Sequence[str]) -> float:
    """The paper's measure of how alike texts are: BLEU-1 averaged over every pair."""
    bleu = BLEU(lowercase=True, max_ngram_order=1, effective_order=True)
    return mean(bleu.sentence_score(one, [other]).score for one, other in permutations(texts, 2))


def calibration_error(probabilities: Sequence[float], outcomes: Sequence[bool]) -> float:
    """Expected calibration error over ten bins of equal width."""
    predicted = np.array(probabilities)
    bins = np.minimum(predicted * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, predicted - np.array(outcomes))).sum() / len(predicted))


def bleu_4(texts: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Corpus BLEU, lower-cased. Each text has one reference or more."""
    # sacrebleu takes references by column, with None where a text has fewer.
    columns: list[Any] = list(zip_longest(*references))
    return BLEU(lowercase=True, force=True).corpus_score(texts, columns).score
