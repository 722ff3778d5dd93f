"""A checkpoint: one folder with a config, safetensors weights and what it learnt of its data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ctrlgen.checkpoints.backbone import Backbone, load_backbone
from ctrlgen.checkpoints.config import Config, damaged, read_config
from ctrlgen.checkpoints.hub import locate
from ctrlgen.errors import InputError
from ctrlgen.files import write_atomically
from ctrlgen.model.adapters import merge_adapters
from ctrlgen.model.t5 import T5Shape
from ctrlgen.model.vrs import VRS
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.pieces import Vocabulary

_DOMAIN = TypeAdapter(Domain)


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    weights: dict[str, Tensor]  # adapters and heads, or every weight if there is no backbone
    shortlist: Tensor  # the pieces that a text may use beside its source's own
    domain: Domain
    vocabulary: bytes | None = None  # if there is no backbone

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: weight.detach().half().cpu() for name, weight in self.weights.items()}
        tensors["shortlist"] = self.shortlist.int().cpu()
        write_atomically(folder / "weights.safetensors", save(tensors))
        write_atomically(folder / "domain.json", _DOMAIN.dump_json(self.domain))
        if self.vocabulary:
            write_atomically(folder / "spiece.model", self.vocabulary)
        else:
            (folder / "spiece.model").unlink(missing_ok=True)
        # Written last: a folder with a config is a whole checkpoint.
        write_atomically(folder / "config.json", self.config.model_dump_json(indent=2).encode())

    @classmethod
    def open(cls, name: str | Path) -> "Checkpoint":
        folder = locate(str(name))
        config = read_config(folder)
        try:
            weights = load_file(folder / (reading := "weights.safetensors"))
            shortlist = weights.pop("shortlist").long()
            domain = _DOMAIN.validate_json((folder / (reading := "domain.json")).read_bytes())
            own = None if config.backbone else (folder / (reading := "spiece.model")).read_bytes()
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise damaged(folder, reading) from error
        return cls(config, weights, shortlist, domain, own)

    def with_backbone(self) -> Backbone:
        """The backbone, with the trained weights beside or in place of its own."""
        trained = {name: weight.float() for name, weight in self.weights.items()}
        if not self.config.backbone:
            sizes: dict[str, Any] = self.config.shape or {}
            return Backbone(T5Shape(**sizes), trained, self.vocabulary or b"")
        backbone = load_backbone(self.config.backbone, self.config.revision)
        return Backbone(backbone.shape, backbone.weights | trained, backbone.vocabulary)

    def build(self) -> tuple[VRS, Vocabulary]:
        """The model for writing: adapters merged, nothing trainable."""
        try:
            whole = self.with_backbone()
            vocabulary = Vocabulary(whole.vocabulary, self.config.prompt, self.domain.language)
            model = empty_model(whole.shape, vocabulary)
            model.load_state_dict(merge_adapters(whole.weights), assign=True)
        except (RuntimeError, KeyError, TypeError) as error:
            message = "The checkpoint's files do not fit together. Copy, pull or train it again."
            raise InputError("bad_model", message) from error
        return model.requires_grad_(False), vocabulary


def empty_model(shape: T5Shape, vocabulary: Vocabulary) -> VRS:
    surfaces = np.array(vocabulary.surfaces)
    sizes = np.stack([np.char.str_len(surfaces), np.char.startswith(surfaces, " ")], 1)
    return VRS(shape, torch.from_numpy(sizes))
