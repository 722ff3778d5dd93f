"""A loaded checkpoint, and the batched passes of the model that every task is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ctrlgen.checkpoints.folder import Checkpoint
from ctrlgen.decoding.beam import Beam, Strategy
from ctrlgen.decoding.search import Shortlist, score_texts, search
from ctrlgen.model.inputs import NO_LIMIT, Plan, pad, pad_cues, take_rows, to_device
from ctrlgen.model.memory import Memory
from ctrlgen.model.selector import WordStates
from ctrlgen.model.tuning import tune
from ctrlgen.model.vrs import VRS, Encoding
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.tensors import content_of, pieces_of
from ctrlgen.writing.batching import Capacity
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.coverage import expected_overlap
from ctrlgen.writing.guide import Draft, Guide

Found = TypeVar("Found")
# How far length is normalised, and the selector's weight, when a beam's texts are ranked. With kept
# words the decoder's score counts for more, since it alone tells a clause from a word stuck on.
_RANKING = {"free": (0.5, 15.0), "kept words": (1.0, 5.0)}


@dataclass(frozen=True)
class Written:
    brief: Brief
    text: str
    ids: tuple[int, ...]
    score: float


class Engine:
    def __init__(self, checkpoint: Checkpoint, model: VRS, vocabulary: Vocabulary) -> None:
        self.config, self.domain = checkpoint.config, checkpoint.domain
        self.model, self.vocabulary = model, vocabulary
        self._shortlist = Shortlist(model, checkpoint.shortlist)
        self._capacity = Capacity.of(model.device)
        self._encoded: WeakKeyDictionary[Passage, Tensor] = WeakKeyDictionary()

    @classmethod
    def load(cls, name: str | Path, device: torch.device, tuned: bool = True) -> "Engine":
        checkpoint = Checkpoint.open(name)
        model, vocabulary = checkpoint.build()
        model.to(device)
        if tuned:
            tune(model)
        return cls(checkpoint, model, vocabulary)

    def write(self, jobs: Sequence[tuple[Brief, Strategy]]) -> list[list[Written]]:
        """For each job, the texts that its search found, best first."""
        sizes = [(strategy.width, len(brief.passage.ids)) for brief, strategy in jobs]
        written = self._capacity.in_batches(self._search, jobs, sizes)
        # From a table, the selector's favourites make for needlessly short texts.
        ranked = [
            texts
            for texts, (_, strategy) in zip(written, jobs, strict=True)
            if len(texts) > 1 and not strategy.temperature and self.domain.kind != "table"
        ]
        priors = self.probabilities([texts[0].brief.passage for texts in ranked])
        for texts, prior in zip(ranked, priors, strict=True):
            texts.sort(key=partial(self._merit, prior), reverse=True)
        return written

    def score(self, jobs: Sequence[tuple[Brief, Sequence[int]]]) -> list[float]:
        """The mean log-probability of each text's pieces under its brief."""
        sizes = [(1, len(brief.passage.ids)) for brief, _ in jobs]
        return self._capacity.in_batches(self._score, jobs, sizes)

    def word_states(self, passages: Sequence[Passage]) -> list[WordStates]:
        """Each passage's words, as a batch of one without padding."""

        def rows(group: Sequence[Passage], states: WordStates) -> list[WordStates]:
            return [states.row(at, len(passage.words)) for at, passage in enumerate(group)]

        return self._from_word_states(passages, rows)

    def probabilities(self, passages: Sequence[Passage]) -> list[list[float]]:
        """The calibrated prior: how likely each word is to be said."""
        return self._from_word_states(passages, self._priors)

    def _search(self, jobs: Sequence[tuple[Brief, Strategy]]) -> list[list[Written]]:
        briefs = [brief for brief, _ in jobs]
        guides = [Guide(brief, self.vocabulary) for brief in briefs]
        beams = [Beam(guide.start(), job[1]) for guide, job in zip(guides, jobs, strict=True)]
        own_pieces = [guide.own_pieces for guide in guides]
        found = search(self.model, self._memory(briefs), self._shortlist, own_pieces, beams)
        return [
            [Written(brief, cast(Draft, h.draft).text, h.ids, h.score) for h in hypotheses]
            for brief, hypotheses in zip(briefs, found, strict=True)
        ]

    def _score(self, jobs: Sequence[tuple[Brief, Sequence[int]]]) -> list[float]:
        """A brief's texts share its memory, and texts of like length share a pass."""
        briefs = {id(brief): brief for brief, _ in jobs}
        memory, rows = self._memory([*briefs.values()]), {key: at for at, key in enumerate(briefs)}
        own = {key: self.vocabulary.own_pieces(brief.passage) for key, brief in briefs.items()}

        def work(some: Sequence[tuple[Brief, Sequence[int]]]) -> list[float]:
            parents = torch.tensor([rows[id(brief)] for brief, _ in some], device=self.model.device)
            pieces = [own[id(brief)].union(text) for brief, text in some]
            texts = [text for _, text in some]
            return score_texts(self.model, memory.branch(parents), self._shortlist, pieces, texts)

        return self._capacity.in_batches(work, jobs, [(len(text), len(text)) for _, text in jobs])

    def _from_word_states(
        self,
        passages: Sequence[Passage],
        read: Callable[[Sequence[Passage], WordStates], list[Found]],
    ) -> list[Found]:
        def work(batch: Sequence[Passage]) -> list[Found]:
            groups = [batch[rows] for rows in self._capacity.groups([len(p.ids) for p in batch])]
            found = (read(group, self.model.word_states(self._encode(group))) for group in groups)
            return list(chain.from_iterable(found))

        return self._capacity.in_batches(work, passages, [(0, len(p.ids)) for p in passages])

    def _priors(self, passages: Sequence[Passage], states: WordStates) -> list[list[float]]:
        lines = torch.tensor(self.config.calibration)
        slope, intercept = lines[content_of(passages).long()].unbind(2)
        rows = (slope * self.model.prior(states).cpu() + intercept).sigmoid().tolist()
        return [row[: len(passage.words)] for row, passage in zip(rows, passages, strict=True)]

    def _merit(self, prior: Sequence[float], text: Written) -> float:
        damping, weight = _RANKING["kept words" if text.brief.rules.required else "free"]
        if text.brief.request.select != "best":  # that selection is itself only a guess
            prior = text.brief.settled(prior)
        fluency = text.score * len(text.ids) ** (1 - damping * self.config.length_exponent)
        return fluency + weight * expected_overlap(text.text, text.brief.passage, prior)

    def _encode(self, passages: Sequence[Passage]) -> Encoding:
        """A passage is encoded once, however many selections, attempts and scores it serves."""
        pieces = to_device(pieces_of(passages), self.model.device)
        fresh = {p: row for row, p in enumerate(passages) if p not in self._encoded}
        if fresh:
            rows = torch.tensor(list(fresh.values()), device=self.model.device)
            states = self.model.encode(take_rows(pieces, rows)).states
            for passage, own in zip(fresh, states, strict=True):
                self._encoded[passage] = own[: len(passage.ids)]
        return Encoding(
            pieces, pad_sequence([self._encoded[p] for p in passages], batch_first=True)
        )

    def _memory(self, briefs: Sequence[Brief]) -> Memory:
        lengths = [len(brief.passage.ids) for brief in briefs]
        groups = list(self._capacity.groups(lengths))
        slots = sum(len(lengths[rows]) * (max(lengths[rows]) + 1) for rows in groups)
        parts = (self._conditioned(briefs[rows]) for rows in groups)
        return Memory.joined(parts, slots, self.model.t5.table_rows)

    def _conditioned(self, briefs: Sequence[Brief]) -> Memory:
        encoding = self._encode([brief.passage for brief in briefs])
        words = range(encoding.pieces.membership.shape[1])
        cues = [
            [self.vocabulary.cues(word) if at in brief.selected else () for at, word in spellings]
            for brief in briefs
            for spellings in [enumerate(brief.passage.read_as)]
        ]
        limits = [(brief.request.max_chars, brief.request.max_words) for brief in briefs]
        plan = Plan(
            pad([[float(at in brief.selected) for at in words] for brief in briefs]),
            pad([[float(at in brief.unselected) for at in words] for brief in briefs]),
            pad_cues(cues, len(words)),
            pad([[min(limit or NO_LIMIT, NO_LIMIT) for limit in row] for row in limits]),
        )
        return self.model.condition(encoding, to_device(plan, self.model.device))
