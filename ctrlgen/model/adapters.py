"""Low-rank adapters (Hu et al. 2021): trained beside frozen weights, merged into them at load."""

import torch
from torch import Tensor, nn

from ctrlgen.model.int8 import FrozenInt8Linear, training_linear
from ctrlgen.model.t5 import T5, swap

_GAIN = 6.0


def _row_scales(weight: Tensor) -> Tensor:
    """T5's matrices differ thirtyfold in size, so an adapter moves each row in proportion."""
    return _GAIN * weight.detach().float().norm(dim=1, keepdim=True) / weight.shape[1] ** 0.5


class AdaptedLinear(nn.Module):
    scales: Tensor

    def __init__(self, frozen: nn.Linear, rank: int, int8: bool) -> None:
        super().__init__()
        self.weight = frozen.weight
        self.rounded = FrozenInt8Linear(frozen.weight) if int8 else None
        self.register_buffer("scales", _row_scales(frozen.weight), persistent=False)
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        flat = states.flatten(0, -2)
        low_rank = flat @ self.down.to(flat.dtype).T
        output = self.rounded(flat) if self.rounded else flat @ self.weight.T
        output.addmm_(low_rank, (self.up * self.scales).to(flat.dtype).T)
        return output.unflatten(0, states.shape[:-1])


def add_adapters(backbone: T5, rank: int, int8: bool = False) -> None:
    """Freeze the backbone and give its linear layers adapters.

    The encoder's lowest layers get none, which spares the backward pass through them.
    """
    backbone.requires_grad_(False)
    for layer in [*backbone.encoder[len(backbone.encoder) * 3 // 8 :], *backbone.decoder]:
        swap(layer, nn.Linear, lambda frozen: AdaptedLinear(frozen, rank, int8))
    if int8:
        swap(backbone, nn.Linear, lambda frozen: training_linear(frozen.weight))


def merge_adapters(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Changes the dictionary into the state of the plain model that computes the same."""
    for layer in [name.removesuffix(".up") for name in weights if name.endswith(".up")]:
        up, down = weights.pop(f"{layer}.up").float(), weights.pop(f"{layer}.down").float()
        frozen = weights[f"{layer}.weight"]
        weights[f"{layer}.weight"] = frozen.addmm(up * _row_scales(frozen), down)
    return weights
