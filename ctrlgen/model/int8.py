"""Linear layers in 8-bit integers, for a processor with VNNI.

Each row of the input has a scale of its own, so a row's result does not depend on its batch.
"""

from typing import Any

import torch
from torch import Tensor, nn

_ZERO = 128  # the kernel takes unsigned input


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        rounded = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, states: Tensor) -> Tensor:
        rows = states.reshape(-1, states.shape[-1])
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scales = largest.clamp_(min=1e-30).div_(127)
        rounded = (rows * scales.reciprocal()).add_(_ZERO + 0.5).to(torch.uint8)
        output = torch.ops.onednn.qlinear_pointwise.default(
            rounded, 1.0, _ZERO, self._packed, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return output.mul_(scales).view(*states.shape[:-1], -1)


class FrozenInt8Linear(nn.Module):
    """Lets gradients through to its input, also in 8 bits."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.forwards, self.backwards = Int8Linear(weight), Int8Linear(weight.T.contiguous())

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


def quantise(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child.weight))
