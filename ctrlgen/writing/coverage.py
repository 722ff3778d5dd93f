"""The selector's opinion of a finished text, which ranks a beam better than the decoder alone."""

from collections.abc import Sequence

from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.words import read_words
from ctrlgen.tensors import kinship_of

_WORDS_PER_SELECTED = 2.3  # a text's words for each content word of the source that it says


def expected_overlap(text: str, source: Passage, prior: Sequence[float]) -> float:
    """About the F1 of its words against the text that a person would write."""
    words = [word for word in read_words(text) if not word.is_punctuation]
    said = kinship_of(source.words, words).sum(1)
    covered: dict[str, float] = {}
    expected = 0.0
    for word, probability, is_content, is_said in zip(
        source.words, prior, source.content, said, strict=True
    ):
        expected += probability * is_content
        if is_said:
            covered[word.key] = max(probability, covered.get(word.key, 0))
    return 2 * sum(covered.values()) / (len(words) + _WORDS_PER_SELECTED * expected)
