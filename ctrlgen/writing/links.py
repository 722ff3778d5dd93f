"""Posterior inference: which source word each word of a text says."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional as F

from ctrlgen.model.selector import WordStates
from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.words import Word
from ctrlgen.tensors import kinship_of, shared_context
from ctrlgen.writing.engine import Engine

LINKED = 0.5
_CONTEXT_WEIGHT = 4.0  # logits for a matching neighbour
_REACH = 10  # words


@dataclass(frozen=True)
class Links:
    probabilities: list[float]  # for each source word, that the text says it
    says: list[int | None]  # for each text word, its source word


def find_links(
    engine: Engine, pairs: Sequence[tuple[Sequence[Passage], Sequence[Passage]]]
) -> list[Links]:
    """Each pair is a source's sentences and a text's. Words are counted across sentences."""
    states = iter(engine.word_states([p for source, text in pairs for p in [*source, *text]]))
    found = []
    for source, text in pairs:
        words = [word for sentence in source for word in sentence.words]
        content = torch.tensor([flag for sentence in source for flag in sentence.content])
        source_states = WordStates.joined([next(states) for _ in source])
        best, says = torch.zeros(len(words)), []
        for sentence in text:
            links = _probabilities(engine, words, source_states, sentence.words, next(states))
            links *= content[:, None] * torch.tensor(sentence.content)
            best = torch.maximum(best, links.amax(1))
            strengths, rows = links.max(0)
            says += [
                r if s > LINKED else None for s, r in zip(strengths, rows.tolist(), strict=True)
            ]
        found.append(Links(best.tolist(), says))
    return found


def _probabilities(
    engine: Engine,
    source: Sequence[Word],
    source_states: WordStates,
    text: Sequence[Word],
    text_states: WordStates,
) -> torch.Tensor:
    kinship = kinship_of(source, text)
    on_device = torch.from_numpy(kinship)[None].to(engine.model.device)
    logits = engine.model.posterior(source_states, text_states, on_device)[0].cpu()
    # A repeated word's occurrences share its probability. The one that is meant takes it all.
    is_twin = torch.from_numpy(kinship == 1)
    pooled = (logits.sigmoid() * is_twin).sum(0).clamp(max=1)
    merit = logits + _CONTEXT_WEIGHT * torch.from_numpy(shared_context(kinship))
    around = F.max_pool1d(is_twin.T.float(), 2 * _REACH + 1, 1, _REACH)
    merit += around.sum(0)[:, None]  # how many of the text's words stand near it
    meant = merit.masked_fill(~is_twin, -torch.inf).argmax(0)
    is_meant = torch.arange(len(source))[:, None] == meant
    return torch.where(is_twin, is_meant * pooled, logits.sigmoid())
