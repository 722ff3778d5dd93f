"""The processes of one run, as torchrun or `accelerate launch` started them; often just one."""

import os
from collections.abc import Sequence
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, reduce
from torch import Tensor

from ctrlgen.model.hardware import choose_device

Value = TypeVar("Value")


class Team:
    def __init__(self, device_name: str | None) -> None:
        self.device, self.rank, self.size = choose_device(device_name), 0, 1
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            self._state = state = PartialState(cpu=self.device.type == "cpu")
            self.device, self.rank, self.size = (
                state.device,
                state.process_index,
                state.num_processes,
            )

    @property
    def leads(self) -> bool:
        """The leader alone reports and writes."""
        return self.rank == 0

    def agree(self, value: Value) -> Value:
        """The leader's value."""
        return broadcast_object_list([value])[0] if self.size > 1 else value

    def average_gradients(self, parameters: Sequence[Tensor]) -> None:
        if self.size > 1:
            own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
            mean = reduce(torch.cat([gradient.flatten() for gradient in own]), "mean")
            for p, gradient in zip(
                parameters, mean.split([p.numel() for p in parameters]), strict=True
            ):
                p.grad = gradient.view_as(p)

    def part(self) -> None:
        if self.size > 1:
            self._state.wait_for_everyone()
            self._state.destroy_process_group()
