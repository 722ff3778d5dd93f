"""Select and Attend (Shen et al. 2019) on a T5 backbone: p(text | source, selection)."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.ids import PAD
from ctrlgen.model.checklist import Checklist, Progress
from ctrlgen.model.inputs import Pieces, Plan
from ctrlgen.model.selector import Posterior, Prior, WordStates
from ctrlgen.model.t5 import HIDDEN, T5, DecoderLayer, KeysValues, T5Shape

MARKED_LAYERS = 2  # the encoder's last layers, which see the selection


@dataclass(frozen=True)
class Encoding:
    """Pieces encoded up to where the selection enters, so one pass serves every selection."""

    pieces: Pieces
    states: Tensor  # [B, S, D]


@dataclass(frozen=True)
class Memory:
    """A source under one plan, as the decoder reads it."""

    pieces: Pieces
    plan: Plan
    keys_values: list[KeysValues]  # for each layer: [B, H, S + 1, d]
    visibility: Tensor  # [B, 1, 1, S + 1], added to attention scores
    words: Tensor  # [B, W, hidden], for the checklist


@dataclass(frozen=True)
class DecoderState:
    progress: Progress
    past: list[KeysValues]  # for each layer: [N, H, T, d]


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
        bias = self._encoder_bias(pieces)
        for layer in self.t5.encoder[:-MARKED_LAYERS]:
            states = layer(states, bias)
        return Encoding(pieces, states)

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
        bias = self._encoder_bias(pieces)
        for layer in self.t5.encoder[-MARKED_LAYERS:]:
            states = layer(states, bias)
        states = self.t5.encoder_norm(states)

        words = _standardise(pieces.word_means(states))
        mean_selected = plan.selected[:, None] @ words / is_word.sum(1).clamp(min=1)[:, None, None]
        slot = (self.summary(mean_selected) / 8).to(states.dtype)
        slots = torch.cat([states, slot], 1)

        # The prompt and end mark have read the whole source, so a full selection hides them too.
        # A field's name is never hidden: without it a value has no meaning.
        fully_decided = ((plan.selected + plan.unselected > 0.5) | ~is_word).all(1, keepdim=True)
        is_frame = ~pieces.membership.any(1) & ~pieces.is_label
        hidden = torch.where(is_frame, fully_decided | (pieces.ids == PAD), marked[:, 1])
        has_plan = (plan.selected + plan.unselected).any(1, keepdim=True)
        visible = torch.cat([1 - hidden, has_plan.float()], 1)
        return Memory(
            pieces,
            plan,
            [cast(DecoderLayer, layer).cross.remember(slots) for layer in self.t5.decoder],
            visible.log().clamp(min=HIDDEN)[:, None, None],
            self.checklist.word(words),
        )

    def decode(
        self, memory: Memory, ids: Tensor, state: DecoderState | None = None
    ) -> tuple[Tensor, DecoderState]:
        """Read `ids`, [N, T], after `state`. Gives the states that predict each next piece."""
        before = state.progress if state else Progress.start(memory.plan)
        progress = self.checklist.advance(before, ids, memory.plan.cues)
        first_hint, middle_hint, last_hint = self.checklist(progress, memory.words)
        pending = progress.pending.reshape(len(memory.words), -1, progress.pending.shape[2])
        pending = F.pad(memory.pieces.to_pieces(pending), (0, 1))[:, None]

        start = state.past[0][0].shape[2] if state else 0
        bias = self.t5.decoder_positions(start, start + ids.shape[1]).to(self.t5.compute_dtype)
        states = _nudge(self.t5.embed(ids), first_hint)
        past = []
        for index, layer in enumerate(self.t5.decoder):
            if index == len(self.t5.decoder) // 2:
                states = _nudge(states, middle_hint)
            memory_bias = memory.visibility + pending * self.checklist.attention_bonus(index)
            states, present = layer(
                states,
                bias,
                state.past[index] if state else None,
                memory.keys_values[index],
                memory_bias.to(states.dtype),
            )
            past.append(present)
        return _nudge(self.t5.decoder_norm(states), last_hint), DecoderState(progress, past)

    def _encoder_bias(self, pieces: Pieces) -> Tensor:
        bias = self.t5.encoder_positions(0, pieces.ids.shape[1]).to(self.t5.compute_dtype)
        return bias.masked_fill((pieces.ids == PAD)[:, None, None], HIDDEN)


def _nudge(states: Tensor, direction: Tensor) -> Tensor:
    """Add in proportion to the states' size, which in T5 grows a thousandfold with depth."""
    size = states.detach().float().square().mean(2, keepdim=True).sqrt()
    return states + (size * direction).to(states.dtype)


def _standardise(states: Tensor) -> Tensor:
    return F.layer_norm(states, states.shape[-1:])
