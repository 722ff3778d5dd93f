"""A checkpoint's `config.json`. It reads without torch."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ctrlgen.errors import InputError

FORMAT_VERSION = 1
# All that a checkpoint is made of. Only one without a backbone has its own `spiece.model`.
FILES = ("config.json", "weights.safetensors", "domain.json", "spiece.model", "README.md")
# Ours, with partly decided selections, and then the paper's five systems.
Objective = Literal["partial", "vrs", "enc_dec", "bottom_up", "soft_select", "reinforce_select"]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    backbone: str | None  # None if the checkpoint holds every weight
    revision: str | None = None
    shape: dict[str, int | float] | None = None  # the T5's sizes, if there is no backbone
    prompt: str
    # Slope and intercept that calibrate the prior's logit, for function words and content words.
    calibration: tuple[tuple[float, float], tuple[float, float]] = ((1, 0), (1, 0))
    best_factor: float  # `--select best` takes this many times the expected number of words
    length_exponent: float  # a text's log-probability is divided by its length to this power
    objective: Objective = "partial"


def read_config(folder: Path) -> Config:
    try:
        settings = json.loads((folder / "config.json").read_bytes())
        if settings["format_version"] > FORMAT_VERSION:
            raise InputError("bad_model", f"{folder} is from a newer ctrlgen. Upgrade ctrlgen.")
        return Config.model_validate(settings)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(folder, "config.json") from error


def damaged(folder: Path, filename: str) -> InputError:
    return InputError(
        "bad_model",
        f"{folder} is not a whole ctrlgen checkpoint: {filename} is missing or damaged. "
        "Copy, pull or train it again.",
    )
