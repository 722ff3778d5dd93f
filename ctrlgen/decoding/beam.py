"""One row's hypotheses: which to carry on, and when to stop."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from ctrlgen.ids import EOS

IMPOSSIBLE = -1e8  # a log-probability below this is that of a piece which the row may not write


class Draft(Protocol):
    """A text so far, as a guide sees it."""

    @property
    def progress(self) -> float:
        """How many required items it holds; one that is begun counts in part."""

    def extend(self, piece: int) -> Self | None:
        """The draft with this piece added, or None if that breaks a rule."""

    def can_end(self) -> bool: ...

    def wanted(self) -> Sequence[int]:
        """Pieces that begin or carry on an item that is still owed."""


class Hypothesis(NamedTuple):
    ids: tuple[int, ...]
    log_probability: float
    rank: float  # the same, or its random perturbation when sampling
    draft: Draft

    @property
    def score(self) -> float:
        return self.log_probability / len(self.ids)


@dataclass(frozen=True)
class Strategy:
    width: int
    longest: int  # pieces
    # Nats credited for each item met, so that a hypothesis that has paid for one can compete
    # with those that still owe it (Lu et al. 2021).
    credit: float = 2.0
    # A text ends only where the model itself might end it, so a limit never cuts one short.
    least_end_probability: float = 0.05
    length_exponent: float = 1.0
    # Pieces past this earn nothing, or copying the source, which is cheap, would pay for any item.
    ample: int = 1000
    # A hypothesis is given up only if this many more pieces, at no cost, would not make it best.
    lookahead: int = 4
    # Further places, for the likeliest hypotheses however little they hold: a clause that leads
    # up to an item reads better than the item said at once.
    patient: int = 0
    # A hypothesis this many nats behind the leader seldom wins, and is not worth its arithmetic.
    margin: float = math.inf
    temperature: float | None = None  # sample without replacement (Kool et al. 2019)
    seed: str = ""


class Beam:
    def __init__(self, draft: Draft, strategy: Strategy) -> None:
        self.strategy = strategy
        self.alive = [Hypothesis((), 0.0, 0.0, draft)]
        self.finished: list[Hypothesis] = []
        self._chance = random.Random(strategy.seed) if strategy.temperature else None
        self._least_end = math.log(strategy.least_end_probability)

    def wanted(self) -> list[Sequence[int]]:
        self._wanted = [hypothesis.draft.wanted() for hypothesis in self.alive]
        return self._wanted

    def advance(self, pieces: list[list[int]], log_probabilities: list[list[float]]) -> list[int]:
        """Take one step. Gives each new hypothesis's parent; none when the row is done."""
        strategy = self.strategy
        room = strategy.width - (len(self.finished) if self._chance else 0)
        chosen: list[tuple[int, Hypothesis]] = []
        candidates = self._candidates(pieces, log_probabilities)
        # Those that still owe an item must not crowd out the end of one that has paid for all.
        is_uneven = any(self._wanted) and not all(self._wanted) and not self._chance
        floor = IMPOSSIBLE
        for priority, parent, piece, step, rank in candidates:
            is_full = len(chosen) >= room or priority < floor
            if rank < IMPOSSIBLE or (is_full and not is_uneven):
                break
            if is_full and piece != EOS:
                continue
            if child := self._child(parent, piece, step, rank):
                floor = max(floor, priority - strategy.margin)
                if piece == EOS:
                    self.finished.append(child)
                    room -= bool(self._chance)
                else:
                    chosen.append((parent, child))
        if chosen and room > 1 and not self._chance and any(self._wanted):
            self._keep_the_furthest(chosen, candidates)
            self._keep_the_patient(chosen, candidates)
        chosen = self._hopeful(chosen)
        self.alive = [child for _, child in chosen]
        return [parent for parent, _ in chosen]

    def results(self) -> list[Hypothesis]:
        return sorted(self.finished, key=self._merit, reverse=True)

    def _candidates(
        self, pieces: list[list[int]], log_probabilities: list[list[float]]
    ) -> list[tuple[float, int, int, float, float]]:
        credit, found = self.strategy.credit, []
        for parent, (hypothesis, wanted) in enumerate(zip(self.alive, self._wanted, strict=True)):
            steps = dict(zip(pieces[parent], log_probabilities[parent], strict=True))
            if self._chance:
                ranks = self._perturb(hypothesis, steps, self._chance)
            else:
                ranks = [hypothesis.rank + step for step in steps.values()]
            earned = credit * hypothesis.draft.progress
            for (piece, step), rank in zip(steps.items(), ranks, strict=True):
                found.append(
                    (rank + earned + credit * (piece in wanted), parent, piece, step, rank)
                )
        return sorted(found, reverse=True)

    def _child(self, parent: int, piece: int, step: float, rank: float) -> Hypothesis | None:
        ids, log_probability, _, before = self.alive[parent]
        if piece == EOS:
            draft = before if step >= self._least_end and before.can_end() else None
        else:
            draft = before.extend(piece)
        return Hypothesis((*ids, piece), log_probability + step, rank, draft) if draft else None

    def _keep_the_furthest(
        self,
        chosen: list[tuple[int, Hypothesis]],
        candidates: list[tuple[float, int, int, float, float]],
    ) -> None:
        """Hold one place for a hypothesis that gets further with its items
        (Post and Vilar 2018)."""
        furthest = max(child.draft.progress for _, child in chosen)
        could_lead = [
            int(hypothesis.draft.progress) + bool(wanted) > furthest
            for hypothesis, wanted in zip(self.alive, self._wanted, strict=True)
        ]
        for _, parent, piece, step, rank in candidates:
            wanted = self._wanted[parent]
            if could_lead[parent] and piece != EOS and (piece in wanted or not wanted):
                child = self._child(parent, piece, step, rank)
                if child and child.draft.progress > furthest:
                    chosen[self.strategy.width - 1 :] = [(parent, child)]
                    return

    def _keep_the_patient(
        self,
        chosen: list[tuple[int, Hypothesis]],
        candidates: list[tuple[float, int, int, float, float]],
    ) -> None:
        room = len(chosen) + self.strategy.patient
        taken = {(parent, child.ids[-1]) for parent, child in chosen}
        floor = max(child.rank for _, child in chosen) - self.strategy.margin
        for _, parent, piece, step, rank in sorted(candidates, key=lambda one: -one[-1]):
            if len(chosen) >= room or rank < max(floor, IMPOSSIBLE):
                return
            is_new = piece != EOS and (parent, piece) not in taken
            if is_new and (child := self._child(parent, piece, step, rank)):
                chosen.append((parent, child))
                floor = max(floor, rank - self.strategy.margin)

    def _perturb(
        self, parent: Hypothesis, steps: dict[int, float], chance: random.Random
    ) -> list[float]:
        """Gumbel noise for each child, shifted so that the largest equals the parent's."""
        temperature = self.strategy.temperature or 1.0
        noisy = [
            (parent.log_probability + step) / temperature - math.log(chance.expovariate(1) + 1e-300)
            for step in steps.values()
        ]
        largest = max(noisy)
        return [
            -_log_add(-parent.rank, -value + math.log(max(-math.expm1(value - largest), 1e-300)))
            if value < largest
            else parent.rank
            for value in noisy
        ]

    def _merit(self, hypothesis: Hypothesis, more: int = 0) -> float:
        length = min(len(hypothesis.ids) + more, self.strategy.ample)
        return hypothesis.log_probability / length**self.strategy.length_exponent

    def _hopeful(self, chosen: list[tuple[int, Hypothesis]]) -> list[tuple[int, Hypothesis]]:
        strategy = self.strategy
        if not chosen or len(chosen[0][1].ids) >= strategy.longest:
            return []
        if not self.finished or self._chance:
            return chosen
        best = max(map(self._merit, self.finished)) if strategy.width > 1 else math.inf
        return [one for one in chosen if self._merit(one[1], strategy.lookahead) > best]


def _log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))
