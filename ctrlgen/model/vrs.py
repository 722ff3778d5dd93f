"""Select and Attend (Shen et al. 2019) on a T5 backbone: p(text | source, selection)."""

from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.ids import PAD
from ctrlgen.model.cache import Past
from ctrlgen.model.checklist import Checklist
from ctrlgen.model.inputs import Pieces, Plan, weighted_sums
from ctrlgen.model.memory import Memory
from ctrlgen.model.selector import Posterior, Prior, WordStates
from ctrlgen.model.t5 import HIDDEN, T5, DecoderLayer, T5Shape

MARKED_LAYERS = 2  # the encoder's last layers, which see the selection


@dataclass(frozen=True)
class Encoding:
    """Pieces encoded up to where the selection enters, so one pass serves every selection."""

    pieces: Pieces
    states: Tensor  # [B, S, D]


class VRS(nn.Module):
    def __init__(self, shape: T5Shape, piece_sizes: Tensor) -> None:
        super().__init__()
        width, hidden = shape.d_model, shape.d_model // 2
        self.t5 = T5(shape)
        self.prior = Prior(width, hidden)
        self.posterior = Posterior(width, hidden)
        self.checklist = Checklist(shape, hidden, piece_sizes)
        self.marks = nn.Parameter(torch.zeros(2, width))  # selected, unselected
        self.summary = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))

    @property
    def device(self) -> torch.device:
        return self.marks.device

    def encode(self, pieces: Pieces) -> Encoding:
        states = self.t5.embed(pieces.ids)
        return Encoding(pieces, self._through(self.t5.encoder[:-MARKED_LAYERS], states, pieces))

    def word_states(self, encoding: Encoding) -> WordStates:
        pieces = encoding.pieces
        context = pieces.word_means(self.t5.encoder_norm(encoding.states))
        # A word's long pieces say more of it than a lone space or an `s` does.
        characters, spaces = self.checklist.piece_sizes[pieces.ids].split(1, 2)
        embedded = self.t5.embed(pieces.ids) * (characters - spaces) ** 2
        embedding = pieces.word_means(embedded)
        return WordStates(_standardise(context), _standardise(embedding), pieces.is_word)

    def condition(self, encoding: Encoding, plan: Plan) -> Memory:
        """Eq. 2: hide unselected words, and add a summary of the selected ones as one more slot."""
        pieces, is_word = encoding.pieces, encoding.pieces.is_word
        marked = pieces.to_pieces(torch.stack([plan.selected, plan.unselected], 1))
        states = _nudge(encoding.states, marked.mT @ self.marks)
        states = self.t5.encoder_norm(
            self._through(self.t5.encoder[-MARKED_LAYERS:], states, pieces)
        )

        words = _standardise(pieces.word_means(states))
        shares = plan.selected[:, None] / is_word.sum(1).clamp(min=1)[:, None, None]
        mean_selected = weighted_sums(shares, words)
        slot = (self.summary(mean_selected) / 8).to(states.dtype)
        slots = torch.cat([slot, states], 1)

        # The prompt and end mark have read the whole source, so a full selection hides them too.
        # A field's name is never hidden: without it a value has no meaning.
        fully_decided = ((plan.selected + plan.unselected > 0.5) | ~is_word).all(1, keepdim=True)
        is_frame = ~pieces.membership.any(1) & ~pieces.is_label
        hidden = torch.where(is_frame, fully_decided | (pieces.ids == PAD), marked[:, 1])
        has_plan = (plan.selected + plan.unselected).any(1, keepdim=True)
        visible = torch.cat([has_plan.float(), 1 - hidden], 1)
        return Memory(
            [cast(DecoderLayer, layer).cross.key_value(slots) for layer in self.t5.decoder],
            torch.where(visible > 0, visible.clamp(min=1e-20).log(), HIDDEN)[:, None, None],
            self.checklist.start(plan, words, F.pad(pieces.membership, (1, 0))),
        )

    def decode(
        self, memory: Memory, ids: Tensor, past: Past | None = None
    ) -> tuple[Tensor, Memory]:
        """Read `ids`, [N, T], after `past`, which grows. Gives the states that predict each next
        piece, and the memory with its checklist brought up to date.
        """
        progress = self.checklist.advance(memory.progress, ids)
        first_hint, middle_hint, last_hint = self.checklist(progress)
        dtype = self.t5.compute_dtype
        memory_biases = self.checklist.attention_bias(progress, memory.visibility).to(dtype)

        start = past.lengthen(ids) if past else 0
        bias = self.t5.decoder_positions(start, start + ids.shape[1]).to(dtype)
        states = _nudge(self.t5.embed(ids), first_hint)
        layers = list(zip(self.t5.decoder, memory.tables, memory_biases, strict=True))
        for index, (layer, table, memory_bias) in enumerate(layers):
            if index == len(layers) // 2:
                states = _nudge(states, middle_hint)
            states = layer(states, bias, past, table, memory.places, memory_bias)
        return _nudge(self.t5.decoder_norm(states), last_hint), replace(memory, progress=progress)

    def _through(self, layers: nn.ModuleList, states: Tensor, pieces: Pieces) -> Tensor:
        positions = self.t5.encoder_positions(0, states.shape[1]).to(states.dtype)
        bias = positions.masked_fill((pieces.ids == PAD)[:, None, None], HIDDEN)
        for layer in layers:
            states = layer(states, bias)
        return states


def _nudge(states: Tensor, direction: Tensor) -> Tensor:
    """Add in proportion to the states' size, which in T5 grows a thousandfold with depth."""
    length = torch.linalg.vector_norm(states.detach(), dim=2, keepdim=True, dtype=torch.float32)
    return states.addcmul(length, direction, value=states.shape[2] ** -0.5).to(states.dtype)


def _standardise(states: Tensor) -> Tensor:
    return F.layer_norm(states, states.shape[-1:])
