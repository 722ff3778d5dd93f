"""What a checkpoint writes from the selections that the paper's tables name."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any, NamedTuple

import torch

from ctrlgen.decoding.beam import Strategy
from ctrlgen.request import Request
from ctrlgen.sources.article import Article
from ctrlgen.sources.rules import Rules
from ctrlgen.writing.attempts import first_strategy, write_surely
from ctrlgen.writing.brief import Brief, make_brief
from ctrlgen.writing.engine import Engine
from ctrlgen.writing.generate import with_selections
from ctrlgen.writing.links import LINKED, find_links

TEXTS_FROM_ONE_MASK = 10


class Case(NamedTuple):
    request: Request
    references: list[str]


class Trial(NamedTuple):
    text: str  # empty if none was found
    selected: float  # as a share of the words and marks that were read


class Sampled(NamedTuple):
    texts: list[str]  # one for each mask drawn
    masks: int  # how many differ
    entropy: float  # nats a word
    from_one_mask: list[str]


class NoRules(Rules):
    def fault_at(self, *_: Any, **__: Any) -> None:
        return None

    def quantities_hold(self, *_: Any, **__: Any) -> bool:
        return True

    def digits_can_grow(self, digits: str) -> bool:
        return True

    def is_complete(self, *_: Any) -> bool:
        return True


@dataclass(frozen=True)
class Trials:
    """Unless `enforced`, the search is the paper's: no rule, pruning or ranking by the selector."""

    engine: Engine
    enforced: bool
    samples: int

    @torch.inference_mode()
    def written(self, selection: str, cases: Sequence[Case]) -> list[Trial]:
        briefs = self._briefs(cases)
        if selection == "prior" and self.enforced:
            best = [
                replace(b, request=b.request.model_copy(update={"select": "best"})) for b in briefs
            ]
            briefs = with_selections(self.engine, best)
        elif selection != "open":
            chances = (
                self._gamma(briefs) if selection == "prior" else self._posterior(briefs, cases)
            )
            briefs = [
                self._deciding(brief, [at for at, chance in enumerate(row) if chance > LINKED])
                for brief, row in zip(briefs, chances, strict=True)
            ]
        shares = [1 - len(brief.unselected) / len(brief.passage.words) for brief in briefs]
        return list(map(Trial, self._texts(briefs), shares))

    @torch.inference_mode()
    def sampled(self, cases: Sequence[Case]) -> list[Sampled]:
        """Section 5.2: greedy texts from masks drawn from the prior, and samples from one mask."""
        found = []
        greedy = [
            case._replace(request=case.request.model_copy(update={"beam": 1})) for case in cases
        ]
        briefs = self._briefs(greedy)
        for brief, gamma in zip(briefs, self._gamma(briefs), strict=True):
            chance = brief.chance("evaluation")
            masks = [
                frozenset(at for at, odds in enumerate(gamma) if chance.random() < odds)
                for _ in range(self.samples)
            ]
            decided = {mask: self._deciding(brief, mask) for mask in masks}
            texts = dict(zip(decided, self._texts(list(decided.values())), strict=True))
            fixed, usual = decided[masks[0]], self._strategy(brief)
            jobs = [
                (fixed, replace(usual, temperature=1.0, margin=math.inf, seed=str(chance.random())))
                for _ in range(TEXTS_FROM_ONE_MASK)
            ]
            drawn = [some[0].text for some in self.engine.write(jobs) if some]
            entropy = mean(_entropy(odds) for odds in gamma)
            found.append(Sampled([texts[mask] for mask in masks], len(texts), entropy, drawn))
        return found

    def _briefs(self, cases: Sequence[Case]) -> list[Brief]:
        engine = self.engine
        briefs = [make_brief(case.request, engine.vocabulary, engine.domain) for case in cases]
        if self.enforced:
            return briefs
        return [
            replace(brief, rules=NoRules(brief.passage.words, engine.domain)) for brief in briefs
        ]

    def _deciding(self, brief: Brief, chosen: Collection[int]) -> Brief:
        if self.enforced:
            return brief.deciding(chosen)
        rest = frozenset(range(len(brief.passage.words))).difference(chosen)
        # Bottom-up's decoder never saw a selection: the mask only hides words from it.
        told = () if self.engine.config.objective == "bottom_up" else chosen
        return replace(brief, selected=frozenset(told), unselected=rest)

    def _gamma(self, briefs: Sequence[Brief]) -> list[list[float]]:
        """The prior as it was trained, without the calibration that `select` shows."""
        states = self.engine.word_states([brief.passage for brief in briefs])
        return [
            (
                self.engine.model.prior(own)[0].sigmoid().cpu() * torch.tensor(b.passage.content)
            ).tolist()
            for b, own in zip(briefs, states, strict=True)
        ]

    def _posterior(self, briefs: Sequence[Brief], cases: Sequence[Case]) -> list[list[float]]:
        engine = self.engine
        texts = [Article(case.references[0], engine.domain).all_sentences() for case in cases]
        pairs = [
            ([brief.passage], list(map(engine.vocabulary.read_text, text)))
            for brief, text in zip(briefs, texts, strict=True)
        ]
        return [links.probabilities for links in find_links(engine, pairs)]

    def _strategy(self, brief: Brief) -> Strategy:
        usual = first_strategy(self.engine, brief)
        if self.enforced:
            return usual
        return Strategy(usual.width, usual.longest, least_end_probability=1e-30)

    def _texts(self, briefs: Sequence[Brief]) -> list[str]:
        if self.enforced:
            return [found[0].text if found else "" for found in write_surely(self.engine, briefs)]
        written = self.engine.write([(brief, self._strategy(brief)) for brief in briefs])
        return [max(found, key=lambda one: one.score).text if found else "" for found in written]


def _entropy(odds: float) -> float:
    return -sum(side * math.log(side) for side in (odds, 1 - odds) if side > 0)
