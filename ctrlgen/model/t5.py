"""The layers of a T5 v1.1 encoder-decoder, for training and search alike.

Shapes: B sources, S source pieces, N hypotheses, T text pieces, H heads, D the model's width.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HIDDEN = -1e9  # added to the attention score of what must not be seen
KeysValues = tuple[Tensor, Tensor]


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


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """[B, H, T, d] over [B, H, S, d] gives [B, T, H * d]. T5 does not scale the scores."""
    # On a CPU this trains six times as fast in bf16 as scaled_dot_product_attention does.
    mixed = (queries @ keys.mT + bias).softmax(3) @ values
    return mixed.transpose(1, 2).flatten(2)


def split_heads(states: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """[B, T, parts * H * d] gives `parts` tensors of [B, H, T, d]."""
    return tuple(part.transpose(1, 2) for part in states.unflatten(2, (parts, heads, -1)).unbind(2))


class SelfAttention(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.heads = shape.num_heads
        self.norm = Norm(shape)
        self.qkv = Linear(shape.d_model, 3 * self.heads * shape.d_kv)
        self.out = Linear(self.heads * shape.d_kv, shape.d_model)

    def forward(
        self, states: Tensor, bias: Tensor, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        queries, keys, values = split_heads(self.qkv(self.norm(states)), 3, self.heads)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        return states + self.out(attend(queries, keys, values, bias)), (keys, values)


class CrossAttention(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.heads = shape.num_heads
        self.norm = Norm(shape)
        self.query = Linear(shape.d_model, self.heads * shape.d_kv)
        self.key_value = Linear(shape.d_model, 2 * self.heads * shape.d_kv)
        self.out = Linear(self.heads * shape.d_kv, shape.d_model)

    def remember(self, memory: Tensor) -> KeysValues:
        keys, values = split_heads(self.key_value(memory), 2, self.heads)
        return keys, values

    def forward(self, states: Tensor, memory: KeysValues, bias: Tensor) -> Tensor:
        # A source's hypotheses are read as one run of queries, so they share its keys.
        by_source = self.norm(states).reshape(len(memory[0]), -1, states.shape[-1])
        (queries,) = split_heads(self.query(by_source), 1, self.heads)
        return states + self.out(attend(queries, *memory, bias)).view_as(states)


class FeedForward(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.norm = Norm(shape)
        self.gate_up = Linear(shape.d_model, 2 * shape.d_ff)
        self.down = Linear(shape.d_ff, shape.d_model)

    def forward(self, states: Tensor) -> Tensor:
        gate, up = self.gate_up(self.norm(states)).chunk(2, -1)
        return states + self.down(F.gelu(gate, approximate="tanh") * up)


class EncoderLayer(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        return self.feed_forward(self.attention(states, bias)[0])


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
        past: KeysValues | None,
        memory: KeysValues,
        memory_bias: Tensor,
    ) -> tuple[Tensor, KeysValues]:
        states, present = self.attention(states, bias, past)
        return self.feed_forward(self.cross(states, memory, memory_bias)), present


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
        positions = torch.arange(end, device=self.weight.device)
        ahead = positions - positions[start:, None]
        buckets = len(self.weight) // (1 if self.causal else 2)
        distance, exact = ahead.abs(), buckets // 2
        far = (distance.clamp(min=1) / exact).log() / math.log(self.max_distance / exact)
        far = (exact + (far * (buckets - exact)).long()).clamp(max=buckets - 1)
        bucket = torch.where(distance < exact, distance, far)
        if self.causal:
            bias = self.weight[bucket].masked_fill(ahead[..., None] > 0, HIDDEN)
        else:
            bias = self.weight[bucket + buckets * (ahead > 0)]
        return bias.permute(2, 0, 1)[None].contiguous()


class T5(nn.Module):
    """The backbone's weights. `VRS` runs them, because the selection reaches between layers."""

    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.shape = shape
        self.compute_dtype = torch.float32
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


def random_weights(shape: T5Shape) -> dict[str, Tensor]:
    """For training from scratch. Queries start small, since T5 does not scale attention scores."""
    weights = T5(shape).state_dict()
    for name, weight in weights.items():
        if weight.ndim == 2:
            weight.normal_(std=1 if name == "embedding" else weight.shape[1] ** -0.5)
        if name.endswith(("qkv.weight", "query.weight")):
            weight[: shape.num_heads * shape.d_kv] /= shape.d_kv**0.5
    return weights
