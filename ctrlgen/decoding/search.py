"""Batched beam search under a guide, which rules on each piece and knows what is still owed.

The device scores every hypothesis of every row at once and hands back a few candidates for each,
once a step. The guide then judges only those that would enter a beam.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from ctrlgen.decoding.beam import Beam, Hypothesis
from ctrlgen.ids import PAD
from ctrlgen.model.inputs import pad, take_rows
from ctrlgen.model.vrs import VRS, Memory

CANDIDATES = 8  # pieces considered after each hypothesis, beside those that the guide asks for
Item = TypeVar("Item")


class Shortlist:
    """The pieces that any text may use. Each row adds its own."""

    def __init__(self, model: VRS, pieces: Tensor) -> None:
        self.pieces = pieces.to(model.device)
        self.weights = model.t5.output[self.pieces].to(model.t5.compute_dtype)
        self.columns = {piece: column for column, piece in enumerate(pieces.tolist())}


@dataclass(frozen=True)
class Choices:
    """Each row's own pieces, which take the columns after the shortlist's."""

    pieces: Tensor  # [B, O]
    weights: Tensor  # [B, O, D]

    def log_probabilities(self, states: Tensor, shortlist: Shortlist) -> Tensor:
        """[B, K, D] gives [B, K, shortlist + O]."""
        own = (states @ self.weights.mT).masked_fill(self.pieces[:, None] == PAD, -torch.inf)
        return torch.cat([states @ shortlist.weights.T, own], 2).float().log_softmax(2)


def choices_for(
    model: VRS, shortlist: Shortlist, own_pieces: Sequence[set[int]]
) -> tuple[Choices, list[dict[int, int]]]:
    """The rows' choices, and for each row the column of each piece that is not on the shortlist."""
    extra = [sorted(pieces - shortlist.columns.keys()) for pieces in own_pieces]
    pieces = pad(extra, PAD).to(model.device)
    columns = [{piece: at for at, piece in enumerate(row, len(shortlist.columns))} for row in extra]
    return Choices(pieces, model.t5.output[pieces].to(model.t5.compute_dtype)), columns


def search(
    model: VRS,
    memory: Memory,
    shortlist: Shortlist,
    own_pieces: Sequence[set[int]],
    beams: Sequence[Beam],
) -> list[list[Hypothesis]]:
    """Each row's finished hypotheses, best first. A row that found none gives an empty list."""
    choices, columns = choices_for(model, shortlist, own_pieces)
    running = list(range(len(beams)))
    ids = torch.full((len(beams), 1), PAD, device=model.device)
    state, width = None, 1
    while True:
        states, state = model.decode(memory, ids, state)
        scores = choices.log_probabilities(states.view(len(running), width, -1), shortlist)
        wanted = [
            [columns[row].get(piece) or shortlist.columns[piece] for piece in pieces]
            for row in running
            for pieces in _filled(beams[row].wanted(), width, ())
        ]
        considered = scores.topk(min(CANDIDATES, scores.shape[2]), 2).indices
        if any(wanted):
            asked = pad(wanted).to(model.device).view(len(running), width, -1)
            considered = torch.cat([considered, asked], 2)
        all_pieces = torch.cat([shortlist.pieces.expand(len(running), -1), choices.pieces], 1)
        pieces = all_pieces.gather(1, considered.flatten(1)).view_as(considered).tolist()
        log_probabilities = scores.gather(2, considered).tolist()

        parents = [
            beams[row].advance(pieces[at], log_probabilities[at]) for at, row in enumerate(running)
        ]
        going = [at for at, chosen in enumerate(parents) if chosen]
        if not going:
            return [beam.results() for beam in beams]
        if len(going) < len(running):
            memory, choices = take_rows((memory, choices), torch.tensor(going, device=model.device))
        next_width = max(map(len, parents))
        order = [
            at * width + parent for at in going for parent in _filled(parents[at], next_width, 0)
        ]
        if width > 1 or next_width > 1 or len(going) < len(running):
            state = take_rows(state, torch.tensor(order, device=model.device))
        running, width = [running[at] for at in going], next_width
        last = [_filled([h.ids[-1] for h in beams[row].alive], width, PAD) for row in running]
        ids = torch.tensor(last, device=model.device).view(-1, 1)


def score_texts(
    model: VRS,
    memory: Memory,
    shortlist: Shortlist,
    own_pieces: Sequence[set[int]],
    texts: Sequence[Sequence[int]],
) -> list[float]:
    """The mean log-probability of a piece of each row's text, as the search would count it."""
    choices, columns = choices_for(model, shortlist, own_pieces)
    ids = pad([[PAD, *text[:-1]] for text in texts]).to(model.device)
    targets = pad(
        [
            [own.get(piece) or shortlist.columns[piece] for piece in text]
            for own, text in zip(columns, texts, strict=True)
        ]
    ).to(model.device)
    scores = choices.log_probabilities(model.decode(memory, ids)[0], shortlist)
    rows = scores.gather(2, targets[..., None]).squeeze(2).tolist()
    return [sum(row[: len(text)]) / len(text) for row, text in zip(rows, texts, strict=True)]


def _filled(items: Sequence[Item], length: int, filler: Item) -> list[Item]:
    return [*items, *[filler] * (length - len(items))]
