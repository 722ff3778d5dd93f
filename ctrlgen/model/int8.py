"""Linear layers in 8-bit integers, for an x86 processor.

Each row of the input has a scale of its own, so a row's result does not depend on its batch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ctrlgen.model import vnni
from ctrlgen.model.hardware import has_amx, has_vnni
from ctrlgen.model.kernels import Array, round_rows


class VnniLinear:
    def __init__(self, weight: Tensor, is_gated: bool = False) -> None:
        """If it is gated, the outputs are gates and then values, and it gives their products."""
        rounded, scales = round_rows(_rows(weight), 127, 0)
        panels = np.arange(len(weight)).reshape(1 + is_gated, -1, vnni.COLUMNS)
        order = panels.swapaxes(0, 1).reshape(-1, vnni.COLUMNS)
        self._parts = *vnni.pack(rounded, order), scales[order], is_gated

    def __call__(self, states: Tensor) -> Tensor:
        return torch.from_numpy(vnni.multiply(states.numpy(), *self._parts))


class OneDnnLinear:
    def __init__(self, weight: Tensor) -> None:
        # Without VNNI, two products are added in 16 bits, which 8-bit weights would overflow.
        largest = 127 if has_vnni() else 64
        rounded, self._scales = map(torch.from_numpy, round_rows(_rows(weight), largest, 0))
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, states: Tensor) -> Tensor:
        rounded, scales = round_rows(_rows(states), 127, vnni.ZERO)
        output = torch.ops.onednn.qlinear_pointwise.default(
            torch.from_numpy(rounded.view(np.uint8)), 1.0, vnni.ZERO,
            self._packed, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return output.mul_(torch.from_numpy(scales)[:, None]).view(*states.shape[:-1], -1)


def suits_vnni(weight: Tensor) -> bool:
    """Otherwise oneDNN, which has the matrix units of AMX, and kernels for older processors."""
    fits = not len(weight) % vnni.COLUMNS and not weight.shape[1] % 4
    return fits and has_vnni() and not has_amx()


def rounded_linear(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """For inference."""
    return VnniLinear(weight) if suits_vnni(weight) else OneDnnLinear(weight)


def training_linear(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """Only oneDNN spreads one product over several threads."""
    if torch.get_num_threads() > 1:
        return OneDnnLinear(weight)
    product = rounded_linear(weight)
    return lambda states: product(states.detach().contiguous()[None])[0].view(
        *states.shape[:-1], -1
    )


class FrozenInt8Linear(nn.Module):
    """Lets gradients through to its input, also in 8 bits."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.forwards, self.backwards = training_linear(weight), training_linear(weight.T)

    def forward(self, states: Tensor) -> Tensor:
        return _Product.apply(states, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, layer: FrozenInt8Linear) -> Tensor:
        context.layer = layer
        return layer.forwards(states).detach()  # not a view, so that it can be added to in place

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.backwards(*gradients), None


def _rows(states: Tensor) -> Array:
    return states.flatten(0, -2).contiguous().numpy(force=True)
