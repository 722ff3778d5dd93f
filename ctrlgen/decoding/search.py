"""Batched beam search under a guide, which rules on each piece and knows what is still owed.

The device scores every hypothesis of every row at once and hands back a few candidates for each,
once a step. The guide then judges only those that would enter a beam.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ctrlgen.decoding.beam import Beam, Hypothesis
from ctrlgen.ids import PAD
from ctrlgen.model.cache import Past
from ctrlgen.model.inputs import pad
from ctrlgen.model.memory import Memory
from ctrlgen.model.t5 import HIDDEN
from ctrlgen.model.vrs import VRS

CANDIDATES = 8  # pieces considered after each hypothesis, beside those that the guide asks for
_BLOCK = 64  # columns
_SCORED_IN_CACHE = 96  # hypotheses at a time, on a CPU


class Shortlist:
    """The pieces that any text may use."""

    def __init__(self, model: VRS, pieces: Tensor) -> None:
        self.columns = {piece: column for column, piece in enumerate(pieces.tolist())}
        width = max(_whole_blocks(len(pieces)), _BLOCK * CANDIDATES)
        self.pieces = F.pad(pieces, (0, width - len(pieces)), value=PAD).to(model.device)
        self.logits = model.t5.output_for(self.pieces)


class Choices:
    """What each row may write: the shortlist, in the first columns, and then its own pieces."""

    def __init__(self, model: VRS, shortlist: Shortlist, own_pieces: Sequence[set[int]]) -> None:
        self._shortlist = shortlist
        self._own = [sorted(pieces - shortlist.columns.keys()) for pieces in own_pieces]
        own = pad(self._own, PAD, _whole_blocks(max(map(len, self._own)))).to(model.device)
        self._pieces = torch.cat([shortlist.pieces.expand(len(own), -1), own], 1)
        # One product scores every row's own pieces, and each row then picks its columns.
        every, self._picks = own.unique(return_inverse=True)
        self._logits = model.t5.output_for(F.pad(every, (0, -len(every) % _BLOCK)))
        self._bars = torch.where(own == PAD, HIDDEN, 0)

    def column(self, row: int, piece: int) -> int:
        shared = self._shortlist.columns.get(piece)
        return (
            len(self._shortlist.pieces) + self._own[row].index(piece) if shared is None else shared
        )

    def pieces(self, rows: Tensor, columns: Tensor) -> Tensor:
        return self._pieces[rows[:, None], columns]

    def log_probabilities(self, states: Tensor, rows: Tensor) -> Tensor:
        """[N, T, D] gives [N, T, columns]. `rows` names each hypothesis's row."""
        picks = self._picks[rows, None].expand(-1, states.shape[1], -1)
        own = self._logits(states).gather(2, picks) + self._bars[rows, None]
        logits = torch.cat([self._shortlist.logits(states), own], 2)
        logits[..., len(self._shortlist.columns) : len(self._shortlist.pieces)] = HIDDEN
        return logits.log_softmax(2)


def search(
    model: VRS,
    memory: Memory,
    shortlist: Shortlist,
    own_pieces: Sequence[set[int]],
    beams: Sequence[Beam],
) -> list[list[Hypothesis]]:
    """Each row's finished hypotheses, best first. A row that found none gives an empty list."""
    choices, past = Choices(model, shortlist, own_pieces), Past(model.t5.table_rows)
    running = list(enumerate(beams))
    rows = torch.arange(len(beams), device=model.device)
    ids = torch.full_like(rows, PAD)
    while True:
        states, memory = model.decode(memory, ids[:, None], past)
        wanted = [
            [choices.column(row, piece) for piece in pieces]
            for row, beam in running
            for pieces in beam.wanted()
        ]
        pieces, log_probabilities = _candidates(choices, states, rows, wanted)

        first, going, children = 0, [], []
        for row, beam in running:
            own = slice(first, first + len(beam.alive))
            if parents := beam.advance(pieces[own], log_probabilities[own]):
                going.append((row, beam))
                family = zip(parents, beam.alive, strict=True)
                children += [(first + parent, child.ids[-1]) for parent, child in family]
            first = own.stop
        if not going:
            return [beam.results() for beam in beams]
        order, ids = pad(children).to(model.device).unbind(1)
        past.branch(order)
        running, memory, rows = going, memory.branch(order), rows[order]


def score_texts(
    model: VRS,
    memory: Memory,
    shortlist: Shortlist,
    own_pieces: Sequence[set[int]],
    texts: Sequence[Sequence[int]],
) -> list[float]:
    """The mean log-probability of a piece of each row's text, as the search would count it."""
    choices = Choices(model, shortlist, own_pieces)
    ids = pad([[PAD, *text[:-1]] for text in texts]).to(model.device)
    targets = pad([[choices.column(row, at) for at in text] for row, text in enumerate(texts)])
    rows = torch.arange(len(texts), device=model.device)
    scores = choices.log_probabilities(model.decode(memory, ids)[0], rows)
    steps = scores.gather(2, targets[..., None].to(model.device)).squeeze(2).tolist()
    return [sum(row[: len(text)]) / len(text) for row, text in zip(steps, texts, strict=True)]


def _candidates(
    choices: Choices, states: Tensor, rows: Tensor, wanted: Sequence[Sequence[int]]
) -> tuple[list[list[int]], list[list[float]]]:
    """Each hypothesis's likeliest pieces and its `wanted` columns, with their log-probabilities."""
    pieces, log_probabilities = [], []
    size = _SCORED_IN_CACHE if states.is_cpu else len(states)
    for some in (slice(first, first + size) for first in range(0, len(states), size)):
        scores = choices.log_probabilities(states[some], rows[some])[:, 0]
        considered = _best_columns(scores)
        if any(wanted[some]):
            considered = torch.cat([considered, pad(wanted[some], -1).to(states.device)], 1)
            # Padding repeats the best candidate, so that no row gains one from its neighbours.
            considered = torch.where(considered < 0, considered[:, :1], considered)
        pieces += choices.pieces(rows[some], considered).tolist()
        log_probabilities += scores.gather(1, considered).tolist()
    return pieces, log_probabilities


def _best_columns(scores: Tensor) -> Tensor:
    """As `topk` gives them, but sooner: they lie in the blocks whose maxima are the largest."""
    blocks = scores.unflatten(1, (_BLOCK, -1))
    best = blocks.amax(1).topk(CANDIDATES, 1, sorted=False).indices
    within = blocks.gather(2, best[:, None].expand(-1, _BLOCK, -1)).flatten(1)
    found = within.topk(CANDIDATES, 1).indices
    return found // CANDIDATES * blocks.shape[2] + best.gather(1, found % CANDIDATES)


def _whole_blocks(columns: int) -> int:
    return max(-(-columns // _BLOCK), 1) * _BLOCK
