"""Where a run stands, in one file that a later run resumes from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from ctrlgen.errors import InputError
from ctrlgen.files import write_atomically

STATE_VERSION = 1
STATE_FILE = "state.safetensors"


@dataclass
class Position:
    steps: int
    warmup: int
    step: int = 0
    phase: str = "pretraining"
    best_bound: float | None = None
    stale_checks: int = 0
    best_loss: float | None = None
    best_step: int = 0


@dataclass
class State:
    identity: str  # names the recipe and data, so that a state resumes only its own run
    position: Position
    # By kind (weight, best, and the optimiser's moments), then by parameter.
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        flat = {
            f"{kind}/{name}": t for kind, named in self.tensors.items() for name, t in named.items()
        }
        header = {"version": STATE_VERSION, "identity": self.identity, **asdict(self.position)}
        write_atomically(path, save(flat, {"ctrlgen": json.dumps(header)}))

    @classmethod
    def read(cls, path: Path) -> "State":
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["ctrlgen"])
            if header.pop("version") > STATE_VERSION:
                raise InputError("bad_state", f"{path} is from a newer ctrlgen. Upgrade ctrlgen.")
            state = cls(header.pop("identity"), Position(**header))
            for key, tensor in load_file(path).items():
                kind, name = key.split("/")
                state.tensors.setdefault(kind, {})[name] = tensor.clone()
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                "bad_state", f"{path} is damaged. Remove it to start again."
            ) from error
        return state
