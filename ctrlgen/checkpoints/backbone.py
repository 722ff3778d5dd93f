"""A pretrained T5 from the Hub or a folder, with its weights under our names."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor

from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.model.t5 import T5Shape


@dataclass(frozen=True)
class Backbone:
    shape: T5Shape
    weights: dict[str, Tensor]
    vocabulary: bytes


def load_backbone(name: str, revision: str | None) -> Backbone:
    folder = fetch_backbone(name, revision)
    config = json.loads((folder / "config.json").read_text())
    if config.get("feed_forward_proj") != "gated-gelu":
        raise InputError("bad_backbone", f"{name} is not a T5 v1.1 model such as flan-t5-small.")
    shape = T5Shape(**{f.name: config[f.name] for f in fields(T5Shape) if f.name in config})
    weights = load_file(folder / "model.safetensors")
    return Backbone(shape, _rename(weights, shape), (folder / "spiece.model").read_bytes())


def fetch_backbone(name: str, revision: str | None) -> Path:
    """The backbone's folder. Once it is in the cache, the network is not asked again."""
    if Path(name).is_absolute():
        return Path(name)
    for filename in ("config.json", "spiece.model", "model.safetensors"):
        found = try_to_load_from_cache(name, filename, revision=revision)
        try:
            path = (
                found
                if isinstance(found, str)
                else hf_hub_download(name, filename, revision=revision)
            )
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            raise CtrlgenError(
                "no_backbone",
                f"Could not download {name} from huggingface.co, which is needed once. Check the "
                f"name and the network, and that HF_HUB_OFFLINE is unset. ({type(error).__name__})",
            ) from error
    return Path(path).parent


def _rename(hub: dict[str, Tensor], shape: T5Shape) -> dict[str, Tensor]:
    """Our layers fuse the matrices that share an input."""
    names = {"embedding": ["shared"], "output": ["lm_head"]}
    for stack, depth in [("encoder", shape.num_layers), ("decoder", shape.num_decoder_layers)]:
        positions = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"
        names[f"{stack}_positions.weight"] = [positions]
        names[f"{stack}_norm.weight"] = [f"{stack}.final_layer_norm"]
        last = 1 if stack == "encoder" else 2
        layer = {
            "attention.norm": ["0.layer_norm"],
            "attention.qkv": [f"0.SelfAttention.{part}" for part in "qkv"],
            "attention.out": ["0.SelfAttention.o"],
            "feed_forward.norm": [f"{last}.layer_norm"],
            "feed_forward.gate_up": [f"{last}.DenseReluDense.wi_{part}" for part in "01"],
            "feed_forward.down": [f"{last}.DenseReluDense.wo"],
        }
        if stack == "decoder":
            layer |= {
                "cross.norm": ["1.layer_norm"],
                "cross.query": ["1.EncDecAttention.q"],
                "cross.key_value": [f"1.EncDecAttention.{part}" for part in "kv"],
                "cross.out": ["1.EncDecAttention.o"],
            }
        for index in range(depth):
            for ours, theirs in layer.items():
                block = f"{stack}.block.{index}.layer"
                names[f"{stack}.{index}.{ours}.weight"] = [f"{block}.{part}" for part in theirs]
    renamed = {}
    for ours, theirs in names.items():
        parts = [hub[f"{part}.weight"].float() for part in theirs]
        renamed[f"t5.{ours}"] = torch.cat(parts) if len(parts) > 1 else parts[0]
    return renamed
