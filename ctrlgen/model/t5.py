"""The layers of a T5 v1.1 encoder-decoder, for training and search alike.

Shapes: B sources, S source pieces, N hypotheses, T text pieces, H heads, D the model's width.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ctrlgen.model.cache import Past

HIDDEN = -1e9  # added to the attention score of what must not be seen
Projection = Callable[[Tensor], Tensor]
Part = TypeVar("Part", bound=nn.Module)


@dataclass(frozen=True)
class T5Shape:
    vocab_size: int
    d_model: int
    d_kv: int
    d_ff: int
    num_heads: int
    num_layers: int
    num_decoder_layers: int
    relative_attention_num_buckets: int = 32
    relative_attention_max_distance: int = 128
    layer_norm_epsilon: float = 1e-6


class Linear(nn.Linear):
    """Computes in its input's format, so that trained weights can stay in full precision."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def reset_parameters(self) -> None:
        """Left empty: weights are loaded, or drawn as T5 draws them."""

    def forward(self, states: Tensor) -> Tensor:
        return F.linear(states, self.weight.to(states.dtype))


class Norm(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(shape.d_model))
        self.epsilon = shape.layer_norm_epsilon

    def forward(self, states: Tensor) -> Tensor:
        return F.rms_norm(states, self.weight.shape, self.weight.to(states.dtype), self.epsilon)


class Attend(nn.Module):
    """T5 does not scale the scores."""

    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.heads, self.width = shape.num_heads, shape.num_heads * shape.d_kv

    def forward(
        self, queries: Tensor, table: Tensor, places: Tensor | None, bias: Tensor
    ) -> Tensor:
        """Gives [N, T, H * d]. A row of `queries` begins with its query, and one of `table` ends
        with a key and a value. The table is [N, L, ...], or shared, with `places` naming each
        hypothesis's L rows of it.
        """
        seen = table if places is None else table[places]
        keys, values = self._by_head(seen[..., -2 * self.width :])
        (queries,) = self._by_head(queries[..., : self.width])
        # On a CPU this trains six times as fast in bf16 as scaled_dot_product_attention does.
        mixed = (queries @ keys.mT + bias).softmax(3) @ values
        return mixed.transpose(1, 2).flatten(2)

    def _by_head(self, states: Tensor) -> list[Tensor]:
        parts = states.unflatten(2, (-1, self.heads, self.width // self.heads)).unbind(2)
        return [part.transpose(1, 2) for part in parts]


class Gate(nn.Module):
    def forward(self, gates_and_values: Tensor) -> Tensor:
        gates, values = gates_and_values.chunk(2, -1)
        return F.gelu(gates, approximate="tanh") * values


class SelfAttention(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.norm, self.attend = Norm(shape), Attend(shape)
        self.qkv = Linear(shape.d_model, 3 * self.attend.width)
        self.out = Linear(self.attend.width, shape.d_model)

    def forward(self, states: Tensor, bias: Tensor, past: Past | None = None) -> Tensor:
        qkv = self.qkv(self.norm(states))
        seen = past.add(self, qkv[..., self.attend.width :]) if past else (qkv, None)
        return self.out(self.attend(qkv, *seen, bias)).add_(states)


class CrossAttention(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.norm, self.attend = Norm(shape), Attend(shape)
        self.query = Linear(shape.d_model, self.attend.width)
        self.key_value = Linear(shape.d_model, 2 * self.attend.width)
        self.out = Linear(self.attend.width, shape.d_model)

    def forward(self, states: Tensor, table: Tensor, places: Tensor | None, bias: Tensor) -> Tensor:
        return self.out(self.attend(self.query(self.norm(states)), table, places, bias)).add_(
            states
        )


class FeedForward(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.norm, self.gate = Norm(shape), Gate()
        self.gate_up = Linear(shape.d_model, 2 * shape.d_ff)
        self.down = Linear(shape.d_ff, shape.d_model)

    def forward(self, states: Tensor) -> Tensor:
        return self.down(self.gate(self.gate_up(self.norm(states)))).add_(states)


class EncoderLayer(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(self.attention(states, bias))


class DecoderLayer(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.cross = CrossAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(
        self,
        states: Tensor,
        bias: Tensor,
        past: Past | None,
        memory: Tensor,
        places: Tensor | None,
        memory_bias: Tensor,
    ) -> Tensor:
        states = self.attention(states, bias, past)
        return self.feed_forward(self.cross(states, memory, places, memory_bias))


class PositionBias(nn.Module):
    def __init__(self, shape: T5Shape, causal: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            torch.zeros(shape.relative_attention_num_buckets, shape.num_heads)
        )
        self.max_distance = shape.relative_attention_max_distance
        self.causal = causal

    def forward(self, start: int, end: int) -> Tensor:
        """[1, H, end - start, end]: queries at start..end over keys at 0..end."""
        key = len(self.weight), self.max_distance, self.causal
        buckets = _buckets(1 << (end - 1).bit_length(), *key, self.weight.device)[start:end, :end]
        return F.pad(self.weight.T, (0, 1), value=HIDDEN)[None, :, buckets]


@lru_cache(maxsize=16)
@torch.inference_mode(False)  # training may use it later
def _buckets(
    size: int, count: int, max_distance: int, causal: bool, device: torch.device
) -> Tensor:
    """[size, size]: the bucket of each key for each query, or `count` if it is hidden."""
    positions = torch.arange(size, device=device)
    ahead = positions - positions[:, None]
    each_way = count // (1 if causal else 2)
    distance, exact = ahead.abs(), each_way // 2
    far = (distance.clamp(min=1) / exact).log() / math.log(max_distance / exact)
    far = (exact + (far * (each_way - exact)).long()).clamp(max=each_way - 1)
    bucket = torch.where(distance < exact, distance, far)
    return bucket.masked_fill(ahead > 0, count) if causal else bucket + each_way * (ahead > 0)


class T5(nn.Module):
    """The backbone's weights. `VRS` runs them, because the selection reaches between layers."""

    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.shape = shape
        self.compute_dtype = torch.float32
        # How a search stores keys and values: [N, T, 2 * H * d] gives N * T rows.
        self.table_rows: Projection = partial(torch.flatten, end_dim=1)
        self.make_projection: Callable[[Tensor], Projection] = _plain_projection
        self.embedding = nn.Parameter(torch.empty(shape.vocab_size, shape.d_model))
        self.output = nn.Parameter(torch.empty(shape.vocab_size, shape.d_model))
        self.encoder_positions = PositionBias(shape, causal=False)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.num_layers))
        self.encoder_norm = Norm(shape)
        self.decoder_positions = PositionBias(shape, causal=True)
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.num_decoder_layers))
        self.decoder_norm = Norm(shape)

    def embed(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.embedding).to(self.compute_dtype)

    def output_for(self, pieces: Tensor) -> Projection:
        """Gives the logits of these pieces alone."""
        return self.make_projection(self.output.index_select(0, pieces).to(self.compute_dtype))


def _plain_projection(weight: Tensor) -> Projection:
    return partial(F.linear, weight=weight)


def random_weights(shape: T5Shape) -> dict[str, Tensor]:
    """For training from scratch. Queries start small, since T5 does not scale attention scores."""
    weights = T5(shape).state_dict()
    for name, weight in weights.items():
        if weight.ndim == 2:
            weight.normal_(std=1 if name == "embedding" else weight.shape[1] ** -0.5)
        if name.endswith(("qkv.weight", "query.weight")):
            weight[: shape.num_heads * shape.d_kv] /= shape.d_kv**0.5
    return weights


def swap(model: nn.Module, kind: type[Part], make: Callable[[Part], object]) -> None:
    """Replace each part of that kind. A plain function is quicker to call than a module."""
    for name in [name for name, _ in model.named_children()]:
        if isinstance(child := getattr(model, name), kind):
            # A module is replaced where it stands, since a Sequential runs in the order of adding.
            if not isinstance(made := make(child), nn.Module):
                delattr(model, name)
            setattr(model, name, made)
        else:
            swap(child, kind, make)
