"""A loaded checkpoint, and the batched passes of the model that every task is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import torch

from ctrlgen.checkpoints.folder import Checkpoint
from ctrlgen.decoding.beam import Beam, Strategy
from ctrlgen.decoding.search import Shortlist, score_texts, search
from ctrlgen.model.hardware import has_fast_int8
from ctrlgen.model.inputs import NO_LIMIT, Plan, pad, pad_cues, take_rows, to_device
from ctrlgen.model.int8 import quantise
from ctrlgen.model.selector import WordStates
from ctrlgen.model.vrs import VRS, Encoding, Memory
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.tensors import content_of, pieces_of
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.coverage import expected_overlap
from ctrlgen.writing.guide import Draft, Guide

# The most source pieces and hypotheses in one batch, by kind of device.
_BATCH_PIECES = {"cpu": 2048, "cuda": 32768}
_BATCH_HYPOTHESES = {"cpu": 256, "cuda": 4096}
# How far length is normalised, and the selector's weight, when a beam's texts are ranked. With kept
# words the decoder's score counts for more, since it alone tells a clause from a word stuck on.
_RANKING = {"free": (0.5, 33.0), "kept words": (1.0, 5.0)}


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

    @classmethod
    def load(cls, name: str | Path, device: torch.device) -> "Engine":
        checkpoint = Checkpoint.open(name)
        model, vocabulary = checkpoint.build()
        if has_fast_int8(device):
            quantise(model.t5)
        return cls(checkpoint, model.to(device), vocabulary)

    def write(self, jobs: Sequence[tuple[Brief, Strategy]]) -> list[list[Written]]:
        """For each job, the texts that its search found, best first."""
        written: list[list[Written]] = [[] for _ in jobs]
        passages = [brief.passage for brief, _ in jobs]
        for rows in self._batches(passages, [strategy.width for _, strategy in jobs]):
            briefs = [jobs[row][0] for row in rows]
            guides = [Guide(brief, self.vocabulary) for brief in briefs]
            beams = [Beam(g.start(), jobs[row][1]) for g, row in zip(guides, rows, strict=True)]
            own_pieces = [guide.own_pieces for guide in guides]
            encoding = self._encode([brief.passage for brief in briefs])
            memory = self._memory(briefs, encoding)
            found = search(self.model, memory, self._shortlist, own_pieces, beams)
            for row, brief, hypotheses in zip(rows, briefs, found, strict=True):
                written[row] = [
                    Written(brief, cast(Draft, h.draft).text, h.ids, h.score) for h in hypotheses
                ]
            # From a table, the selector's favourites make for needlessly short texts.
            if self.domain.kind != "table" and any(len(texts) > 1 for texts in found):
                priors = self._priors([brief.passage for brief in briefs], encoding)
                for row, prior in zip(rows, priors, strict=True):
                    if not jobs[row][1].temperature:
                        written[row].sort(key=partial(self._merit, prior), reverse=True)
        return written

    def score(self, jobs: Sequence[tuple[Brief, Sequence[int]]]) -> list[float]:
        """The mean log-probability of each text's pieces under its brief."""
        scores = [0.0] * len(jobs)
        for rows in self._batches([brief.passage for brief, _ in jobs], [4] * len(jobs)):
            briefs, texts = [jobs[row][0] for row in rows], [jobs[row][1] for row in rows]
            own_pieces = [
                self.vocabulary.own_pieces(brief.passage).union(text)
                for brief, text in zip(briefs, texts, strict=True)
            ]
            memory = self._memory(briefs, self._encode([brief.passage for brief in briefs]))
            found = score_texts(self.model, memory, self._shortlist, own_pieces, texts)
            for row, score in zip(rows, found, strict=True):
                scores[row] = score
        return scores

    def word_states(self, passages: Sequence[Passage]) -> list[WordStates]:
        """Each passage's words, as a batch of one without padding."""
        found = {}
        for rows in self._batches(passages, [1] * len(passages)):
            states = self.model.word_states(self._encode([passages[row] for row in rows]))
            for at, row in enumerate(rows):
                found[row] = states.row(at, len(passages[row].words))
        return [found[row] for row in range(len(passages))]

    def probabilities(self, passages: Sequence[Passage]) -> list[list[float]]:
        """The calibrated prior: how likely each word is to be said."""
        found: dict[int, list[float]] = {}
        for rows in self._batches(passages, [1] * len(passages)):
            batch = [passages[row] for row in rows]
            found |= dict(zip(rows, self._priors(batch, self._encode(batch)), strict=True))
        return [found[row] for row in range(len(passages))]

    def _priors(self, passages: Sequence[Passage], encoding: Encoding) -> list[list[float]]:
        logits = self.model.prior(self.model.word_states(encoding)).cpu()
        lines = torch.tensor(self.config.calibration)
        slope, intercept = lines[content_of(passages).long()].unbind(2)
        rows = (slope * logits + intercept).sigmoid().tolist()
        return [row[: len(passage.words)] for row, passage in zip(rows, passages, strict=True)]

    def _merit(self, prior: Sequence[float], text: Written) -> float:
        damping, weight = _RANKING["kept words" if text.brief.rules.required else "free"]
        fluency = text.score * len(text.ids) ** (1 - damping * self.config.length_exponent)
        return fluency + weight * expected_overlap(text.text, text.brief.passage, prior)

    def _encode(self, passages: Sequence[Passage]) -> Encoding:
        """Encodes a passage once, however many rows share it."""
        distinct = {id(passage): passage for passage in passages}
        pieces = to_device(pieces_of(list(distinct.values())), self.model.device)
        encoding = self.model.encode(pieces)
        if len(distinct) == len(passages):
            return encoding
        order = list(distinct)
        rows = [order.index(id(passage)) for passage in passages]
        return take_rows(encoding, torch.tensor(rows, device=self.model.device))

    def _memory(self, briefs: Sequence[Brief], encoding: Encoding) -> Memory:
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

    def _batches(self, passages: Sequence[Passage], widths: Sequence[int]) -> Iterator[list[int]]:
        """Rows of one beam width and like length, as many as fit."""
        kind = "cpu" if self.model.device.type == "cpu" else "cuda"
        batch: list[int] = []
        for row in sorted(range(len(passages)), key=lambda at: (widths[at], len(passages[at].ids))):
            size = len(batch) + 1
            if batch and (
                widths[row] != widths[batch[0]]
                or size * len(passages[row].ids) > _BATCH_PIECES[kind]
                or size * widths[row] > _BATCH_HYPOTHESES[kind]
            ):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch
