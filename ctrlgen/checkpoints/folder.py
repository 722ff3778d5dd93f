"""A checkpoint: one folder with a config, safetensors weights and a casing table."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ctrlgen.checkpoints.backbone import load_backbone
from ctrlgen.errors import InputError
from ctrlgen.files import write_atomically
from ctrlgen.model.adapters import merge_adapters
from ctrlgen.model.t5 import T5Shape
from ctrlgen.model.vrs import VRS
from ctrlgen.sources.casing import Casing
from ctrlgen.sources.pieces import Vocabulary

FORMAT_VERSION = 1
BUILT_IN = ("gigaword",)


@dataclass(frozen=True)
class Config:
    backbone: str
    revision: str | None
    prompt: str
    # Slope and intercept that calibrate the prior's logit, for function words and content words.
    calibration: list[list[float]]
    best_factor: float  # `--select best` takes this many times the expected number of words
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    weights: dict[str, Tensor]  # adapters and heads; the backbone holds the rest
    shortlist: Tensor  # the pieces that a text may use beside its source's own
    casing: Casing

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: weight.detach().half().cpu() for name, weight in self.weights.items()}
        tensors["shortlist"] = self.shortlist.int().cpu()
        casing = json.dumps(asdict(self.casing), indent=0, sort_keys=True)
        write_atomically(folder / "weights.safetensors", save(tensors))
        write_atomically(folder / "casing.json", casing.encode())
        # Written last: a folder with a config is a whole checkpoint.
        write_atomically(folder / "config.json", json.dumps(asdict(self.config), indent=2).encode())

    @classmethod
    def open(cls, name: str | Path) -> "Checkpoint":
        folder = _locate(str(name))
        try:
            settings = json.loads((folder / "config.json").read_text())
            if settings["format_version"] > FORMAT_VERSION:
                raise InputError("bad_model", f"{name} is from a newer ctrlgen. Upgrade ctrlgen.")
            weights = load_file(folder / "weights.safetensors")
            casing = Casing(**json.loads((folder / "casing.json").read_text()))
            shortlist = weights.pop("shortlist").long()
            return cls(Config(**settings), weights, shortlist, casing)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            message = (
                f"{folder} is not a whole ctrlgen checkpoint ({error}). Copy or train it again."
            )
            raise InputError("bad_model", message) from error

    def build(self) -> tuple[VRS, Vocabulary]:
        """The model for writing: adapters merged, nothing trainable."""
        backbone = load_backbone(self.config.backbone, self.config.revision)
        vocabulary = Vocabulary(backbone.vocabulary, self.config.prompt)
        trained = {name: weight.float() for name, weight in self.weights.items()}
        model = empty_model(backbone.shape, vocabulary)
        model.load_state_dict(merge_adapters(backbone.weights | trained), assign=True)
        return model.requires_grad_(False), vocabulary


def empty_model(shape: T5Shape, vocabulary: Vocabulary) -> VRS:
    sizes = [[len(surface), surface[:1] == " "] for surface in vocabulary.surfaces]
    return VRS(shape, torch.tensor(sizes))


def _locate(name: str) -> Path:
    if name in BUILT_IN:
        # A wheel carries the checkpoints inside the package; a clone has them beside it.
        package = Path(__file__).parents[1]
        root = package if (package / "pretrained").is_dir() else package.parent
        return root / "pretrained" / name
    if not Path(name).is_dir():
        known = ", ".join(BUILT_IN)
        raise InputError("bad_model", f"No model {name!r}. Give a checkpoint folder or {known}.")
    return Path(name)
