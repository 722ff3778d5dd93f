"""Distant supervision (the paper's section 5.1): which source word each text word says."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ctrlgen.sources.english import lemma
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.tensors import shared_context

Matrix = NDArray[np.float32]
NEAR_ENOUGH = 0.35


class Aligner:
    """Links a word to its own form in the source, or else to the nearest word left over.

    Nearness is the embeddings' cosine plus how often the two are left over in one pair, since
    embeddings alone do not see that `up` says `rose`.
    """

    def __init__(
        self,
        embedding: Matrix,
        vocabulary: Vocabulary,
        corpus: Iterable[tuple[Passage, Passage, Matrix]],
    ) -> None:
        self.embedding = embedding - embedding.mean(0)
        self.vocabulary = vocabulary
        self.vectors: dict[str, Matrix] = {}
        self.in_source: Counter[str] = Counter()
        self.in_text: Counter[str] = Counter()
        self.together: Counter[tuple[str, str]] = Counter()
        for source, text, kinship in corpus:
            if source.words[0].field:
                break
            unsaid = {lemma(source.words[at].key) for at in _left_over(source, kinship)}
            new = {lemma(text.words[at].key) for at in _left_over(text, kinship.T)}
            self.in_source.update(unsaid)
            self.in_text.update(new)
            self.together.update((first, second) for first in unsaid for second in new)

    def links(self, source: Passage, text: Passage, kinship: Matrix) -> list[tuple[int, int]]:
        """(source word, text word), in the text's order."""
        scores = kinship * (1 + shared_context(kinship) / 8) * np.array(source.content)[:, None]
        unsaid = _left_over(source, kinship)
        links = []
        for at in np.flatnonzero(text.content).tolist():
            if scores[:, at].any():
                links.append((int(scores[:, at].argmax()), at))
                scores[links[-1][0]] *= 0.7
            elif unsaid:
                nearness, nearest = max((self._nearness(source, text, i, at), i) for i in unsaid)
                if nearness >= NEAR_ENOUGH:
                    links.append((nearest, at))
        return links

    def _nearness(self, source: Passage, text: Passage, source_at: int, text_at: int) -> float:
        first, second = lemma(source.words[source_at].key), lemma(text.words[text_at].key)
        together = max(self.together[first, second] - 1, 0)
        association = together / (self.in_source[first] * self.in_text[second] + 25) ** 0.5
        cosine = self._vector(source.read_as[source_at]) @ self._vector(text.read_as[text_at])
        return float(cosine) + association

    def _vector(self, spelling: str) -> Matrix:
        if spelling not in self.vectors:
            pieces = list(self.vocabulary.encode(" " + spelling))
            # Weighed by length, or any two words that end in the piece `s` would seem alike.
            weights = [len(self.vocabulary.surfaces[piece].strip()) ** 2 for piece in pieces]
            total = np.array(weights, dtype=np.float32) @ self.embedding[pieces]
            self.vectors[spelling] = total / (np.linalg.norm(total) + 1e-6)
        return self.vectors[spelling]


def _left_over(passage: Passage, kinship: Matrix) -> list[int]:
    if passage.words[0].field:  # for tables only shared words count
        return []
    return list(np.flatnonzero(np.array(passage.content) & ~kinship.any(1)).tolist())
