"""Whether a source entails a text, as a model that took no part in training judges it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

JUDGE = "facebook/bart-large-mnli"


@cache
def _judge() -> Any:
    from transformers import pipeline

    return pipeline("text-classification", JUDGE)


def entailed(pairs: Sequence[tuple[str, str]]) -> list[bool]:
    order = sorted(range(len(pairs)), key=lambda row: len(pairs[row][0]))
    questions = [{"text": pairs[row][0], "text_pair": pairs[row][1]} for row in order]
    answers = dict(zip(order, _judge()(questions, batch_size=8, truncation=True), strict=True))
    return [answers[row]["label"] == "entailment" for row in range(len(pairs))]
