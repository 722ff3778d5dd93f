"""Fits a trained model to its device, by changing its operations and never its layers."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, from_numpy, nn

from ctrlgen.model import kernels, vectors
from ctrlgen.model.hardware import fast_dtype, has_fast_int8, release_freed_memory
from ctrlgen.model.int8 import VnniLinear, rounded_linear, suits_vnni
from ctrlgen.model.t5 import T5, Attend, FeedForward, Gate, Linear, Norm, Projection, swap
from ctrlgen.model.vrs import VRS

_SAMPLED_PIECES = 2000


class KernelNorm:
    def __init__(self, plain: Norm) -> None:
        self._weight, self._epsilon = plain.weight.numpy(force=True).copy(), plain.epsilon

    def __call__(self, states: Tensor) -> Tensor:
        return from_numpy(kernels.normalise(states.numpy(), self._weight, self._epsilon))


class KernelAttend:
    def __init__(self, plain: Attend) -> None:
        self.heads, self.width = plain.heads, plain.width

    def __call__(
        self, queries: Tensor, table: Tensor, places: Tensor | None, bias: Tensor
    ) -> Tensor:
        rows = table.numpy().reshape(-1, table.shape[-1])
        if places is None:
            scales, seen = None, np.arange(len(rows)).reshape(len(table), -1)
        else:
            scales, seen = rows.view(np.float32), places.numpy()
        offsets = np.ascontiguousarray(bias.numpy())
        return from_numpy(kernels.attend(queries.numpy(), rows, scales, seen, offsets, self.heads))


def compact_rows(keys_values: Tensor) -> Tensor:
    """A quarter of the memory to hold, and to read at each step."""
    return from_numpy(kernels.compact(keys_values.numpy()))


def kernel_gate(gates_and_values: Tensor) -> Tensor:
    return from_numpy(kernels.gate(gates_and_values.numpy()))


def _output_balance(t5: T5) -> Tensor:
    """A few of the last states' channels are a hundred times the rest, and would take all 8 bits.
    Half of each one's size is moved into the weights (Xiao et al. 2023).
    """
    sizes = t5.decoder_norm.weight.abs(), t5.output[:_SAMPLED_PIECES].norm(dim=0)
    return ((sizes[0] + 1e-4) / (sizes[1] + 1e-4)).sqrt()


def _rounded_output(balance: Tensor, weight: Tensor) -> Projection:
    product = rounded_linear(weight * balance)
    return lambda states: product(states / balance)


class SteadyLinear(nn.Module):
    """In float64. A float32 sum's last bit depends on the batch's shape, and that is enough to
    change later rounding to 8 bits, and so the text.
    """

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self._plain = plain.double()

    def forward(self, states: Tensor) -> Tensor:
        return self._plain(states.double()).float()


def compute_in(model: VRS, dtype: torch.dtype) -> None:
    """The selector's small heads stay in full precision."""
    model.t5.compute_dtype = dtype
    model.t5.to(dtype)


def tune(model: VRS) -> None:
    """For inference only: the kernels give no gradients."""
    if model.device.type != "cpu":
        compute_in(model, fast_dtype(model.device))
        return
    if has_fast_int8(model.device):
        _round_products(model)
    if model.t5.shape.d_kv == vectors.SIZE:
        model.t5.table_rows = compact_rows
        swap(model.t5, Attend, KernelAttend)
    if not model.t5.shape.d_ff % vectors.SIZE:
        swap(model.t5, Gate, lambda _: kernel_gate)
    swap(model.t5, Norm, KernelNorm)


def _with_fused_gate(plain: FeedForward) -> FeedForward:
    """The gates and values would not fit in the cache, so they are never written out."""
    weight = plain.gate_up.weight
    if suits_vnni(weight[: len(weight) // 2]):
        del plain.gate_up, plain.gate
        vars(plain).update(gate_up=VnniLinear(weight, is_gated=True), gate=lambda gated: gated)
    return plain


def _round_products(model: VRS) -> None:
    swap(model.t5, FeedForward, _with_fused_gate)
    for part in (model.t5, model.checklist):
        swap(part, Linear, lambda plain: rounded_linear(plain.weight))
    for heads in (model.checklist, model.summary):
        swap(heads, nn.Linear, SteadyLinear)
    model.t5.make_projection = partial(_rounded_output, _output_balance(model.t5))

    release_freed_memory()
    # Copied, so that the backbone's file is no longer mapped.
    for name, parameter in model.t5.named_parameters():
        dtype = torch.float16 if name in ("embedding", "output") else None
        parameter.data = parameter.data.to(dtype, copy=True)
    release_freed_memory()
