"""Posterior inference: which source word each word of a text says."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress

import torch
from torch.nn import functional as F

from ctrlgen.model.selector import WordStates
from ctrlgen.sources.english import roots
from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.words import Word
from ctrlgen.tensors import kinship_of, shared_context
from ctrlgen.writing.engine import Engine

LINKED = 0.5
_CONTEXT_WEIGHT = 4.0  # logits for a matching neighbour
_REACH = 10  # words
_FEW_SENTENCES = 4  # so short a source is compared whole
_CLOSEST_SENTENCES = 2


@dataclass(frozen=True)
class Links:
    probabilities: list[float]  # for each source word, that the text says it
    says: list[int | None]  # for each text word, its source word


def find_links(
    engine: Engine, pairs: Sequence[tuple[Sequence[Passage], Sequence[Passage]]]
) -> list[Links]:
    """Each pair is a source's sentences and a text's. Words are counted across sentences."""
    nearest = [_nearest(source, text) for source, text in pairs]
    # Only the sentences that are compared go through the model.
    passages = [
        passage
        for (source, text), chosen in zip(pairs, nearest, strict=True)
        for passage in [*(source[at] for at in sorted(set().union(*chosen))), *text]
    ]
    states = dict(zip(passages, engine.word_states(passages), strict=True))
    return [_links(engine, *pair, own, states) for pair, own in zip(pairs, nearest, strict=True)]


def _links(
    engine: Engine,
    source: Sequence[Passage],
    text: Sequence[Passage],
    nearest: Sequence[Sequence[int]],
    states: Mapping[Passage, WordStates],
) -> Links:
    starts = list(accumulate((len(sentence.words) for sentence in source), initial=0))
    best, says = torch.zeros(starts[-1]), []
    for sentence, chosen in zip(text, nearest, strict=True):
        places = [place for at in chosen for place in range(starts[at], starts[at + 1])]
        words = [word for at in chosen for word in source[at].words]
        content = torch.tensor([flag for at in chosen for flag in source[at].content])
        joined = WordStates.joined([states[source[at]] for at in chosen])
        links = _probabilities(engine, words, joined, sentence.words, states[sentence])
        links *= content[:, None] * torch.tensor(sentence.content)
        best[places] = torch.maximum(best[places], links.amax(1))
        strengths, rows = (side.tolist() for side in links.max(0))
        says += [places[r] if s > LINKED else None for s, r in zip(strengths, rows, strict=True)]
    return Links(best.tolist(), says)


def _nearest(source: Sequence[Passage], text: Sequence[Passage]) -> list[Sequence[int]]:
    """The source sentences to compare each text sentence with: those that share most of its words,
    and for each word the closest one that holds it. All against all would take quadratic time.
    """
    if len(source) <= _FEW_SENTENCES:
        return [range(len(source))] * len(text)
    holders = defaultdict(set)
    for at, sentence in enumerate(source):
        for word in compress(sentence.words, sentence.content):
            for root in roots(word.key):
                holders[root].add(at)
    nearest: list[Sequence[int]] = []
    for sentence in text:
        keys = {word.key for word in compress(sentence.words, sentence.content)}
        shared = Counter(
            at for key in keys for at in set().union(*map(holders.__getitem__, roots(key)))
        )
        order = sorted(shared, key=lambda at: (-shared[at], at))
        rank = {at: place for place, at in enumerate(order)}
        own = (holders[root] for key in keys for root in roots(key))
        chosen = {min(some, key=rank.__getitem__) for some in own if some}
        nearest.append(sorted(chosen.union(order[:_CLOSEST_SENTENCES]) or {0}))
    return nearest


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
